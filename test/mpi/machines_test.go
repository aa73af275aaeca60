//go:build linux

package mpi

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestEachHostHasItsOwnIDs(t *testing.T) {
	f, other := harness.Up(t, harness.Config{}), harness.Up(t, harness.Config{})
	for _, id := range []struct {
		command, form string
		lasts         bool
	}{
		{"cat /proc/sys/kernel/random/boot_id", `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\n$`, false},
		{"cat /etc/machine-id", `^[0-9a-f]{32}\n$`, true},
		{"hostid", `^[0-9a-f]{8}\n$`, true},
	} {
		on := func(f *harness.Fabric, host string) string { return f.On(host, strings.Fields(id.command)...).Output() }
		first := on(f, "node1")
		if again, second := on(f, "node1"), on(f, "node2"); !regexp.MustCompile(id.form).MatchString(first) || again != first || second == first {
			t.Errorf("%s gave %q and %q on node1, and %q on node2", id.command, first, again, second)
		}
		if later := on(other, "node1"); (later == first) != id.lasts {
			t.Errorf("%s gave %q, and %q in another fabric", id.command, first, later)
		}
	}
}

func TestUCXCrossesTheFabricWithNoSetting(t *testing.T) {
	const count, size = 20, 65536
	harness.UpEachModel(t, harness.Config{}, func(t *testing.T, f *harness.Fabric) {
		harness.Require(t, "ucx_perftest")
		for _, program := range []string{"ucx_perftest", filepath.Join(harness.MPI65(t), "bin", "ucx_perftest")} {
			before := f.Received("node3")
			f.Pair("node3", "node1", program, "-t", "tag_bw", "-s", strconv.Itoa(size), "-n", strconv.Itoa(count), "-w", "1", "-f")
			if got := f.Received("node3") - before; got < count*size {
				t.Errorf("%s: %d of %d bytes crossed the fabric", program, got, count*size)
			}
		}
	})
}

func TestAJobThatAvoidsTheFabricIsReported(t *testing.T) {
	const warning = "MPI ran on node[1-2], but no data crossed the fabric"
	m, f := debian(t, "openmpi"), harness.Up(t, harness.Config{})
	overTCP := []string{"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=tcp,self", "OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_osc=pt2pt"}
	// The second job must not be credited with the first one's traffic.
	for _, env := range [][]string{nil, overTCP} {
		r := m.command(f, 2, nil, "ping-pong").Setenv(env...).Run()
		if r.Status != 0 || strings.Contains(r.Stderr, warning) != (env != nil) {
			t.Errorf("with %v: %s", env, r)
		}
	}
	script := harness.Binary(t) + " mpirun -n 2 --mpirun mpirun.openmpi -- " + m.program + " ping-pong 2>/dev/null"
	harness.Contains(t, f.Softib("run", "-c", script).Setenv(overTCP...).Run().Stderr, warning)
}
