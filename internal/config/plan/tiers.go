package plan

import (
	"cmp"
	"slices"
)

// Tiers returns each node's level: 0 for adapters and routers, 1 for leaves, 2 for the switches
// above them, and so on. Each switch is placed by most of its cables, so a few wrong ones change
// nothing, and a leaf with no hosts is still a leaf. A switch that reaches no host has tier 1.
func (f *Fabric) Tiers() []int {
	t := newTiering(f)
	for _, s := range f.Subnets() {
		leaves := t.leaves(s.Switches)
		t.fold(t.climb(leaves))
		for _, i := range s.Switches {
			t.tier[i] = max(t.tier[i], 1)
		}
	}
	return t.tier
}

// A tiering holds what is known of each node while tiers are worked out.
type tiering struct {
	nodes      []Node
	hosts      []int   // cables to hosts
	cables     [][]int // the other switch of each cable to one
	neighbours [][]int // the same switches, once each
	tier       []int   // 0 until it is known
	tally      []int   // scratch space of mostShared, all zero between calls
}

func newTiering(f *Fabric) *tiering {
	n := len(f.Nodes)
	t := &tiering{f.Nodes, make([]int, n), make([][]int, n), make([][]int, n), make([]int, n), make([]int, n)}
	for _, l := range f.Links {
		for _, ends := range [...][2]int{{l.A.Node, l.B.Node}, {l.B.Node, l.A.Node}} {
			switch near, far := ends[0], ends[1]; {
			case f.Nodes[near].Kind != Switch || near == far:
			case f.Nodes[far].Host != "":
				t.hosts[near]++
			case f.Nodes[far].Kind == Switch:
				t.cables[near] = append(t.cables[near], far)
			}
		}
	}
	for i, far := range t.cables {
		t.neighbours[i] = slices.Compact(slices.Sorted(slices.Values(far)))
	}
	return t
}

func countFunc(nodes []int, test func(int) bool) (n int) {
	for _, i := range nodes {
		if test(i) {
			n++
		}
	}
	return n
}

func (t *tiering) inTier(tier int) func(int) bool {
	return func(i int) bool { return t.tier[i] == tier }
}

// leaves gives tier 1 to the switches of a subnet that have hosts, but for the spines and cores among them.
func (t *tiering) leaves(switches []int) (leaves []int) {
	hasHosts := func(i int) bool { return t.hosts[i] > 0 }
	withHosts := slices.DeleteFunc(slices.Clone(switches), func(i int) bool { return !hasHosts(i) })
	slices.SortStableFunc(withHosts, func(a, b int) int {
		return cmp.Or(t.hosts[b]-t.hosts[a], countFunc(t.neighbours[a], hasHosts)-countFunc(t.neighbours[b], hasHosts))
	})
	flat := t.isFlat(switches)
	for _, i := range withHosts {
		if flat || !t.joinsLeaves(i) {
			t.tier[i], leaves = 1, append(leaves, i)
		}
	}
	return slices.DeleteFunc(leaves, func(i int) bool {
		if !flat && t.joinsPods(i) {
			t.tier[i] = 0
		}
		return t.tier[i] == 0
	})
}

// isFlat reports whether most cables join switches with similar numbers of hosts, as in a torus or a dragonfly.
func (t *tiering) isFlat(switches []int) bool {
	similar, all := 0, 0
	for _, i := range switches {
		all += len(t.cables[i])
		similar += countFunc(t.cables[i], func(j int) bool {
			return t.hosts[i] > 0 && max(t.hosts[i], t.hosts[j]) <= 2*min(t.hosts[i], t.hosts[j])
		})
	}
	return 2*similar > all
}

// joinsLeaves reports whether a switch with hosts is a spine. It is if it has cables to several leaves, and
// either those are a third of its cables, or the leaves have far more hosts than it has.
func (t *tiering) joinsLeaves(i int) bool {
	isLeaf := t.inTier(1)
	larger := countFunc(t.neighbours[i], func(j int) bool { return isLeaf(j) && t.hosts[j] > 2*t.hosts[i] })
	return larger >= 2 || countFunc(t.neighbours[i], isLeaf) >= 2 && 3*countFunc(t.cables[i], isLeaf) >= len(t.cables[i])
}

