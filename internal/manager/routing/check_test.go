package routing

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

func edited(t *Tables, edit func(rows [][]uint8)) *Tables {
	rows := make([][]uint8, len(t.Ports))
	for i := range rows {
		rows[i] = slices.Clone(t.Ports[i])
	}
	edit(rows)
	return NewTables(t.Graph(), rows)
}

func TestCheckAgreesWithTheOracleOnDamagedTables(t *testing.T) {
	loops := 0
	for seed := range 100 {
		rng := seeded(seed)
		g := randomGraph(rng, 12)
		tables := edited(Route(g, Options{Engine: MinHop, AllowLoops: true}), func(rows [][]uint8) {
			for range rng.IntN(30) {
				rows[rng.IntN(len(rows))][rng.IntN(len(rows[0]))] = uint8(rng.IntN(8) - 1)
			}
		})
		o, load := newOracle(tables), make(map[string]int)
		var paths, lost int64
		o.eachPath(func(from int, _ wire.LID, at Port, path []Port, arrived bool) {
			for _, e := range g.Ends {
				if e.At.Switch != from || e.At == at || at.Number == 0 {
					continue
				}
				if paths++; !arrived {
					lost++
					continue
				}
				for _, p := range path {
					load[g.PortName(p)]++
				}
			}
		})
		r := Check(tables)
		loop := o.deadlocks(func(from int, at Port) bool { return betweenEnds(g, from, at) })
		if r.Paths != paths || r.Unreachable != lost || (r.CreditLoop != "") != loop {
			t.Fatalf("seed %d: %d of %d lost, loop %q; want %d of %d, %v", seed, r.Unreachable, r.Paths, r.CreditLoop, lost, paths, loop)
		}
		if i := slices.IndexFunc(r.Links, func(l LinkLoad) bool { return l.Routes != load[l.From] }); i >= 0 {
			t.Fatalf("seed %d: %+v, want %d", seed, r.Links[i], load[r.Links[i].From])
		}
		if loop {
			loops++
		}
	}
	if loops == 0 || loops == 100 {
		t.Errorf("%d of the cases have a loop", loops)
	}
}

func TestCheckNamesTheCause(t *testing.T) {
	f := topology.Default()
	g := FromTopology(f, f.Subnets()[0])
	good, node3 := Route(g, Options{}), g.Ends[2].LID
	for port, want := range map[uint8]string{
		NoRoute: "leaf2 has no route to LID 7 (node3/softib0:1)",
		2:       "leaf2 delivers LID 7 (node3/softib0:1) to port 2, where it does not belong",
		7:       "leaf2 sends LID 7 (node3/softib0:1) to port 7, which has no link",
		3:       "packets for LID 7 (node3/softib0:1) go round in a circle",
	} {
		r := Check(edited(good, func(rows [][]uint8) { rows[1][node3] = port }))
		if r.OK() || r.Unreachable != 3 || !strings.HasPrefix(r.Faults[0], want) {
			t.Errorf("port %d: %d unreachable, %q", port, r.Unreachable, r.Faults)
		}
	}
}

// One switch, with two hosts of two LIDs each, as each tool prints it.
var dumps = map[string]string{
	"dump_fts": `$ dump_fts
Unicast lids [0x0-0x17] of switch DR path slid 0; dlid 0; 0,1 guid 0x000000009e3779b1 (a guid 0x5):
  Lid  Out   Destination
       Port     Info 
0x0009 000 : (Switch portguid 0x000000009e3779b1: 's0')
0x0014 002 : (Channel Adapter portguid 0x0000010000000002: 'h1')
0x0015 002 : (path #2 out of 2: portguid 0x0000010000000002)
0x0016 001 : (Channel Adapter portguid 0x0000010000000000: 'h0')
0x0017 001 : (path #2 out of 2: portguid 0x0000010000000000)
5 valid lids dumped 
Multicast mlids [0xc000-0xc3ff] of switch Lid 9 guid 0x000000009e3779b1 (s0):
0xc000      x x`,
	"dump_fts -n -a": "\x1b[1mUnicast\u00a0lids [0x0-0x17] of switch Lid 9 guid 0x9e3779b1 (s0):\x1b[0m\r\n0x0000 255 \r\n0x0008 255 \r\n0x0009 000 \r\n" +
		"0x0014 002 \r\n0x0015 002 \r\n0x0016 001 \r\n0x0017 001 \r\n",
	"opensm.fdbs": `dump_ucast_routes: Switch 0x000000009e3779b1
LID    : Port : Hops : Optimal
0x0008 : UNREACHABLE
0x0009 : 000  : 00   : yes
0x0014 : 002  : 01   : yes
0x0015 : 002  : 01   : yes
0x0016 : 001  : 01   : yes
0x0017 : 001  : 01   : yes`,
}

