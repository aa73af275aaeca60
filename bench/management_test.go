//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

// managementTimes holds one side's samples, in seconds.
type managementTimes struct{ up, openSM, discover []float64 }

// BenchmarkManagement brings a fat tree up on softib and on ibsim, from the same file.
// OpenSM needs most of a minute for the larger, which gets one round unless SOFTIB_LONG is set.
func BenchmarkManagement(b *testing.B) {
	for _, ports := range []int{20, 36} {
		tree, err := topology.FatTree{Ports: ports}.Build()
		if err != nil {
			b.Fatal(err)
		}
		hosts := tree.Count(topology.Adapter)
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			harness.Binary(b)
			size, n := fmt.Sprint(hosts, " hosts"), rounds()
			if ports > 20 && !harness.IsLong() {
				size, n = size+" (one round)", 1
			}
			var ours, theirs managementTimes
			for range n {
				ours.onSoftib(b, tree)
				theirs.onIbsim(b, tree)
			}
			report(b, figure{Name: "Until the subnet is up, " + size, Unit: "s", Peer: "ibsim and OpenSM", Target: atMost(0.1)}, ours.up, theirs.up)
			report(b, figure{Name: "Stock OpenSM, " + size, Unit: "s", Peer: "on ibsim", Target: atMost(0.8)}, ours.openSM, theirs.openSM)
			report(b, figure{Name: "Stock ibnetdiscover, " + size, Unit: "s", Peer: "on ibsim", Target: atMost(0.8)}, ours.discover, theirs.discover)
		})
	}
}

func (m *managementTimes) onSoftib(b *testing.B, tree *topology.Fabric) {
	var f *harness.Fabric
	config := harness.Config{Text: ibsimNet(tree)}
	m.up = append(m.up, seconds(func() { f = harness.Up(b, config) }))
	stopFabric(f)

	config.Args = []string{"--sm", "none"}
	f = harness.Up(b, config)
	defer stopFabric(f)
	var hosts []struct{ Name string }
	f.Softib("hosts", "--json").JSON(&hosts)
	m.stockTools(b, tree, f.Work, func(argv ...string) *harness.Cmd {
		cmd := f.On(hosts[0].Name, argv...).Setenv("OSM_TMP_DIR="+f.Work, "OSM_CACHE_DIR="+f.Work)
		cmd.Timeout = 15 * time.Minute
		return cmd
	})
}

func (m *managementTimes) onIbsim(b *testing.B, tree *topology.Fabric) {
	var sim *ibsim
	start := seconds(func() { sim = startIbsim(b, tree) })
	defer sim.Kill()
	m.stockTools(b, tree, sim.dir, sim.run)
	m.up = append(m.up, start+m.openSM[len(m.openSM)-1])
}

func (m *managementTimes) stockTools(b *testing.B, tree *topology.Fabric, dir string, run func(...string) *harness.Cmd) {
	log := filepath.Join(dir, "opensm.log")
	m.openSM = append(m.openSM, seconds(func() { run("opensm", "-o", "-R", "ftree", "-f", log).Output() }))
	text, err := os.ReadFile(log)
	if err != nil {
		b.Fatal(err)
	}
	harness.Contains(b, string(text), "ftree tables configured", "SUBNET UP")

	var dump string
	m.discover = append(m.discover, seconds(func() { dump = run("ibnetdiscover").Output() }))
	if got := strings.Count(dump, "\nsysimgguid="); got != len(tree.Nodes) {
		b.Fatalf("ibnetdiscover found %d of %d nodes", got, len(tree.Nodes))
	}
}

func stopFabric(f *harness.Fabric) {
	f.Daemon.Signal(syscall.SIGTERM)
	f.Daemon.Wait()
}
