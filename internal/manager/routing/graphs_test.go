package routing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

func treeGraph(t testing.TB, generator interface {
	Build() (*topology.Fabric, error)
},
) *Graph {
	t.Helper()
	f, err := generator.Build()
	if err != nil {
		t.Fatal(err)
	}
	return FromTopology(f, f.Subnets()[0])
}

// A builder makes graphs by hand, with scrambled GUIDs.
type builder struct {
	Graph
	ports []uint8
}

func newBuilder(switches, hostsEach int) *builder {
	b := &builder{ports: make([]uint8, switches)}
	for i := range switches {
		b.Switches = append(b.Switches, Switch{GUID: wire.GUID(uint32(i+1) * 2654435761), Name: fmt.Sprint("s", i)})
		for range hostsEach {
			b.host(i)
		}
	}
	return b
}

func (b *builder) port(s int) Port { b.ports[s]++; return Port{s, b.ports[s]} }

func (b *builder) host(s int) {
	b.Ends = append(b.Ends, End{GUID: wire.GUID(1<<40 + 2*len(b.Ends)), Name: fmt.Sprint("h", len(b.Ends)), At: b.port(s)})
}

func (b *builder) join(x, y int, gbps float64) {
	b.Cables = append(b.Cables, Cable{b.port(x), b.port(y), gbps})
}

func (b *builder) done(lmc uint8) *Graph { return withLIDs(&b.Graph, lmc) }

func withLIDs(g *Graph, lmc uint8) *Graph {
	for i := range g.Ends {
		g.Ends[i].LID, g.Ends[i].LMC = wire.LID(i+1)<<lmc, lmc
	}
	for i := range g.Switches {
		g.Switches[i].LID = wire.LID(len(g.Ends)+1)<<lmc + wire.LID(i)
	}
	return g
}

func gridGraph(wrap bool, sizes ...int) *Graph {
	total := 1
	for _, size := range sizes {
		total *= size
	}
	b, stride := newBuilder(total, 2), 1
	for _, size := range sizes {
		for u := range total {
			if x := u / stride % size; x < size-1 {
				b.join(u, u+stride, 32)
			} else if wrap && size > 2 {
				b.join(u, u-x*stride, 32)
			}
		}
		stride *= size
	}
	return b.done(0)
}

// randomGraph is connected, with mixed rates, parallel cables and uneven hosts.
func randomGraph(rng *rand.Rand, switches int) *Graph {
	b := newBuilder(switches, 0)
	for u := range switches {
		for range rng.IntN(4) {
			b.host(u)
		}
		for cable := 0; u > 0 && (cable == 0 || rng.IntN(2) == 0); cable++ {
			b.join(u, rng.IntN(u), float64(int(8)<<rng.IntN(3)))
		}
	}
	return b.done(uint8(rng.IntN(2)))
}

func without(g *Graph, cables ...int) *Graph {
	cut := &Graph{Switches: slices.Clone(g.Switches), Ends: g.Ends}
	for i, c := range g.Cables {
		if !slices.Contains(cables, i) {
			cut.Cables = append(cut.Cables, c)
		}
	}
	return cut
}

// An oracle walks tables one hop at a time. It shares no code with the engines or Check.
type oracle struct {
	*Tables
	peer map[Port]Port
}

func newOracle(t *Tables) oracle {
	o := oracle{t, make(map[Port]Port)}
	for _, c := range t.Graph().Cables {
		o.peer[c.A], o.peer[c.B] = c.B, c.A
	}
	return o
}

// path returns the cables that a packet takes, and whether it arrives at a port.
func (o oracle) path(from int, lid wire.LID, at Port) (path []Port, arrived bool) {
	for range o.Ports {
		out := Port{from, o.Ports[from][lid]}
		next, cabled := o.peer[out]
		if !cabled {
			return path, out == at
		}
		path, from = append(path, out), next.Switch
	}
	return path, false
}