func TestDumpFormats(t *testing.T) {
	for name, text := range dumps {
		d, err := ParseDump(name, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		tables, err := d.Tables(newBuilder(1, 2).done(0))
		if err != nil {
			t.Fatal(err)
		}
		g, r := tables.Graph(), Check(tables)
		if !r.OK() || r.Paths != 4 || g.Switches[0].LID != 9 || g.Ends[0].LID != 0x16 || g.Ends[1].LID != 0x14 || g.Ends[1].LMC != 1 {
			t.Errorf("%s: %+v\n%+v", name, g, r)
		}
	}
}

func TestBadDumps(t *testing.T) {
	const heading = "dump_ucast_routes: Switch 0x1\n"
	for text, want := range map[string]string{
		"":                                   "f has no unicast routes",
		"0x0001 001":                         "f:1: a route comes before any switch's heading",
		heading + "0xc000 001":               `f:2: "0xc000" is not a unicast LID`,
		heading + "0x0001 300":               `f:2: "300" is not a port`,
		heading + "0x0001 001\n0x0001 002\n": "f:3: switch 0x0000000000000001 sends LID 1 to port 2 here, and to port 1 earlier",
	} {
		if _, err := ParseDump("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFileRoutesFollowGUIDsAndAreMended(t *testing.T) {
	site := treeGraph(t, topology.LeafSpine{Leaves: 3, Spines: 2, HostsPerLeaf: 4})
	oneSpine := without(site)
	oneSpine.Switches[3].Drained = true
	original := Route(oneSpine, Options{})
	dump, err := ParseDump("routes", original.AppendDump(nil))
	if err != nil {
		t.Fatal(err)
	}
	if same := Route(site, Options{Engine: File, File: dump}); !reflect.DeepEqual(same.Ports, original.Ports) {
		t.Errorf("%s: the tables differ", same.Why)
	}
	g := withLIDs(treeGraph(t, topology.LeafSpine{Leaves: 3, Spines: 2, HostsPerLeaf: 4}), 1)
	if r := Check(Route(g, Options{Engine: File, File: dump})); !r.OK() || r.Busiest() != 2*4*8 {
		t.Errorf("under other LIDs: %+v", r)
	}
	replaced := Route(without(g, 1), Options{Engine: File, File: dump})
	if !strings.Contains(replaced.Why, "missing or led nowhere") || !Check(replaced).OK() {
		t.Errorf("after a fault: %s", replaced.Why)
	}
}

func FuzzParseDump(f *testing.F) {
	for _, text := range dumps {
		f.Add([]byte(text))
	}
	g := gridGraph(true, 3)
	f.Add(Route(g, Options{}).AppendDump(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := ParseDump("fuzz", data)
		if err != nil {
			return
		}
		if tables, err := d.Tables(g); err == nil {
			Check(tables)
		}
		if r := Check(Route(g, Options{Engine: File, File: d})); !r.OK() {
			t.Errorf("installed bad routes: %+v", r)
		}
	})
}

func TestEachDrainedSwitchThatRoutesCrossIsNamed(t *testing.T) {
	b := newBuilder(4, 0)
	for leaf := range 2 {
		b.host(leaf)
		b.host(leaf)
		b.join(leaf, 2, 100)
		b.join(leaf, 3, 100)
	}
	g := b.done(0)
	g.Switches[2].Drained, g.Switches[3].Drained = true, true
	if crossed := Route(g, Options{Engine: MinHop}).StillCrossed(); len(crossed) != 2 {
		t.Errorf("got %v", crossed)
	}
}