// joinsPods reports whether a switch with few hosts is a core. It is if its neighbours have
// well-filled leaves of their own, and none of those leaves is cabled as it is.
func (t *tiering) joinsPods(i int) bool {
	isFilled := func(j int) bool { return t.tier[j] == 1 && t.hosts[j] > 1 && 3*t.hosts[j] > len(t.cables[j]) }
	near := t.neighbours[i]
	if isFilled(i) || len(near) < 2 {
		return false
	}
	overLeaves := countFunc(near, func(j int) bool { return slices.ContainsFunc(t.neighbours[j], isFilled) })
	_, shared := t.mostShared(near, isFilled)
	return 2*overLeaves > len(near) && 2*shared <= len(near)
}

// mostShared returns the eligible switch that has cables to the most of some switches, and to how many.
func (t *tiering) mostShared(switches []int, eligible func(int) bool) (best, shared int) {
	for _, i := range switches {
		for _, j := range t.neighbours[i] {
			if t.tally[j]++; t.tally[j] > shared && eligible(j) {
				best, shared = j, t.tally[j]
			}
		}
	}
	for _, i := range switches {
		for _, j := range t.neighbours[i] {
			t.tally[j] = 0
		}
	}
	return best, shared
}

// climb numbers the switches by their distance from the leaves, and returns them in that order.
func (t *tiering) climb(leaves []int) (order []int) {
	for tier, layer := 2, leaves; len(layer) > 0; tier++ {
		order = append(order, layer...)
		var next []int
		for _, i := range layer {
			for _, j := range t.neighbours[i] {
				if t.tier[j] == 0 {
					t.tier[j], next = tier, append(next, j)
				}
			}
		}
		layer = t.withoutStrays(next, tier)
	}
	return order
}

// withoutStrays takes out of a layer the switches that only a stray cable put there. Such a switch
// has most of its cables to the rest of the layer, so the next layer finds it again.
func (t *tiering) withoutStrays(layer []int, tier int) []int {
	suspect := map[int]bool{}
	for _, i := range layer {
		suspect[i] = countFunc(t.cables[i], t.inTier(tier)) > 2*countFunc(t.cables[i], t.inTier(tier-1))
	}
	return slices.DeleteFunc(layer, func(i int) bool {
		if suspect[i] && 2*countFunc(t.cables[i], func(j int) bool { return t.tier[j] == tier && !suspect[j] }) > len(t.cables[i]) {
			t.tier[i] = 0
		}
		return t.tier[i] == 0
	})
}

// fold moves down the switches that are far from the hosts only because their own are absent. An
// empty leaf is as far as a core, but it is cabled like another leaf. So is the spine of an empty pod
// like another spine, and what lies beyond it is below it.
func (t *tiering) fold(order []int) {
	folded := map[int]int{}
	for _, i := range order {
		tier := t.tier[i]
		if tier < 3 {
			continue
		}
		nearer := slices.DeleteFunc(slices.Clone(t.neighbours[i]), func(j int) bool { return t.tier[j] != tier-1 })
		if moved := slices.DeleteFunc(slices.Clone(nearer), func(j int) bool { return folded[j] == 0 }); 2*len(moved) > len(nearer) {
			folded[i] = max(folded[moved[0]]-1, 1)
			continue
		}
		twin, shared := t.mostShared(nearer, t.inTier(tier-2))
		if t.inOneChassis(i, nearer) && !t.inOneChassis(twin, nearer) {
			continue // it joins the line cards of a director, and the twin is a leaf outside it
		}
		if uplinks := countFunc(t.neighbours[twin], t.inTier(tier-1)); 3*shared > 2*len(nearer) && 2*shared >= uplinks && shared >= min(uplinks, 2) {
			folded[i] = tier - 2
		}
	}
	for i, tier := range folded {
		t.tier[i] = tier
	}
}

// inOneChassis reports whether a switch is in the same chassis as any of some others.
func (t *tiering) inOneChassis(i int, others []int) bool {
	system := t.nodes[i].SystemGUID
	return system != 0 && slices.ContainsFunc(others, func(j int) bool { return t.nodes[j].SystemGUID == system })
}

// Neighbours lists, for each node, the nodes that it has a cable to, once each.
func (f *Fabric) Neighbours() [][]int {
	lists := make([][]int, len(f.Nodes))
	for _, l := range f.Links {
		lists[l.A.Node] = append(lists[l.A.Node], l.B.Node)
		lists[l.B.Node] = append(lists[l.B.Node], l.A.Node)
	}
	for i := range lists {
		slices.Sort(lists[i])
		lists[i] = slices.Compact(lists[i])
	}
	return lists
}