// eachPath visits the path from each switch to each LID.
func (o oracle) eachPath(visit func(from int, lid wire.LID, at Port, path []Port, arrived bool)) {
	g := o.Graph()
	ends := slices.Clone(g.Ends)
	for i, s := range g.Switches {
		ends = append(ends, End{LID: s.LID, At: Port{Switch: i}})
	}
	for _, e := range ends {
		for lid := e.LID; lid < e.LID+1<<e.LMC; lid++ {
			for from := range g.Switches {
				path, arrived := o.path(from, lid, e.At)
				visit(from, lid, e.At, path, arrived)
			}
		}
	}
}

// hops returns the distance between each two switches, or a large number.
func (o oracle) hops() [][]int {
	size := len(o.Ports)
	dist := make([][]int, size)
	for i := range dist {
		dist[i] = slices.Repeat([]int{size}, size)
		dist[i][i] = 0
	}
	for a, b := range o.peer {
		dist[a.Switch][b.Switch] = min(1, dist[a.Switch][b.Switch])
	}
	for k := range dist {
		for i := range dist {
			for j := range dist {
				dist[i][j] = min(dist[i][j], dist[i][k]+dist[k][j])
			}
		}
	}
	return dist
}

// deadlocks reports whether the paths that count wait for each other in a cycle. It strips
// the channels that wait for nothing until none is left.
func (o oracle) deadlocks(counts func(from int, at Port) bool) bool {
	type lane struct {
		Port
		sl wire.SL
	}
	waits := make(map[[2]lane]bool)
	o.eachPath(func(from int, _ wire.LID, at Port, path []Port, arrived bool) {
		for i := 1; i < len(path) && arrived && counts(from, at); i++ {
			sl := o.SL(from, at.Switch)
			waits[[2]lane{{path[i-1], sl}, {path[i], sl}}] = true
		}
	})
	for before := -1; before != len(waits); {
		before = len(waits)
		waiting := make(map[lane]bool)
		for w := range waits {
			waiting[w[0]] = true
		}
		for w := range waits {
			if !waiting[w[1]] {
				delete(waits, w)
			}
		}
	}
	return len(waits) > 0
}

// requireSound fails unless all that is cabled together is routed, with no credit loop.
func requireSound(t *testing.T, tables *Tables) {
	t.Helper()
	o := newOracle(tables)
	dist := o.hops()
	o.eachPath(func(from int, lid wire.LID, at Port, _ []Port, arrived bool) {
		if joined := dist[from][at.Switch] < len(dist); arrived != joined {
			t.Fatalf("%s: switch %d to LID %d: arrived %v, joined %v", tables.Why, from, lid, arrived, joined)
		}
		if sl := tables.SL(from, at.Switch); sl != tables.SL(at.Switch, from) || int(sl) >= tables.Lanes {
			t.Fatalf("%s: SL %d from switch %d to %d", tables.Why, sl, from, at.Switch)
		}
	})
	if o.deadlocks(func(from int, at Port) bool { return tables.Engine != MinHop || betweenEnds(tables.Graph(), from, at) }) {
		t.Fatalf("%s: a credit loop", tables.Why)
	}
}

func betweenEnds(g *Graph, from int, at Port) bool {
	return at.Number != 0 && slices.ContainsFunc(g.Ends, func(e End) bool { return e.At.Switch == from })
}

// requireShortest fails if a path between ends is longer than it need be.
func requireShortest(t *testing.T, tables *Tables) {
	t.Helper()
	o := newOracle(tables)
	dist := o.hops()
	o.eachPath(func(from int, lid wire.LID, at Port, path []Port, _ bool) {
		if len(path) != dist[from][at.Switch] && betweenEnds(tables.Graph(), from, at) {
			t.Fatalf("%s: switch %d to LID %d takes %v, not %d hops", tables.Why, from, lid, path, dist[from][at.Switch])
		}
	})
}
