package routing

import (
	"cmp"
	"slices"
)

// An ordering ranks switches for up/down routing. Each switch but the first of its island
// follows one of its neighbours, so every pair has a legal path.
type ordering struct {
	net    *network
	rank   []int32
	placed int32
	// waiting holds the neighbours of placed switches, in queues of rising priority.
	waiting  [][]int32
	priority []int32
	queued   []bool
}

// newOrdering prefers switches of a higher level, and leaves drained ones for last.
func newOrdering(n *network, level []int32) *ordering {
	o := &ordering{net: n, rank: filled[int32](n.size(), none), priority: make([]int32, n.size()), queued: make([]bool, n.size())}
	top := int32(0)
	for u := range o.priority {
		if !n.drained[u] {
			o.priority[u] = level[u] + 1
		}
		top = max(top, o.priority[u])
	}
	o.waiting = make([][]int32, top+1)
	return o
}

func (o *ordering) place(u int32) {
	if o.rank[u] != none {
		return
	}
	o.rank[u] = o.placed
	o.placed++
	for _, c := range o.net.out(u) {
		if !o.queued[c.to] {
			o.queued[c.to] = true
			o.waiting[o.priority[c.to]] = append(o.waiting[o.priority[c.to]], c.to)
		}
	}
}

// placeConnected places all that the placed switches are joined to.
func (o *ordering) placeConnected() {
	for p := len(o.waiting) - 1; p >= 0; p-- {
		if queue := o.waiting[p]; len(queue) > 0 {
			o.waiting[p] = queue[1:]
			o.place(queue[0])
			p = len(o.waiting)
		}
	}
}

// treeOrder ranks a fat tree. Ranking by level alone would leave two top switches with no
// legal path, and so also the hosts on them. Instead one leaf, the pivot, comes first,
// and its ancestors follow from the bottom up. The shortest paths between leaves all stay
// legal, and the rest turn round among those ancestors.
func (n *network) treeOrder(sh *shape) []int32 {
	reach := make([]int, n.size())
	for u := range int32(n.size()) {
		if sh.level[u] == 0 && !n.drained[u] {
			reach[u] = len(n.ancestors(u, sh.level))
		}
	}
	pivots := sequence(n.size())
	slices.SortStableFunc(pivots, func(a, b int32) int {
		return cmp.Or(cmp.Compare(reach[b], reach[a]), compareBool(n.drained[a], n.drained[b]))
	})
	o := newOrdering(n, sh.level)
	for _, pivot := range pivots {
		if o.rank[pivot] == none {
			for _, u := range n.ancestors(pivot, sh.level) {
				o.place(u)
			}
			o.placeConnected()
		}
	}
	return o.rank
}

// ancestors returns a switch and the undrained ones above it, lowest first.
func (n *network) ancestors(u int32, level []int32) []int32 {
	found, seen, top := []int32{u}, make([]bool, n.size()), slices.Max(level)
	for i := 0; i < len(found); i++ {
		if level[found[i]] == top {
			continue // most ancestors are top switches, and none of their cables leads up
		}
		for _, c := range n.out(found[i]) {
			if level[c.to] > level[c.from] && !seen[c.to] && !n.drained[c.to] {
				seen[c.to] = true
				found = append(found, c.to)
			}
		}
	}
	return found
}

// centralOrder ranks any graph breadth first, from a switch near its middle.
func (n *network) centralOrder() []int32 {
	const probes = 4
	far := make([]int32, n.size()) // the greatest distance to a probe
	for i, probe := 0, int32(0); i < probes && n.size() > 0; i++ {
		dist := n.distances(probe)
		for u, d := range dist {
			far[u] = max(far[u], d)
		}
		probe = int32(slices.Index(far, slices.Max(far)))
	}
	roots := sequence(n.size())
	slices.SortStableFunc(roots, func(a, b int32) int {
		return cmp.Or(compareBool(n.drained[a], n.drained[b]), cmp.Compare(far[a], far[b]), cmp.Compare(len(n.out(b)), len(n.out(a))))
	})
	o := newOrdering(n, make([]int32, n.size()))
	for _, root := range roots {
		o.place(root)
		o.placeConnected()
	}
	return o.rank
}

// compareBool puts false first.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
