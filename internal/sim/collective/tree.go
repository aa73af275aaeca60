package collective

import "math/bits"

// A tree joins the hosts of a group. The root's parent is -1.
type tree struct {
	parent   []int
	children [][]int
}

// doubleTree returns two binary trees in which no host has two children in both. So when each
// carries half of the data, no host sends much more than in a ring.
func doubleTree(hosts int) [2]tree {
	// In the first tree, the odd hosts are the leaves. The second makes the even ones so.
	second := func(i int) int { return hosts - 1 - i }
	if hosts%2 == 1 {
		second = func(i int) int { return (i + 1) % hosts }
	}
	return [2]tree{binaryTree(hosts, func(i int) int { return i }), binaryTree(hosts, second)}
}

// binaryTree numbers its nodes from left to right, so that neighbours are near each other in the
// fabric. A node's height is its count of trailing zeros, and node 0 is above all. Node i is hostOf(i).
func binaryTree(hosts int, hostOf func(int) int) tree {
	t := tree{make([]int, hosts), make([][]int, hosts)}
	t.parent[hostOf(0)] = -1
	for i := 1; i < hosts; i++ {
		lowest := i & -i
		above := (i - lowest) | lowest<<1
		if above >= hosts {
			above = i - lowest
		}
		t.parent[hostOf(i)] = hostOf(above)
		t.children[hostOf(above)] = append(t.children[hostOf(above)], hostOf(i))
	}
	return t
}

// A climb carries slices up a tree and down again, one after the other. Several run at once on each tree.
type climb struct {
	*operation
	tree
	channel, size int
	// slices have yet to start.
	slices int

	// For the slice on its way, heard counts each host's inputs, and waiting the hosts without the result.
	heard   []int
	waiting int
}

// trees runs an all-reduce on a double binary tree for each channel. The GPUs of a host are a chain below it.
func (op *operation) trees(size int) {
	channels := op.channelsFor(size)
	half := divideUp(size, 2*channels)
	// A slice goes up and down, and there must be enough in flight to keep each level busy.
	climbs := 2 * slicesInFlight * bits.Len(uint(len(op.hosts)))
	count := divideUp(half, min(max(half/(4*climbs), minSlice), maxSlice))
	trees := doubleTree(len(op.hosts))
	for i := range min(climbs, count) {
		for channel := range channels {
			for _, t := range trees {
				c := &climb{operation: op, tree: t, channel: channel, size: divideUp(half, count), slices: divideUp(count-i, climbs), heard: make([]int, len(op.hosts))}
				op.unfinished++
				c.nextSlice()
			}
		}
	}
}

func (c *climb) nextSlice() {
	if c.slices == 0 {
		c.endPart()
		return
	}
	c.slices--
	c.waiting = len(c.hosts)
	clear(c.heard)
	for i := range c.hosts {
		c.alongChain(i, func() { c.up(i) })
	}
}

func (c *climb) alongChain(i int, then func()) {
	gpus := c.hosts[i].gpus
	c.network.After(c.nvlink.Pass(c.network.Now(), gpus, c.channel*len(gpus)/c.channels, len(gpus)-1, c.size), then)
}

// up is called for each input of a host: its own GPUs' sum, and each child's.
func (c *climb) up(i int) {
	c.heard[i]++
	switch parent := c.parent[i]; {
	case c.heard[i] <= len(c.children[i]):
	case parent < 0:
		c.down(i)
	default:
		c.send(c.hop(i, parent), c.size, func() { c.up(parent) })
	}
}

func (c *climb) down(i int) {
	for _, child := range c.children[i] {
		c.send(c.hop(i, child), c.size, func() { c.down(child) })
	}
	c.alongChain(i, func() {
		if c.waiting--; c.waiting == 0 {
			c.nextSlice()
		}
	})
}

func (c *climb) hop(from, to int) Hop {
	return Hop{c.hosts[from].ports[c.channel], c.hosts[to].ports[c.channel]}
}
