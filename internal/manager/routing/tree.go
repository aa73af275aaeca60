package routing

import "slices"

// SpanningTree returns, for each switch, the port that leads to its parent in a tree for
// multicast, or 0 at a root. Neither the tree nor any part of it adds a credit loop on
// lane 0, unless Why says so or loops were allowed.
func (t *Tables) SpanningTree() []uint8 {
	n, tree := t.net, t.tree
	if tree == nil {
		rank := t.rank
		if rank == nil {
			rank = n.centralOrder()
		}
		tree = n.treeOf(rank)
	}
	parents := make([]uint8, n.size())
	for u, c := range tree {
		if c != none {
			parents[n.outer[u]] = n.chans[c].port
		}
	}
	return parents
}

// treeOf returns the fastest channel from each switch to its neighbour of the lowest rank,
// or none if that is no lower than its own.
func (n *network) treeOf(rank []int32) []int32 {
	tree := filled[int32](n.size(), none)
	for c := range int32(len(n.chans)) {
		this := &n.chans[c]
		best := &tree[this.from]
		if rank[this.to] < rank[this.from] &&
			(*best == none || rank[this.to] < rank[n.chans[*best].to] || this.to == n.chans[*best].to && this.gbps > n.chans[*best].gbps) {
			*best = c
		}
	}
	return tree
}

// treeChannels lists both directions of a tree's cables.
func (n *network) treeChannels(tree []int32) (channels []int32) {
	for _, c := range tree {
		if c != none {
			channels = append(channels, c, n.at(n.chans[c].to, n.chans[c].farPort))
		}
	}
	return channels
}

// channelsAt lists the channels that leave some ports.
func (n *network) channelsAt(ports []Port) (channels []int32) {
	for _, p := range ports {
		if c := n.at(n.inner[p.Switch], p.Number); c != none {
			channels = append(channels, c)
		}
	}
	return channels
}

// treeTurns lists the waits of a multicast tree: a packet that comes in by one of its cables
// waits for all of the others at that switch.
func (n *network) treeTurns(channels []int32) (turns []turn) {
	leaving := make(map[int32][]int32)
	for _, c := range channels {
		leaving[n.chans[c].from] = append(leaving[n.chans[c].from], c)
	}
	for _, c := range channels {
		for _, next := range leaving[n.chans[c].to] {
			if n.chans[next].to != n.chans[c].from {
				turns = append(turns, turn{c, next})
			}
		}
	}
	return turns
}

// findLoopOrTree is for engines that do not rule out credit loops. It returns a loop if the routes
// have one. Otherwise it sets t.tree to a multicast tree that adds none, if it finds such a tree.
func (r *router) findLoopOrTree(t *Tables) *Loop {
	w := t.endWaits()
	if loop := w.loop(); loop != nil {
		return loop
	}
	unicast := w.lanes[0]
	for _, rank := range [][]int32{r.net.treeOrder(r.shape), r.net.centralOrder()} {
		tree := r.net.treeOf(rank)
		w.lanes[0] = slices.Clone(unicast)
		if w.addTree(r.net.treeChannels(tree)); w.loop() == nil {
			t.tree = tree
			break
		}
	}
	return nil
}

// multicastTree returns a tree that leads each switch to the origin, along the last axis first. It
// uses no cable that closes a ring, and a packet that has gone up an axis never turns into
// an earlier one, so it closes no cycle with dimension-order routes.
func (g *grid) multicastTree(n *network) []int32 {
	tree := filled[int32](n.size(), none)
	for c, this := range slices.Backward(n.chans) {
		for _, a := range slices.Backward(g.axes) {
			if a.coordinate[this.from] > 0 {
				if this.to == g.step(this.from, &a, -1) {
					tree[this.from] = int32(c)
				}
				break
			}
		}
	}
	return tree
}
