//go:build linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

// timeDoctor returns a function that times doctor on files in the fabric's working directory.
func timeDoctor(b *testing.B, f *harness.Fabric, files ...string) func() float64 {
	args := []string{"doctor"}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	return func() float64 {
		return seconds(func() {
			if r := f.Softib(args...).Run(); r.Status > 1 || r.Stderr != "" {
				b.Fatal(r)
			}
		})
	}
}

// BenchmarkSnapshot reads a running copy of Selene, and then checks the files.
func BenchmarkSnapshot(b *testing.B) {
	f := harness.Up(b, harness.Config{File: harness.Data(b, "topologies/selene-compute-2021.topo")})
	var hosts []struct{ Name string }
	f.Softib("hosts", "--json").JSON(&hosts)
	timeScript := func(script string) func() float64 {
		return func() float64 {
			cmd := f.On(hosts[0].Name, "sh", "-c", script)
			cmd.Timeout = 5 * time.Minute
			return seconds(func() { cmd.Output() })
		}
	}
	// ibqueryerrors exits with 1 if a port has errors.
	compare(b, figure{Name: "snapshot of Selene", Unit: "s", Peer: "ibnetdiscover and ibqueryerrors", Target: atMost(0.5)},
		timeScript("softib snapshot -o selene.json"), timeScript("ibnetdiscover >selene.topo && { ibqueryerrors >errors.txt; test $? -le 1; }"))
	timeScript("ibqueryerrors --counters >counters.txt")()
	stopFabric(f)
	measure(b, figure{Name: "doctor on Selene, ibnetdiscover and counters of every port", Unit: "s", Target: atMost(1)}, timeDoctor(b, f, "selene.topo", "errors.txt", "counters.txt"))
	measure(b, figure{Name: "doctor on Selene, a snapshot with counters and routes", Unit: "s", Target: atMost(1)}, timeDoctor(b, f, "selene.json"))
}

// BenchmarkDoctorScales checks a fat tree of Selene's size, and one with ten times the hosts and cables.
func BenchmarkDoctorScales(b *testing.B) {
	f := harness.New(b, harness.Config{})
	timeTree := func(ports int) func() float64 {
		tree, err := topology.FatTree{Ports: ports}.Build()
		if err != nil {
			b.Fatal(err)
		}
		var counters strings.Builder
		for i, l := range tree.Links {
			for _, e := range []topology.Endpoint{l.A, l.B} {
				fmt.Fprintf(&counters, "   GUID %v port %d: [PortXmitDiscards == %d (%[3]d.000)] [PortXmitWait == %d (1.000M)]\n", tree.Nodes[e.Node].PortGUID(e.Port), e.Port, i%7, 1<<20+i)
			}
		}
		fmt.Fprintf(&counters, "## Summary: %d nodes checked, %[1]d bad nodes found\n", len(tree.Nodes))
		name := fmt.Sprint("tree", ports)
		return timeDoctor(b, f, f.WriteFile(name+".topo", configtest.Written(b, tree, topology.Ibnetdiscover)), f.WriteFile(name+".errors", counters.String()))
	}
	compare(b, figure{Name: "doctor on 43,904 hosts, with counters", Unit: "s", Peer: "4,394 hosts", Target: atMost(12)}, timeTree(56), timeTree(26))
}
