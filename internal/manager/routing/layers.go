package routing

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// maxLayered is the most switches that the layered engine takes: its work grows faster
// than their square.
const maxLayered = 1024

// layered gives each pair of switches one shortest path each way, and puts the two on the
// first lane where they close no cycle. Balanced paths are tried first. Paths that favour
// the same neighbours everywhere need fewer lanes, and come next.
func (r *router) layered() (*Tables, error) {
	n := r.net
	if n.size() > maxLayered {
		return nil, fmt.Errorf("it takes at most %d switches, not %d", maxLayered, n.size())
	}
	lanes, tree := max(r.Lanes, 1), n.treeOf(n.centralOrder())
	for _, balanced := range []bool{true, false} {
		via := r.trees(balanced)
		levels, used := r.assignLanes(via, tree, lanes)
		if used > lanes {
			continue
		}
		t := blankTables(n)
		t.tree = tree
		if t.Lanes = used; used > 1 {
			t.levels = levels
		}
		t.Why = fmt.Sprintf("; it uses %d of %d lanes", used, lanes)
		r.follow(t, func(u, d int32) int32 {
			if c := via[d][u]; c != none {
				return n.chans[c].to
			}
			return none
		})
		return t, nil
	}
	return nil, fmt.Errorf("the shortest paths need more lanes than %d", lanes)
}

// trees returns, for each destination, the channel by which each switch leaves for it. Of
// parallel cables, the first stands for all.
func (r *router) trees(balanced bool) [][]int32 {
	n := r.net
	via, s := make([][]int32, n.size()), newSearch(n, nil)
	load, cost, flow := make([]float64, len(n.chans)), make([]float64, n.size()), make([]int32, n.size())
	for dests := range slices.Chunk(sequence(n.size()), batchSize) {
		s.run(dests)
		for i, d := range dests {
			order := s.reached(i)
			via[d], cost[d] = filled[int32](n.size(), none), 0
			for _, u := range order[1:] {
				via[d][u], cost[u] = r.cheapest(s, i, u, d, func(c int32) float64 { return load[c] + cost[n.chans[c].to] })
			}
			if !balanced {
				continue
			}
			copy(flow, n.hosts)
			for _, u := range slices.Backward(order[1:]) {
				c := via[d][u]
				flow[n.chans[c].to] += flow[u]
				load[c] += float64(flow[u]) * float64(n.hosts[d]) / n.bundleRate(c)
			}
		}
	}
	return via
}

// cheapest picks u's channel to d, which is number i of the batch. The neighbour that the
// previous tables used wins if it is still on a shortest path; else the lowest cost, and
// then the fastest cables.
func (r *router) cheapest(s *search, i int, u, d int32, costOf func(c int32) float64) (best int32, cost float64) {
	n, was := r.net, int32(none)
	if targets := n.targets[d]; r.kept != nil && len(targets) > 0 && int(targets[0].lid) < len(r.kept[u]) {
		was = n.at(u, r.kept[u][targets[0].lid])
	}
	best = none
	for c := n.first[u]; c < n.first[u+1]; c++ {
		if s.allowed[c]>>i&1 == 0 || n.bundle(c) != c {
			continue
		}
		other := costOf(c)
		if was != none && n.bundle(was) == c {
			return c, other
		}
		if best == none || other < cost || other == cost && n.bundleRate(c) > n.bundleRate(best) {
			best, cost = c, other
		}
	}
	return best, cost
}

// bundle returns the first of the channels that are parallel to c.
func (n *network) bundle(c int32) int32 {
	for c > n.first[n.chans[c].from] && n.chans[c-1].to == n.chans[c].to {
		c--
	}
	return c
}

// bundleRate returns the rate of c and the parallel channels after it.
func (n *network) bundleRate(c int32) (gbps float64) {
	for i := c; i < n.first[n.chans[c].from+1] && n.chans[i].to == n.chans[c].to; i++ {
		gbps += float64(n.chans[i].gbps)
	}
	return gbps
}

// assignLanes returns the SL of each pair of switches and the number of lanes used, which
// is above the limit if it gave up. A pair keeps its previous lane if it can. The
// multicast tree has lane 0 before any pair.
func (r *router) assignLanes(via [][]int32, tree []int32, limit int) (levels []wire.SL, used int) {
	n := r.net
	levels = make([]wire.SL, n.size()*n.size())
	layers := make([]*layer, limit)
	for i := range layers {
		layers[i] = newLayer(len(n.chans))
	}
	channels := n.treeChannels(tree)
	for i, c := range channels {
		channels[i] = n.bundle(c)
	}
	layers[0].add(n.treeTurns(channels))
	before := r.previousLevels()
	var turns []turn
	for a := range int32(n.size()) {
		for b := range a {
			turns = n.appendTurns(n.appendTurns(turns[:0], via[a], b), via[b], a)
			lane := int(before(a, b))
			if lane >= limit || !layers[lane].add(turns) {
				if lane = slices.IndexFunc(layers, func(l *layer) bool { return l.add(turns) }); lane < 0 {
					return nil, limit + 1
				}
			}
			used = max(used, lane)
			levels[int(a)*n.size()+int(b)], levels[int(b)*n.size()+int(a)] = wire.SL(lane), wire.SL(lane)
		}
	}
	return levels, used + 1
}

func (r *router) previousLevels() func(a, b int32) wire.SL {
	if r.kept == nil {
		return func(_, _ int32) wire.SL { return 0 }
	}
	known := r.Previous.net.byGUID()
	return func(a, b int32) wire.SL {
		return r.Previous.level(known[r.net.info(a).GUID], known[r.net.info(b).GUID])
	}
}

func (n *network) appendTurns(turns []turn, via []int32, from int32) []turn {
	for c := via[from]; c != none; {
		next := via[n.chans[c].to]
		if next != none {
			turns = append(turns, turn{c, next})
		}
		c = next
	}
	return turns
}
