package routing

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

func leafSpine(t *testing.T) *Graph {
	f, err := topology.LeafSpine{Leaves: 4, Spines: 4, HostsPerLeaf: 4}.Build()
	if err != nil {
		t.Fatal(err)
	}
	return FromTopology(f, f.Subnets()[0])
}

// pathOf follows the tables from one end to another, and returns the ports that it leaves by, or nil.
func pathOf(t *Tables, from, to End) (ports []Port) {
	g := t.Graph()
	for s := from.At.Switch; len(ports) <= len(g.Switches); {
		at := Port{s, t.Ports[s][to.LID]}
		if ports = append(ports, at); at == to.At {
			return ports
		}
		i := slices.IndexFunc(g.Cables, func(c Cable) bool { return c.A == at || c.B == at })
		if i < 0 {
			break
		}
		s = g.Cables[i].A.Switch + g.Cables[i].B.Switch - s
	}
	return nil
}

func sparseGraph(rng *rand.Rand) *Graph {
	g, used := new(Graph), map[int]uint8{}
	port := func(s int) Port { used[s]++; return Port{s, used[s]} }
	size := 2 + rng.IntN(10)
	for s := range size {
		g.Switches = append(g.Switches, Switch{GUID: wire.GUID(s + 1), Name: string(rune('a' + s)), LID: wire.LID(s + 1)})
		if s > 0 {
			g.Cables = append(g.Cables, Cable{port(s), port(rng.IntN(s)), 8})
		}
		for range rng.IntN(3) {
			g.Ends = append(g.Ends, End{GUID: wire.GUID(100 + len(g.Ends)), LID: wire.LID(100 + len(g.Ends)), At: port(s), Gbps: 8})
		}
	}
	for range rng.IntN(size) {
		g.Cables = append(g.Cables, Cable{port(rng.IntN(size)), port(rng.IntN(size)), 8})
	}
	return g
}

func TestCompareAgreesWithFollowingEachRoute(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		g := sparseGraph(rng)
		cut := *g
		cut.Cables = slices.Delete(slices.Clone(g.Cables), 0, 1)
		before, after := Route(g, Options{}), Route(&cut, Options{Engine: UpDown})
		var want [3]int64
		for _, from := range g.Ends {
			for _, to := range g.Ends {
				old, now := pathOf(before, from, to), pathOf(after, from, to)
				for i, counts := range []bool{old != nil, now != nil, old != nil && now != nil && !slices.Equal(old, now)} {
					if counts && from != to {
						want[i]++
					}
				}
			}
		}
		if e := Compare(before, after); [3]int64{e.Before.Routes, e.After.Routes, e.Moved} != want || e.Before.Busiest != Check(before).Busiest() {
			t.Fatalf("seed %d: %+v, want routes before, routes after and moved of %v", seed, e, want)
		}
	}
}

func TestHostsCutOffAgreeWithTryingEachFailure(t *testing.T) {
	for seed := range uint64(200) {
		g := sparseGraph(rand.New(rand.NewPCG(seed, 2)))
		ranked := RankFailures(Route(g, Options{}), Options{})
		for _, f := range slices.Concat(ranked.Switches, ranked.Cables) {
			broken := *g
			broken.Cables = slices.Clone(g.Cables)
			f.without(&broken)
			n, largest := newNetwork(&broken), int32(0)
			for u := range int32(n.size()) {
				var hosts int32
				for v, hops := range n.distances(u) {
					if hops != none && n.info(u).Name != f.Name {
						hosts += n.hosts[v]
					}
				}
				largest = max(largest, hosts)
			}
			if want := len(g.Ends) - int(largest); f.CutOff != want {
				t.Fatalf("seed %d: %s cuts off %d, want %d", seed, f.Name, f.CutOff, want)
			}
		}
	}
}

func TestFailuresOfALeafSpineFabric(t *testing.T) {
	ranked := RankFailures(Route(leafSpine(t), Options{}), Options{})
	leaf, spine, cable := ranked.Switches[0], ranked.Switches[4], ranked.Cables[0]
	if leaf.CutOff != 4 || ranked.Now.AllToAllGbps != 32 || ranked.Now.CableGbps != 16*32 {
		t.Errorf("with %+v, the worst failure is %+v", ranked.Now, leaf)
	}
	// A leaf has 48 routes up, and three cables left. Each host has 15 destinations.
	for _, f := range []Failure{spine, cable} {
		if f.CutOff != 0 || f.After.Busiest < 16 || f.After.AllToAllGbps != 32*15/float64(f.After.Busiest) {
			t.Errorf("%s leaves %+v", f.Name, f.After)
		}
	}
}
