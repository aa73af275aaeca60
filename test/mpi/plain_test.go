//go:build linux

package mpi

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// The MPI's own mpirun starts its ranks through ssh, and chooses its own transport.
func TestPlainMpirun(t *testing.T) {
	eachMPI(t, func(t *testing.T, m implementation) {
		m.config.Env = []string{harness.MockSSH(t), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"}
		harness.UpEachModel(t, m.config, func(t *testing.T, f *harness.Fabric) {
			hosts := "node2 slots=1\nnode3 slots=1\n"
			if m.mpirun == "mpirun.mpich" {
				hosts = "node2\nnode3\n"
			}
			// Open MPI would bind both ranks to the machine's first core, which is right but slow.
			output := f.On("node1", m.mpirun, "-n", "2", "--hostfile", f.WriteFile("hosts", hosts), "--bind-to", "none", m.program).Output()
			harness.Contains(t, output, "rank 0 on node2", "rank 1 on node3")
			for _, step := range steps {
				harness.Contains(t, output, step+" ok\n")
			}
			if got := f.Received("node3"); got < 3*largeMessage {
				t.Errorf("node3 received only %d bytes", got)
			}
		})
	})
}

func TestIntelMPI(t *testing.T) {
	harness.Long(t)
	prefix := filepath.Join(harness.Root(), ".tools", "intel-mpi")
	mpirun, benchmark := filepath.Join(prefix, "bin", "mpirun"), filepath.Join(prefix, "bin", "IMB-MPI1")
	harness.Require(t, mpirun)
	// These are what its vars.sh sets.
	env := []string{
		harness.MockSSH(t) + ":" + prefix + "/bin",
		"I_MPI_ROOT=" + prefix, "LD_LIBRARY_PATH=" + prefix + "/lib", "FI_PROVIDER_PATH=" + prefix + "/lib",
	}
	harness.UpEachModel(t, harness.Config{Env: env}, func(t *testing.T, f *harness.Fabric) {
		const count, size = 5, 1 << 16
		pingPong := []string{benchmark, "PingPong", "-msglog", "16:16", "-iter", strconv.Itoa(count)}
		for _, launch := range [][]string{
			{"exec", "node1", mpirun, "-n", "2", "-ppn", "1", "-f", f.WriteFile("hosts", "node2\nnode3\n")},
			{"mpirun", "--mpirun", mpirun, "-n", "2", "--hosts", "node2,node3"},
		} {
			before := f.Received("node3")
			harness.Contains(t, f.Softib(append(launch, pingPong...)...).Output(), "All processes entering MPI_Finalize")
			if got := f.Received("node3") - before; got < count*size {
				t.Errorf("%v: node3 received only %d bytes", launch, got)
			}
		}
		harness.Contains(t, f.Softib("mpirun", "--mpirun", mpirun, "-n", "3", "--hosts", "node4,node2", "sh", "-c", "echo $PMI_RANK=$(hostname)").Output(),
			"0=node4", "1=node2", "2=node4")
	})
}

func TestTheExample(t *testing.T) {
	harness.Require(t, "mpicc", "mpirun")
	r := harness.New(t, harness.Config{}).Command(filepath.Join(harness.Root(), "examples", "mpi", "run.sh")).Run()
	if r.Status != 0 || strings.Count(r.Stdout, "with 0 wrong values") != 4 || strings.Contains(r.Stderr, "no data crossed") {
		t.Errorf("got %s", r)
	}
	harness.Contains(t, r.Stdout, "rank 0 on node1 got 1 MiB from rank 3")
}
