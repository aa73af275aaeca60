package routing

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

var computed = []Engine{Auto, MinHop, UpDown, FatTree, Layered, DimensionOrder}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// Cables and whole switches fail at random, often until the fabric is in pieces.
func TestEveryEngineSurvivesRandomFaults(t *testing.T) {
	for seed := range 60 {
		rng := seeded(seed)
		whole := []*Graph{
			treeGraph(t, topology.FatTree{Ports: 4}), randomGraph(rng, 2+rng.IntN(16)), gridGraph(true, 5, 3),
			treeGraph(t, topology.LeafSpine{Leaves: 5, Spines: 3, HostsPerLeaf: 3, Hosts: 13, Cables: 2}),
		}[seed%4]
		engine, g := computed[rng.IntN(len(computed))], whole
		var tables *Tables
		for range 5 {
			tables = Route(g, Options{Engine: engine, Previous: tables, Lanes: 1 + rng.IntN(4)})
			requireSound(t, tables)
			dead := rng.IntN(3 * len(g.Switches))
			g = without(g)
			g.Cables = slices.DeleteFunc(g.Cables, func(c Cable) bool { return c.A.Switch == dead || c.B.Switch == dead || rng.IntN(10) == 0 })
			g.Switches[rng.IntN(len(g.Switches))].Drained = rng.IntN(3) == 0
		}
	}
}

func TestEmptyGraphs(t *testing.T) {
	for _, engine := range append(computed, File) {
		for _, g := range []*Graph{{}, newBuilder(1, 0).done(0), newBuilder(2, 1).done(0)} {
			tables := Route(g, Options{Engine: engine})
			requireSound(t, tables)
			if len(tables.SpanningTree()) != len(g.Switches) || Check(tables).Switches != len(g.Switches) {
				t.Errorf("%s loses switches", engine)
			}
		}
	}
}

func TestAutoChoosesByTopology(t *testing.T) {
	clique := newBuilder(5, 2)
	for a := range 5 {
		for b := range a {
			clique.join(a, b, 32)
		}
	}
	for _, c := range []struct {
		graph  *Graph
		engine Engine
		why    string
	}{
		{treeGraph(t, topology.FatTree{Ports: 4}), FatTree, "a tree of 3 levels (8, 8, 4, from the leaves up)"},
		{gridGraph(false, 4, 4), DimensionOrder, "a mesh of 4 x 4"},
		{gridGraph(true, 6), UpDown, "a ring of 6"},
		{gridGraph(true, 5, 5), UpDown, "a torus of 5 x 5"},
		{clique.done(0), MinHop, "no credit loop"},
	} {
		tables := Route(c.graph, Options{Lanes: 8})
		if tables.Engine != c.engine || !strings.Contains(tables.Why, c.why) || tables.Lanes != 1 {
			t.Errorf("got %q on %d lanes, want %s and %q", tables.Why, tables.Lanes, c.engine, c.why)
		}
		requireSound(t, tables)
	}
}

func TestMinHopLoopsOnARingOnlyIfAllowed(t *testing.T) {
	ring := gridGraph(true, 5)
	refused := Route(ring, Options{Engine: MinHop})
	if refused.Engine != UpDown || !strings.Contains(refused.Why, "minhop was asked for, but its routes have a credit loop") {
		t.Errorf("got %q", refused.Why)
	}
	requireSound(t, refused)
	allowed := Route(ring, Options{Engine: MinHop, AllowLoops: true})
	loop := allowed.endWaits().loop()
	if loop == nil || len(loop.Ports) != 5 || Check(allowed).OK() {
		t.Fatalf("got loop %v", loop)
	}
	for i, p := range loop.Ports {
		if newOracle(allowed).peer[p].Switch != loop.Ports[(i+1)%5].Switch {
			t.Errorf("%s is no cycle", loop.Describe(ring))
		}
	}
}

