//go:build linux

package mpi

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// largeMessage is the size of the large messages in checked.c.
const largeMessage = 4 << 16

var steps = []string{"ping-pong", "broadcast", "scatter", "gather", "all-reduce", "all-to-all", "one-sided"}

var isolated = harness.Config{Args: []string{"--isolate"}}

// An implementation is an installed MPI, with checked.c built for it.
type implementation struct {
	mpirun, program string
	// config is what it needs of a fabric.
	config harness.Config
}

func debian(t *testing.T, name string) implementation {
	harness.Require(t, "mpirun."+name)
	return implementation{"mpirun." + name, harness.Compile(t, "mpicc."+name, "testdata/checked.c"), harness.Config{}}
}

// condaForge is Open MPI 5, whose daemons would use an address of the machine's own.
func condaForge(t *testing.T) implementation {
	prefix := harness.MPI65(t)
	lib := filepath.Join(prefix, "lib")
	return implementation{filepath.Join(prefix, "bin", "mpirun"), harness.Compile(t, "cc", "testdata/checked.c",
		"-I"+filepath.Join(prefix, "include"), "-L"+lib, "-Wl,-rpath,"+lib, "-lmpi"), isolated}
}

func eachMPI(t *testing.T, test func(*testing.T, implementation)) {
	t.Run("Open MPI", func(t *testing.T) { test(t, debian(t, "openmpi")) })
	t.Run("MPICH", func(t *testing.T) { test(t, debian(t, "mpich")) })
	t.Run("conda-forge", func(t *testing.T) { test(t, condaForge(t)) })
}

func (m implementation) command(f *harness.Fabric, ranks int, flags []string, args ...string) *harness.Cmd {
	line := append([]string{"mpirun", "--mpirun", m.mpirun, "-n", strconv.Itoa(ranks)}, flags...)
	return f.Softib(append(append(line, "--", m.program), args...)...)
}

// sent asks a switch, by a directed route from a host, how many bytes a port has sent.
func sent(t *testing.T, f *harness.Fabric, host, route string, port int) int {
	lid := field(t, f.On(host, "smpquery", "-D", "portinfo", route, "0").Output(), "Lid")
	return 4 * field(t, f.On(host, "perfquery", "-x", strconv.Itoa(lid), strconv.Itoa(port)).Output(), "PortXmitData")
}

func field(t *testing.T, output, name string) (value int) {
	t.Helper()
	_, rest, _ := strings.Cut(output, "\n"+name+":")
	if _, err := fmt.Sscan(strings.TrimLeft(rest, "."), &value); err != nil {
		t.Fatalf("no %s in:\n%s", name, output)
	}
	return value
}

// runChecked runs checked.c, and returns what it printed.
func runChecked(t *testing.T, f *harness.Fabric, m implementation, hosts int) string {
	output := m.command(f, hosts, nil).Output()
	for _, step := range steps {
		harness.Contains(t, output, step+" ok\n")
	}
	for rank := range hosts {
		harness.Contains(t, output, fmt.Sprintf("rank %d on node%d\n", rank, rank+1))
	}
	// node1 gets a large message from each other rank in the gather, and in the all-to-all.
	if got, least := sent(t, f, "node1", "0,1", 1), 2*(hosts-1)*largeMessage; got < least {
		t.Errorf("node1's switch sent it %d bytes, want at least %d", got, least)
	}
	return output
}

func TestFourHosts(t *testing.T) {
	eachMPI(t, func(t *testing.T, m implementation) { runChecked(t, harness.Up(t, m.config), m, 4) })
}

func TestSixteenHosts(t *testing.T) {
	harness.Long(t)
	eachMPI(t, func(t *testing.T, m implementation) {
		m.config.File = "testdata/sixteen.yaml"
		runChecked(t, harness.Up(t, m.config), m, 16)
	})
}

func TestOverDatagrams(t *testing.T) {
	f := harness.Up(t, harness.Config{Env: []string{"UCX_TLS=ud_verbs,self"}})
	runChecked(t, f, debian(t, "openmpi"), 4)
}

func TestPrivateFabricOfAnOrdinaryUser(t *testing.T) {
	f := harness.New(t, harness.Config{Unprivileged: true})
	output := debian(t, "openmpi").command(f, 3, []string{"--hosts", "node4,node2"}, "all-reduce").Output()
	harness.Contains(t, output, "rank 0 on node4", "rank 1 on node2", "rank 2 on node4", "all-reduce ok")
}

func TestMistakesAndExitStatus(t *testing.T) {
	harness.Require(t, "mpirun")
	f := harness.New(t, harness.Config{})
	f.Softib("mpirun", "--", "true").Fails("number of ranks")
	f.Softib("mpirun", "-n", "2").Fails("name the program")
	f.Softib("mpirun", "-n", "2", "--hosts", "node1,node9", "true").Fails(`no host "node9"`)
	f.Softib("mpirun", "-n", "2", "--mpirun", "no-such-mpirun", "true").Fails("not installed")
	if r := f.Softib("mpirun", "-n", "1", "sh", "-c", "exit 7").Run(); r.Status != 7 {
		t.Errorf("want the program's status, got %s", r)
	}
}
