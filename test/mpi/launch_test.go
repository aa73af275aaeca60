//go:build linux

package mpi

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// A launcher is an MPI's mpirun on a fabric, for jobs that need no MPI library.
type launcher struct {
	*harness.Fabric
	mpirun string
	hydra  bool
}

func eachLauncher(t *testing.T, test func(*testing.T, launcher)) {
	for _, name := range []string{"openmpi", "mpich"} {
		t.Run(name, func(t *testing.T) {
			harness.Require(t, "mpirun."+name)
			test(t, launcher{harness.Up(t, harness.Config{}), "mpirun." + name, name == "mpich"})
		})
	}
	t.Run("conda-forge", func(t *testing.T) {
		test(t, launcher{harness.Up(t, isolated), filepath.Join(harness.MPI65(t), "bin", "mpirun"), false})
	})
}

// each has each rank print a word, and returns the words in the order of the ranks.
func (l launcher) each(ranks int, word, options string, env ...string) string {
	args := slices.Concat([]string{"mpirun", "--mpirun", l.mpirun, "-n", strconv.Itoa(ranks), "--"}, strings.Fields(options),
		[]string{"sh", "-c", "echo $OMPI_COMM_WORLD_RANK$PMI_RANK=" + word})
	words := strings.Fields(l.Softib(args...).Setenv(env...).Output())
	slices.Sort(words)
	for i := range words {
		_, words[i], _ = strings.Cut(words[i], "=")
	}
	return strings.Join(words, " ")
}

func TestTheUsersListOfHostsIsFollowed(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		l.WriteFile("slots", "# the job\nnode4 slots=2\nnode2 slots=1\n")
		l.WriteFile("colons", "node4:2\nnode2:1\n")
		l.WriteFile("users", "me@node4 slots=2\nnode2 slots=1\n")
		const listed = "node4 node4 node2"
		cases := map[string]string{
			"--hostfile slots": listed, "-H node4:2,node2": listed, "--machinefile slots --map-by node": "node4 node2 node4",
			"--map-by ppr:2:node": "node1 node1 node2", "--hostfile users": listed,
			"--mca orte_default_hostfile slots": listed,
		}
		if filepath.IsAbs(l.mpirun) { // Open MPI 5
			delete(cases, "--mca orte_default_hostfile slots")
			cases["--prtemca prte_default_hostfile slots"] = listed
		}
		if l.hydra {
			cases = map[string]string{"-f colons": listed, "-machinefile colons": listed, "-hosts node4:2,node2": listed, "-ppn 2": "node1 node1 node2"}
		}
		for options, want := range cases {
			if got := l.each(3, "$(hostname)", options); got != want {
				t.Errorf("%s: the ranks ran on %s, want %s", options, got, want)
			}
		}
	})
}

func TestJobsKeepToTheFabricInsideAnAllocation(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		nodes := l.WriteFile("nodes", "localhost\nlocalhost\n")
		for system, env := range map[string]string{
			"Slurm": "SLURM_JOBID=7 SLURM_JOB_ID=7 SLURM_NODELIST=localhost SLURM_JOB_NODELIST=localhost SLURM_NNODES=1 SLURM_TASKS_PER_NODE=2 " +
				"SLURM_JOB_CPUS_PER_NODE=2 HYDRA_BOOTSTRAP=slurm HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher OMPI_MCA_plm=slurm",
			"PBS":         "PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=7 PBS_NODEFILE=" + nodes,
			"LSF":         "LSB_JOBID=7 LSB_HOSTS=localhost LSB_MCPU_HOSTS=localhost LSF_BINDIR=/nowhere",
			"Grid Engine": "SGE_ROOT=/nowhere ARC=lx JOB_ID=7 PE_HOSTFILE=" + l.WriteFile("pe", "localhost 2 q UNDEFINED\n"),
		} {
			if got := l.each(2, "$(hostname)", "", strings.Fields(env)...); got != "node1 node2" {
				t.Errorf("under %s the ranks ran on %s", system, got)
			}
		}
	})
}

// Linux makes a scheduler group of each session.
func TestOpenMPIsRanksShareASession(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) {
		if l.hydra {
			t.Skip("MPICH gives each rank a session, and has no option against it")
		}
		sessions := strings.Fields(l.each(4, "$(cut -d' ' -f6 /proc/self/stat)", ""))
		if len(sessions) != 4 || len(slices.Compact(sessions)) != 1 {
			t.Errorf("the ranks were in the sessions %v", sessions)
		}
	})
}
