package design

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/config/generate"
	"github.com/softib/softib/topology"
)

// Rail lays out a rail-optimised fabric. Its worst case is that of a Clos fabric.
func Rail(g topology.Rail, site Site) (*Layout, error) {
	g.Rate = site.Rate
	d, err := site.layOut(g.Build, func(int) int { return 0 })
	if err != nil {
		return nil, err
	}
	firstLeaf, down, up := d.Adapters, 0.0, 0.0
	for _, l := range d.Fabric().Links { // each is listed from its lower end
		if l.B.Node == firstLeaf {
			down++
		} else if l.A.Node == firstLeaf {
			up++
		}
	}
	d.WorstCase = d.Rate.Gbps() * min(up/down, 1)
	d.Bisection = d.WorstCase * float64(g.Hosts/2*g.Rails)
	d.title = fmt.Sprintf("%d nodes on %d rails, %v, on %d-port switches", d.Nodes, g.Rails, d.Rate, d.Ports)
	return d, nil
}

// Torus lays out a torus or a mesh. Rings are folded, so that the cables that close them are as
// short as the others. Its worst case is that all traffic crosses the narrowest middle.
func Torus(g topology.Torus, site Site) (*Layout, error) {
	g.Rate = site.Rate
	d, err := site.layOut(g.Build, func(s int) (order int) {
		for i, c := range slices.Backward(coordinates(g.Size, s)) {
			if !g.Open {
				c = min(2*c, 2*(g.Size[i]-c)-1)
			}
			order = order*g.Size[i] + c
		}
		return order
	})
	if err != nil {
		return nil, err
	}
	narrowest := math.MaxInt
	for _, size := range g.Size {
		cut := d.Switches / size * cmp.Or(g.Cables, 1)
		if !g.Open && size > 2 {
			cut *= 2
		}
		narrowest = min(narrowest, cut)
	}
	d.Bisection = d.Rate.Gbps() * float64(min(narrowest, d.Nodes/2))
	d.WorstCase = d.Bisection / float64(d.Nodes/2)
	d.title = fmt.Sprintf("%d nodes on a %s %s, %v", d.Nodes, strings.ReplaceAll(strings.Trim(fmt.Sprint(g.Size), "[]"), " ", " × "),
		map[bool]string{false: "torus", true: "mesh"}[g.Open], d.Rate)
	// Cables run from each switch to its next, so only those that close a ring run back.
	d.draw = mesh(func(s int) point { return torusPoint(g.Size, s) }, func(a, b int) bool { return b < a }, "closes a ring")
	return d, nil
}

func coordinates(size []int, s int) []int {
	c := make([]int, len(size))
	for i, n := range size {
		c[i], s = s%n, s/n
	}
	return c
}

// Dragonfly lays out a dragonfly, group after group. Its worst case is that each group sends to
// one other, by the cables between the two.
func Dragonfly(g topology.Dragonfly, site Site) (*Layout, error) {
	g.Rate = site.Rate
	d, err := site.layOut(g.Build, func(int) int { return 0 })
	if err != nil {
		return nil, err
	}
	size := g.SwitchesPerGroup
	groups := d.Switches / size
	perPair := (d.SwitchCables - d.Switches*(size-1)/2) / (groups * (groups - 1) / 2)
	d.Bisection = d.Rate.Gbps() * float64(min(groups/2*generate.CeilDiv(groups, 2)*perPair, d.Nodes/2))
	d.WorstCase = d.Rate.Gbps() * min(float64(perPair)/float64(d.Nodes/groups), 1)
	d.title = fmt.Sprintf("%d nodes on a dragonfly of %d groups, %v", d.Nodes, groups, d.Rate)
	d.draw = mesh(func(s int) point { return dragonflyPoint(groups, size, s) }, func(a, b int) bool { return a/size != b/size }, "between groups")
	return d, nil
}

// layOut gives a box to each host and switch of a generator's fabric, which lists adapters first.
// Order places the switches that have hosts, by their numbers.
func (s Site) layOut(build func() (*topology.Fabric, error), order func(int) int) (*Layout, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	f, err := build()
	if err != nil {
		return nil, err
	}
	p, tiers, first := &room{Site: s, fabric: f}, f.Tiers(), f.Count(topology.Adapter)
	for i, n := range f.Nodes {
		switch {
		case i >= first:
			p.addBox(n.Name, role(tiers[i]), 1).order = order(i - first)
		case i == 0 || n.Host != f.Nodes[i-1].Host:
			p.addBox(n.Host, host, s.NodeUnits)
		}
		p.boxOf = append(p.boxOf, p.boxes[len(p.boxes)-1])
	}
	d, err := p.layOut()
	d.Hops = p.longestPath(first)
	return &d, err
}

// longestPath returns the most switches on a shortest path between hosts. These shapes repeat, so
// it looks only from as many switches as a dragonfly's group can have.
func (p *room) longestPath(first int) (most int) {
	next := make([][]int, len(p.boxOf)-first)
	for _, l := range p.fabric.Links {
		if a, b := l.A.Node-first, l.B.Node-first; a >= 0 {
			next[a], next[b] = append(next[a], b), append(next[b], a)
		}
	}
	hasHosts := func(s int) bool { return p.boxOf[first+s].role == leaf }
	hops, queue := make([]int, len(next)), make([]int, 0, len(next))
	for start := 0; start < min(len(next), topology.MaxPorts) && hasHosts(start); start++ {
		clear(hops)
		hops[start], queue = 1, append(queue[:0], start)
		for i := 0; i < len(queue); i++ {
			if hasHosts(queue[i]) {
				most = max(most, hops[queue[i]])
			}
			for _, s := range next[queue[i]] {
				if hops[s] == 0 {
					hops[s], queue = hops[queue[i]]+1, append(queue, s)
				}
			}
		}
	}
	return most
}
