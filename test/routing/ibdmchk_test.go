//go:build linux

package routing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/topology"
)

func TestMain(m *testing.M) { harness.Main(m) }

// ibdmchk gives it the files that OpenSM would write. It crashes after its verdict.
func ibdmchk(t *testing.T, tables *routing.Tables) string {
	harness.Require(t, "ibdmchk", "stdbuf")
	dir := t.TempDir()
	args := []string{"-oL", "ibdmchk", "-s", "subnet", "-f", "fdbs", "-m", "mcfdbs"}
	files := map[string]string{"subnet": subnetList(tables.Graph()), "fdbs": forwardingList(tables), "mcfdbs": ""}
	if tables.Lanes > 1 {
		files["sl"], args = levelList(tables), append(args, "-c", "sl")
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := harness.Command(t, "stdbuf", args...)
	cmd.Dir, cmd.Timeout = dir, 20*time.Minute
	return cmd.Run().Stdout
}

func subnetList(g *routing.Graph) string {
	port := func(kind string, ports int, guid wire.GUID, lid wire.LID, number uint8) string {
		return fmt.Sprintf("{ %s Ports:%02X SystemGUID:%016x NodeGUID:%016[3]x PortGUID:%016[3]x VenID:000000 DevID:0000 Rev:00000000 {n} LID:%04X PN:%02X }",
			kind, ports, uint64(guid), uint16(lid), number)
	}
	highest := 0
	for _, e := range g.Ends {
		highest = max(highest, int(e.At.Number))
	}
	for _, c := range g.Cables {
		highest = max(highest, int(c.A.Number), int(c.B.Number))
	}
	at := func(p routing.Port) string {
		return port("SW", highest, g.Switches[p.Switch].GUID, g.Switches[p.Switch].LID, p.Number)
	}
	var text strings.Builder
	cable := func(a, b string) {
		fmt.Fprintf(&text, "%s %s PHY=4x LOG=ACT SPD=10\n%[2]s %[1]s PHY=4x LOG=ACT SPD=10\n", a, b)
	}
	for _, e := range g.Ends {
		cable(port("CA", 1, e.GUID, e.LID, 1), at(e.At))
	}
	for _, c := range g.Cables {
		cable(at(c.A), at(c.B))
	}
	return text.String()
}

func forwardingList(tables *routing.Tables) string {
	var text strings.Builder
	for i, s := range tables.Graph().Switches {
		fmt.Fprintf(&text, "dump_ucast_routes: Switch %v\nLID    : Port : Hops : Optimal\n", s.GUID)
		for lid, port := range tables.Ports[i] {
			if port != routing.NoRoute {
				fmt.Fprintf(&text, "0x%04X : %03d  : 00   : yes\n", lid, port)
			}
		}
	}
	return text.String()
}

func levelList(tables *routing.Tables) string {
	var text strings.Builder
	for _, from := range tables.Graph().Ends {
		for _, to := range tables.Graph().Ends {
			fmt.Fprintf(&text, "%v %d %d\n", from.GUID, to.LID, tables.SL(from.At.Switch, to.At.Switch))
		}
	}
	return text.String()
}

func requireApproved(t *testing.T, tables *routing.Tables) {
	t.Helper()
	out, ends := ibdmchk(t, tables), len(tables.Graph().Ends)
	harness.Contains(t, out, fmt.Sprintf("Scanned:%d CA to CA paths", ends*(ends-1)), "no credit loops found")
	if strings.Contains(out, "-E-") {
		t.Errorf("ibdmchk found an error:\n%s", out)
	}
}

func TestIbdmchkApprovesRealClusters(t *testing.T) {
	const tooWide = "topograph-ndr.topo" // ibdmchk crashes on its 64-port switches, before it looks at any route
	for name, slow := range map[string]bool{
		"ibsim-net.2sw2path4hca2port.net": false, "manpage-2007.topo": false, "mellanox-2016.topo": false, "ufm-lab-2021.topo": false,
		"loginoff-fdr10.topo": false, "avakas-2016.ports": false, tooWide: false, "treydock-test.ports": false,
		"ufm-director-putty-2021.topo": true, "selene-compute-2021.topo": true,
	} {
		t.Run(name, func(t *testing.T) {
			f, err := topology.Load(harness.Data(t, "topologies/"+name))
			if err != nil {
				t.Fatal(err)
			}
			tables := routing.Route(routing.FromTopology(f, f.Subnets()[0]), routing.Options{})
			if r := routing.Check(tables); !r.OK() || len(r.Warnings) > 0 {
				t.Fatalf("%q %q %s", r.Faults, r.Warnings, r.CreditLoop)
			}
			if name != tooWide && (!slow || harness.IsLong()) {
				requireApproved(t, tables)
			}
		})
	}
}

// ring returns a fabric file of switches s0, s1 and so on, each with one host.
func ring(size int) string {
	var text strings.Builder
	for i := range size {
		fmt.Fprintf(&text, "Hca 1 \"h%d\"\n[1] \"s%[1]d\"[1]\n\nSwitch 4 \"s%[1]d\"\n[1] \"h%[1]d\"[1]\n[2] \"s%d\"[3]\n[3] \"s%d\"[2]\n\n",
			i, (i+1)%size, (i+size-1)%size)
	}
	return text.String()
}

func TestIbdmchkAgreesOnARing(t *testing.T) {
	f, err := topology.Parse("ring", []byte(ring(7)))
	if err != nil {
		t.Fatal(err)
	}
	g := routing.FromTopology(f, f.Subnets()[0])
	for _, engine := range []routing.Engine{routing.Auto, routing.MinHop, routing.UpDown, routing.Layered, routing.DimensionOrder} {
		requireApproved(t, routing.Route(g, routing.Options{Engine: engine, Lanes: 8}))
	}
	looped := ibdmchk(t, routing.Route(g, routing.Options{Engine: routing.MinHop, AllowLoops: true}))
	harness.Contains(t, looped, "Found credit loop")
}