func TestGridsAndLanesKeepShortestPaths(t *testing.T) {
	for _, c := range []struct {
		graph *Graph
		lanes int
	}{
		{gridGraph(true, 7), 2}, {gridGraph(true, 6, 5), 4}, {gridGraph(true, 4, 4), 1}, {gridGraph(true, 3, 3, 2), 1},
		{gridGraph(false, 3, 4, 2), 1}, {gridGraph(false, 2, 2, 2, 2), 1},
	} {
		dor := Route(c.graph, Options{Engine: DimensionOrder, Lanes: 8})
		if dor.Engine != DimensionOrder || dor.Lanes != c.lanes {
			t.Errorf("%s, on %d lanes; want %d", dor.Why, dor.Lanes, c.lanes)
		}
		layered := Route(c.graph, Options{Engine: Layered, Lanes: 8})
		for _, tables := range []*Tables{dor, layered} {
			requireSound(t, tables)
			requireShortest(t, tables)
		}
		requireSound(t, Route(c.graph, Options{Engine: DimensionOrder}))
	}
}

// On a full tree, each link carries the least that it can, and a shift shares none.
func TestRegularTreesAreExact(t *testing.T) {
	for _, c := range []struct {
		graph   *Graph
		busiest int
	}{
		{treeGraph(t, topology.FatTree{Ports: 8}), 128 - 4},
		{treeGraph(t, topology.LeafSpine{Leaves: 8, Spines: 4, HostsPerLeaf: 12, Cables: 3}), 96 - 12},
	} {
		tables, ends := Route(c.graph, Options{}), c.graph.Ends
		requireShortest(t, tables)
		if got := Check(tables).Busiest(); got != c.busiest {
			t.Errorf("the busiest link has %d routes, want %d", got, c.busiest)
		}
		o := newOracle(tables)
		for shift := range ends {
			used := make(map[Port]bool)
			for i, from := range ends {
				to := ends[(i+shift)%len(ends)]
				path, _ := o.path(from.At.Switch, to.LID, to.At)
				for _, p := range path {
					if used[p] {
						t.Fatalf("shift %d uses %v twice", shift, p)
					}
					used[p] = true
				}
			}
		}
	}
}

func TestRealTreesStayNearTheLeastLoad(t *testing.T) {
	g := treeGraph(t, topology.LeafSpine{Leaves: 12, Spines: 6, HostsPerLeaf: 10, Hosts: 113, Ports: 20})
	g = without(g, 0, 7, 20, 33)
	g.Ends = append(g.Ends, End{GUID: 7, At: Port{13, 20}}, End{GUID: 9, At: Port{14, 20}}) // hosts on two spines
	tables := Route(withLIDs(g, 0), Options{})
	requireSound(t, tables)
	// A leaf with five uplinks receives 10 x 105 routes over them.
	if got, least := Check(tables).Busiest(), 10*105/5; tables.Engine != FatTree || got > least*105/100 {
		t.Errorf("%s: the busiest link has %d routes; the least is %d", tables.Why, got, least)
	}
}

func TestFasterLinksCarryMore(t *testing.T) {
	for _, engine := range []Engine{MinHop, UpDown, FatTree} {
		b := newBuilder(4, 0)
		for range 20 {
			b.host(0)
			b.host(1)
		}
		b.join(0, 2, 100)
		b.join(1, 2, 100)
		b.join(0, 3, 100)
		b.join(1, 3, 25) // leaf 0 cannot see this from its own ports
		for _, l := range Check(Route(b.done(0), Options{Engine: engine})).Links {
			if slow := strings.HasPrefix(l.From, "s3") || strings.HasPrefix(l.To, "s3"); slow && l.Routes != 80 || !slow && l.Routes != 320 {
				t.Errorf("%s: %+v", engine, l)
			}
		}
	}
}

func TestLMCPathsTakeDifferentSpines(t *testing.T) {
	g := withLIDs(treeGraph(t, topology.LeafSpine{Leaves: 4, Spines: 4, HostsPerLeaf: 5, Hosts: 18, Cables: 2}), 2)
	o := newOracle(Route(g, Options{}))
	for _, e := range g.Ends {
		spines := make(map[int]bool)
		for k := range wire.LID(4) {
			path, _ := o.path((e.At.Switch+1)%4, e.LID+k, e.At)
			spines[path[1].Switch] = true
		}
		if len(spines) != 4 {
			t.Errorf("the 4 LIDs of %s cross %d spines", e.Name, len(spines))
		}
	}
}

