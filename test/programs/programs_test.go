//go:build linux

package programs

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func crossed(t *testing.T, f *harness.Fabric, host string, least int) {
	t.Helper()
	if got := f.Received(host); got < least {
		t.Errorf("%s received %d bytes from the fabric, want at least %d", host, got, least)
	}
}

func TestGloo(t *testing.T) {
	program := harness.Compile(t, "g++", "testdata/sum.cc", "-lgloo", "-libverbs", "-pthread")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		var ranks []*harness.Process
		for rank := range 4 {
			ranks = append(ranks, f.On("node"+strconv.Itoa(rank+1), program, strconv.Itoa(rank), "4", f.Work).Start())
		}
		for _, rank := range ranks {
			harness.Contains(t, rank.Output(), "the sums are right")
		}
		crossed(t, f, "node3", 3*1200000)
	})
}

func TestMPI4Py(t *testing.T) {
	harness.Require(t, "mpirun.openmpi", "/usr/bin/python3")
	script, _ := filepath.Abs("testdata/ring.py")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		out := f.Softib("mpirun", "-n", "3", "--mpirun", "mpirun.openmpi", "--", "/usr/bin/python3", script).Output()
		harness.Contains(t, out, "True node1 node2 node3")
		crossed(t, f, "node3", 1<<20)
	})
}

func TestNetPIPE(t *testing.T) {
	harness.Require(t, "mpirun.openmpi", "NPopenmpi")
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		r := f.Softib(strings.Fields("mpirun -n 2 --mpirun mpirun.openmpi -- NPopenmpi -i -n 2 -u 1048576")...).Run()
		if out := r.Stdout + r.Stderr; r.Status != 0 || strings.Count(out, "Integrity check passed") < 30 || strings.Contains(out, "failed") {
			t.Error(r)
		}
		crossed(t, f, "node2", 1<<20)
	})
}
