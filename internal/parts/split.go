package parts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/topology"
)

// MaxParts is the most parts of one fabric. Each keeps a connection to every other.
const MaxParts = 1024

// A cohesion says how much is kept together, beyond the adapters of one host.
type cohesion int

const (
	allLeaves cohesion = iota // a host, and every leaf that it is cabled to
	firstLeaf
	hostsAlone
)

const unplaced = -1

// Split returns the part, counted from 0, of each node. Hosts are shared out evenly, each
// leaf with its own, and other switches go where most of their cables lead. A part that
// is left without hosts gets one switch. The result depends only on the arguments.
func Split(t *topology.Fabric, parts int) ([]int, error) {
	if parts < 1 || parts > MaxParts {
		return nil, fmt.Errorf("a fabric can have 1 to %d parts, not %d", MaxParts, parts)
	}
	s := newSplitter(t, parts)
	var groups []group
	for c := allLeaves; c <= hostsAlone; c++ {
		var spare int
		groups, spare = s.groups(c)
		const tolerance = 2 // rather than give a part twice its share of hosts, separate a host from its other leaves
		lopsided := slices.ContainsFunc(groups, func(g group) bool { return g.hosts*parts >= tolerance*len(s.hosts) })
		if len(groups)+spare >= parts && (c != allLeaves || !lopsided) {
			s.placeGroups(groups)
			s.placeSwitches()
			return s.part, nil
		}
	}
	return nil, fmt.Errorf("the fabric has too few hosts and switches for %d parts", parts)
}

type splitter struct {
	*topology.Fabric
	hosts      []topology.Host
	neighbours [][]int
	part       []int
	// load counts the nodes of each part.
	load []int
}

func newSplitter(t *topology.Fabric, parts int) *splitter {
	s := &splitter{
		Fabric: t, hosts: t.Hosts(), neighbours: make([][]int, len(t.Nodes)),
		part: slices.Repeat([]int{unplaced}, len(t.Nodes)), load: make([]int, parts),
	}
	for _, l := range t.Links {
		s.neighbours[l.A.Node] = append(s.neighbours[l.A.Node], l.B.Node)
		s.neighbours[l.B.Node] = append(s.neighbours[l.B.Node], l.A.Node)
	}
	return s
}

// A group is some hosts, with the nodes that must be in their part.
type group struct {
	nodes []int
	hosts int
	// above is the first switch outside the group that the group is cabled to. The groups of one pod have the same.
	above int
}

// groups returns the groups, neighbours together, and counts the switches that are in none.
func (s *splitter) groups(c cohesion) (groups []group, spare int) {
	root := s.unite(c)
	position := map[int]int{}
	for _, h := range s.hosts {
		r := root(h.Adapters[0])
		if _, seen := position[r]; !seen {
			position[r], groups = len(groups), append(groups, group{above: len(s.Nodes)})
		}
		groups[position[r]].hosts++
	}
	for i := range s.Nodes {
		at, grouped := position[root(i)]
		if !grouped {
			if s.Nodes[i].Kind != topology.Adapter {
				spare++
			}
			continue
		}
		g := &groups[at]
		g.nodes = append(g.nodes, i)
		for _, n := range s.neighbours[i] {
			if root(n) != root(i) {
				g.above = min(g.above, n)
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.above, b.above) })
	return groups, spare
}

// unite joins the nodes that stay together into sets, and returns a function that gives the root of a node's set.
func (s *splitter) unite(c cohesion) (root func(int) int) {
	parent := make([]int, len(s.Nodes))
	for i := range parent {
		parent[i] = i
	}
	root = func(i int) int {
		for ; parent[i] != i; i = parent[i] {
			parent[i] = parent[parent[i]]
		}
		return i
	}
	for _, h := range s.hosts {
		var leaves []int
		for _, a := range h.Adapters {
			parent[root(a)] = root(h.Adapters[0])
			leaves = append(leaves, s.neighbours[a]...)
		}
		keep := [...]int{allLeaves: len(leaves), firstLeaf: min(len(leaves), 1), hostsAlone: 0}[c]
		for _, leaf := range leaves[:keep] {
			parent[root(leaf)] = root(h.Adapters[0])
		}
	}
	return root
}

func (s *splitter) place(node, part int) {
	s.part[node] = part
	s.load[part]++
}

// placeGroups gives each part consecutive groups, with about the same number of hosts. No part is skipped.
func (s *splitter) placeGroups(groups []group) {
	parts, part, placed := min(len(s.load), len(groups)), -1, 0
	for i, g := range groups {
		fair := (2*placed + g.hosts) * parts / (2 * len(s.hosts))
		part = min(max(fair, part, parts-(len(groups)-i)), part+1)
		for _, node := range g.nodes {
			s.place(node, part)
		}
		placed += g.hosts
	}
}

// placeSwitches works outwards from the groups, one tier at a time.
func (s *splitter) placeSwitches() {
	for i := range s.Nodes {
		if s.part[i] == unplaced && s.Nodes[i].Kind != topology.Adapter {
			if empty := slices.Index(s.load, 0); empty >= 0 {
				s.place(i, empty)
			}
		}
	}
	for slices.Contains(s.part, unplaced) {
		known, stuck := slices.Clone(s.part), true
		for i := range s.Nodes {
			if known[i] != unplaced {
				continue
			}
			if part := s.bestPart(i, known); part != unplaced {
				s.place(i, part)
				stuck = false
			}
		}
		if stuck {
			s.place(slices.Index(s.part, unplaced), 0)
		}
	}
}

// bestPart returns the part that most of a node's cables lead to; of equals, the least loaded.
func (s *splitter) bestPart(node int, known []int) int {
	cables, best := map[int]int{}, unplaced
	for _, n := range s.neighbours[node] {
		if part := known[n]; part != unplaced {
			cables[part]++
			if best == unplaced || cmp.Or(cables[part]-cables[best], s.load[best]-s.load[part]) > 0 {
				best = part
			}
		}
	}
	return best
}