func TestOnlyRoutesOnALostCableMove(t *testing.T) {
	g := treeGraph(t, topology.FatTree{Ports: 6})
	before := Route(g, Options{})
	for lost := 0; lost < len(g.Cables); lost += 7 {
		after := Route(without(g, lost), Options{Previous: before})
		if lost%21 == 0 {
			requireSound(t, after)
		}
		now := newOracle(after)
		newOracle(before).eachPath(func(from int, lid wire.LID, at Port, path []Port, _ bool) {
			if slices.Contains(path, g.Cables[lost].A) || slices.Contains(path, g.Cables[lost].B) || !betweenEnds(g, from, at) {
				return
			}
			if moved, _ := now.path(from, lid, at); !slices.Equal(moved, path) {
				t.Fatalf("without cable %d, %v became %v", lost, path, moved)
			}
		})
		if replaced := Route(g, Options{Previous: after}); !reflect.DeepEqual(replaced.Ports, before.Ports) {
			t.Errorf("routes did not return to cable %d", lost)
		}
	}
}

// A fabric this large is rerouted in a hurry.
func TestLargeRerouteStaysEven(t *testing.T) {
	g := treeGraph(t, topology.FatTree{Ports: 32})
	before := Route(g, Options{})
	// The 16 hosts of a leaf that lost one of 16 uplinks share 15.
	cut := without(g, 100)
	first := Route(cut, Options{Previous: before, Hurry: true})
	second := Route(cut, Options{Previous: first, Hurry: true})
	if !first.Hurried() || !Check(first).OK() || second.Hurried() {
		t.Error("want sound routes in a hurry, and then balanced ones")
	}
	if r, least := Check(second), 16*(8192-16)/15; !r.OK() || r.Busiest() > least*105/100 {
		t.Errorf("the busiest link has %d routes; the least is %d; %q", r.Busiest(), least, r.Faults)
	}
}

// The routes of a lost cable do not all land on one other.
func TestRoutesOfLostCablesAreSpread(t *testing.T) {
	const half, hosts = 8, 1024
	g := treeGraph(t, topology.FatTree{Ports: 2 * half})
	tables, leaf := Route(g, Options{}), g.Ends[0].At.Switch
	for left := half - 1; left >= half-2; left-- {
		g = without(g, slices.IndexFunc(g.Cables, func(c Cable) bool { return c.A.Switch == leaf || c.B.Switch == leaf }))
		tables = Route(g, Options{Previous: tables})
		if r, least := Check(tables), half*(hosts-half)/left; !r.OK() || r.Busiest() > least*105/100 {
			t.Errorf("with %d uplinks the busiest link has %d routes, and the least is %d; faults %q", left, r.Busiest(), least, r.Faults)
		}
	}
}

func TestNoRouteCrossesADrainedSwitch(t *testing.T) {
	for _, whole := range []*Graph{treeGraph(t, topology.FatTree{Ports: 4}), gridGraph(true, 4, 3)} {
		for _, engine := range computed {
			before := Route(whole, Options{Engine: engine, Lanes: 8})
			for drained := range whole.Switches {
				g := without(whole)
				g.Switches[drained].Drained = true
				tables := Route(g, Options{Engine: engine, Lanes: 8, Previous: before})
				newOracle(tables).eachPath(func(from int, _ wire.LID, _ Port, path []Port, arrived bool) {
					if !arrived || from != drained && slices.ContainsFunc(path, func(p Port) bool { return p.Switch == drained }) {
						t.Fatalf("%s: %v, with switch %d drained", tables.Why, path, drained)
					}
				})
			}
		}
	}
}

