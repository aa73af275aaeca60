//go:build linux

package strict

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// The stock programs run once, and twenty times among the slow tests.
func stockRuns() int {
	if harness.IsLong() {
		return 20
	}
	return 1
}

// quietOnEachModel runs programs on a strict fabric, which must have no warning.
func quietOnEachModel(t *testing.T, run func(*testing.T, *harness.Fabric)) {
	harness.UpEachModel(t, harness.Config{Args: []string{"--strict"}}, func(t *testing.T, f *harness.Fabric) {
		for range stockRuns() {
			run(t, f)
		}
		for _, found := range new(report(f)).Warnings() {
			// On hardware too, these programs need more than an ordinary user may lock by default.
			if found.Name != "locked-memory" || os.Geteuid() == 0 {
				t.Error(found.Text())
			}
		}
	})
}

func TestStockVerbsProgramsGiveNoWarning(t *testing.T) {
	commands := []string{
		"ibv_rc_pingpong", "ibv_uc_pingpong", "ibv_ud_pingpong -e", "ibv_srq_pingpong", "ibv_rc_pingpong --new_send -e", "ib_write_lat -F", "ib_send_bw -F",
	}
	if harness.IsLong() {
		commands = append(commands, "ib_send_lat -F", "ib_write_bw -F -q 2", "ib_read_bw -F", "ib_atomic_bw -F",
			"ib_read_lat -F", "ib_atomic_lat -F", "ib_send_lat -F -c UD", "ib_send_bw -F --use-srq", "ib_write_lat -F -I 128 -s 100")
	}
	quietOnEachModel(t, func(_ *testing.T, f *harness.Fabric) {
		for _, command := range commands {
			f.Pair("node3", "node1", append(strings.Fields(command), "-n", "20")...)
		}
	})
}

func TestStockRDMACMProgramsGiveNoWarning(t *testing.T) {
	quietOnEachModel(t, func(t *testing.T, f *harness.Fabric) {
		listens := func() bool { return strings.Contains(f.Softib("connections", "node3").Output(), "listening") }
		for _, pair := range [][2]string{
			{"rping -s -V -C 20", "rping -c -a node3 -V -C 20"}, {"ucmatose -c 4", "ucmatose -s node3 -c 4"}, {"udaddy", "udaddy -s node3"},
			{"rdma_server", "rdma_client -s node3"}, {"rstream -S 70000 -C 10 -T v -T b", "rstream -s node3 -S 70000 -C 10 -T v -T b"},
		} {
			server := f.On("node3", strings.Fields(pair[0])...).Start()
			server.WaitUntil("the server listens", listens)
			f.On("node1", strings.Fields(pair[1])...).Output()
			server.Output()
			harness.Eventually(t, "the listener to go", func() bool { return !listens() })
		}
	})
}

func TestQperfGivesNoWarning(t *testing.T) {
	quietOnEachModel(t, func(t *testing.T, f *harness.Fabric) {
		port := harness.FreePort(t)
		server := f.On("node3", "qperf", "-lp", fmt.Sprint(port)).Start()
		server.WaitListening(port)
		f.On("node1", "qperf", "node3", "-lp", fmt.Sprint(port), "-t", "1", "-to", "60", "rc_lat", "quit").Output()
		server.Wait()
	})
}

func TestLibfabricGivesNoWarning(t *testing.T) {
	quietOnEachModel(t, func(t *testing.T, f *harness.Fabric) {
		for _, endpoint := range []string{"msg", "rdm"} {
			port := harness.FreePort(t)
			command := "env FI_OFI_RXM_USE_SRX=1 fi_pingpong -p verbs -c -S 1024 -e " + endpoint
			server := f.On("node3", strings.Fields(fmt.Sprintf("%s -B %d", command, port))...).Start()
			server.WaitListening(port)
			f.On("node1", strings.Fields(fmt.Sprintf("%s -P %d node3", command, port))...).Output()
			server.Output()
		}
	})
}

func TestMPIGivesNoWarning(t *testing.T) {
	names := []string{"openmpi"}
	if harness.IsLong() {
		names = append(names, "mpich")
	}
	for _, name := range names {
		program := harness.Compile(t, "mpicc."+name, "../mpi/testdata/checked.c")
		t.Run(name, func(t *testing.T) {
			quietOnEachModel(t, func(_ *testing.T, f *harness.Fabric) {
				f.Softib("mpirun", "--mpirun", "mpirun."+name, "-n", "2", "--", program).Output()
			})
		})
	}
}

func TestGlooGivesNoWarning(t *testing.T) {
	program := harness.Compile(t, "g++", "../programs/testdata/sum.cc", "-lgloo", "-libverbs", "-pthread")
	quietOnEachModel(t, func(t *testing.T, f *harness.Fabric) {
		const ranks = 4
		folder := harness.TempDir(t)
		var started []*harness.Process
		for rank := range ranks {
			started = append(started, f.On("node"+strconv.Itoa(rank+1), program, strconv.Itoa(rank), strconv.Itoa(ranks), folder).Start())
		}
		for _, rank := range started {
			rank.Output()
		}
	})
}