func TestOrderOfDiscoveryDoesNotMatter(t *testing.T) {
	g := randomGraph(seeded(1), 20)
	last := len(g.Switches) - 1
	flip := func(p Port) Port { return Port{last - p.Switch, p.Number} }
	flipped := &Graph{Switches: slices.Clone(g.Switches)}
	slices.Reverse(flipped.Switches)
	for _, e := range slices.Backward(g.Ends) {
		e.At = flip(e.At)
		flipped.Ends = append(flipped.Ends, e)
	}
	for _, c := range slices.Backward(g.Cables) {
		flipped.Cables = append(flipped.Cables, Cable{flip(c.B), flip(c.A), c.Gbps})
	}
	for _, engine := range computed {
		rows := slices.Clone(Route(flipped, Options{Engine: engine, Lanes: 8}).Ports)
		if slices.Reverse(rows); !reflect.DeepEqual(rows, Route(g, Options{Engine: engine, Lanes: 8}).Ports) {
			t.Errorf("%s depends on the order", engine)
		}
	}
}

func TestSpanningTreeAddsNoLoop(t *testing.T) {
	graphs := []*Graph{gridGraph(true, 7), gridGraph(true, 6, 5), gridGraph(true, 3, 3, 5), gridGraph(false, 3, 4, 2), treeGraph(t, topology.FatTree{Ports: 6})}
	for seed := range 20 {
		graphs = append(graphs, randomGraph(seeded(seed), 15))
	}
	for i, g := range graphs {
		for _, engine := range []Engine{Auto, MinHop, UpDown, Layered, DimensionOrder} {
			tables := Route(g, Options{Engine: engine, Lanes: 8})
			o := newOracle(tables)
			var tree []Port
			for s, port := range tables.SpanningTree() {
				if port != 0 {
					tree = append(tree, Port{s, port}, o.peer[Port{s, port}])
				}
			}
			r := Check(tables, tree)
			if len(tree) != 2*(len(g.Switches)-1) || r.OK() == strings.Contains(tables.Why, "together with multicast") {
				t.Errorf("graph %d, %s: a tree of %d ports: %s", i, tables.Why, len(tree), r.CreditLoop)
			}
			byLane := *r
			if byLane.CheckLanes(tables, tables.Levels(g), func(_ Port, _ uint8, sl wire.SL) wire.VL { return wire.VL(sl) }, tree); byLane.OK() != r.OK() {
				t.Errorf("graph %d, %s: the two checks differ: %q and %q", i, tables.Why, r.CreditLoop, byLane.CreditLoop)
			}
		}
	}
}

func TestCheckFollowsTheLaneTables(t *testing.T) {
	g := gridGraph(true, 7)
	tables := Route(g, Options{Engine: Layered, Lanes: 8})
	for name, c := range map[string]struct {
		lane func(out Port, sl wire.SL) wire.VL
		loop string
	}{
		"each SL on its lane":       {func(_ Port, sl wire.SL) wire.VL { return wire.VL(sl) }, ""},
		"all on one":                {func(Port, wire.SL) wire.VL { return 3 }, " on VL 3"},
		"each switch on its own":    {func(out Port, _ wire.SL) wire.VL { return wire.VL(out.Switch % 2) }, " on VL 0 and VL 1"},
		"switches swap their lanes": {func(out Port, sl wire.SL) wire.VL { return wire.VL(out.Switch%2) ^ wire.VL(sl) }, ""},
	} {
		var r Report
		r.CheckLanes(tables, tables.Levels(g), func(out Port, _ uint8, sl wire.SL) wire.VL { return c.lane(out, sl) })
		if r.OK() != (c.loop == "") || !strings.HasSuffix(r.CreditLoop, c.loop) {
			t.Errorf("%s: got %q", name, r.CreditLoop)
		}
	}
}

func BenchmarkRoute43904(b *testing.B) {
	g := treeGraph(b, topology.FatTree{Ports: 56})
	for b.Loop() {
		Route(g, Options{})
	}
}

func BenchmarkReroute11664(b *testing.B) {
	g := treeGraph(b, topology.FatTree{Ports: 36})
	before, cut := Route(g, Options{}), without(g, 100)
	for b.Loop() {
		Route(cut, Options{Previous: before, Hurry: true})
	}
}

func BenchmarkRouteSelene(b *testing.B) {
	f, err := topology.Load(filepath.Join(os.Getenv("SOFTIB_TESTDATA"), "topologies", "selene-compute-2021.topo"))
	if err != nil {
		b.Skip(err)
	}
	g := FromTopology(f, f.Subnets()[0])
	for b.Loop() {
		Route(g, Options{})
	}
}
