package shape_test

import (
	"math/rand/v2"
	"slices"

	"github.com/softib/softib/internal/config/nodename"
	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/topology"
)

// A site is a copy of a fabric in which one fault is planted.
type site struct {
	*topology.Fabric
	*rand.Rand
	// index and tiers are those of the fabric before the fault.
	index *topology.Index
	tiers []int
}

// A planted fault is named if a departure of its kind has all these ports, the cables that should
// be there, and the node if one is given.
type planted struct {
	ports  []topology.Endpoint
	likely []shape.Cable
	node   string
}

// A fault's plant returns false if the places that it drew do not suit it.
type fault struct {
	name  string
	kind  shape.Kind
	plant func(*site) (planted, bool)
}

var faults = []fault{
	{"two rails of a host swapped", shape.SwappedRails, (*site).swapRails},
	{"a rail swapped between two groups", shape.WrongLeaf, (*site).swapHosts},
	{"a host lacks a rail", shape.MissingRail, (*site).dropRail},
	{"a leaf is absent", shape.AbsentLeaf, (*site).dropLeaf},
	{"a host on a spare port of a spine", shape.HostOnSpine, (*site).moveHostUp},
	{"a host swapped with an uplink", shape.HostOnSpine, (*site).swapHostWithUplink},
	{"two uplinks swapped", shape.WrongSpine, (*site).swapUplinks},
	{"an uplink moved to another spine", shape.WrongSpine, (*site).moveUplink},
	{"leaf to leaf and spine to spine", shape.SameTier, (*site).crossUplinks},
	{"two uplink ports of two switches joined", shape.SameTier, (*site).joinSwitches},
	{"a switch cabled to itself", shape.SelfLoop, (*site).loop},
	{"an uplink is missing", shape.Uplinks, (*site).dropUplink},
	{"an adapter has no name", shape.UnnamedAdapter, (*site).dropName},
}

// cable draws a cable, lower end first.
func (s *site) cable() shape.Cable {
	l := s.Links[s.IntN(len(s.Links))]
	if s.tiers[l.A.Node] > s.tiers[l.B.Node] {
		return shape.Cable{l.B, l.A}
	}
	return shape.Cable{l.A, l.B}
}

func (s *site) isUplink(c shape.Cable) bool {
	return s.tiers[c[0].Node] > 0 && s.tiers[c[1].Node] == s.tiers[c[0].Node]+1
}

func (s *site) isHostCable(c shape.Cable) bool {
	n := &s.Nodes[c[0].Node]
	return n.Host != "" && !nodename.IsUnnamed(n) && s.tiers[c[1].Node] == 1
}

func (s *site) cablesOfHost(c shape.Cable) (cables []shape.Cable) {
	ports, _ := s.index.Ports(s.Nodes[c[0].Node].Host)
	for _, e := range ports {
		far, _ := s.index.Peer(e)
		cables = append(cables, shape.Cable{e, far})
	}
	return cables
}

func (s *site) emptyPort(node int) (topology.Endpoint, bool) {
	e := topology.Endpoint{Node: node, Port: 1 + s.IntN(s.Nodes[node].Ports)}
	_, cabled := s.index.Peer(e)
	return e, !cabled
}

// recable pulls some cables, and connects others.
func (s *site) recable(pulled []shape.Cable, connected ...shape.Cable) (planted, bool) {
	p := planted{likely: pulled}
	for _, c := range pulled {
		s.Links = slices.DeleteFunc(s.Links, func(l topology.Link) bool { return l.A == c[0] || l.B == c[0] })
	}
	for _, c := range connected {
		s.Connect(c[0], c[1], s.Links[0].Rate)
		p.ports = append(p.ports, c[0], c[1])
	}
	return p, true
}

func (s *site) swap(a, b shape.Cable) (planted, bool) {
	return s.recable([]shape.Cable{a, b}, shape.Cable{a[0], b[1]}, shape.Cable{b[0], a[1]})
}

func (s *site) swapRails() (planted, bool) {
	if a := s.cable(); s.isHostCable(a) {
		rails := s.cablesOfHost(a)
		if b := rails[s.IntN(len(rails))]; a[1].Node != b[1].Node {
			return s.swap(a, b)
		}
	}
	return planted{}, false
}

func (s *site) swapHosts() (planted, bool) {
	a, b := s.cable(), s.cable()
	if !s.isHostCable(a) || !s.isHostCable(b) || a[1].Node == b[1].Node || s.Nodes[a[0].Node].Device != s.Nodes[b[0].Node].Device ||
		len(s.cablesOfHost(a)) == 1 || len(s.cablesOfHost(b)) == 1 {
		return planted{}, false
	}
	return s.swap(a, b)
}

func (s *site) dropRail() (planted, bool) {
	c := s.cable()
	if !s.isHostCable(c) || len(s.cablesOfHost(c)) == 1 {
		return planted{}, false
	}
	s.recable([]shape.Cable{c})
	return planted{ports: c[1:], node: s.Nodes[c[0].Node].Host}, true
}

// dropLeaf leaves out the last leaf of a fabric of one rail. Without that one, the fabric is a smaller one that is right.
func (s *site) dropLeaf() (p planted, _ bool) {
	c := s.cable()
	if !s.isHostCable(c) {
		return p, false
	}
	leaf, last := c[1].Node, true
	for _, l := range s.Links {
		if far := l.Other(l.A); l.A.Node == leaf || far.Node == leaf {
			if far.Node == leaf {
				far = l.A
			}
			if s.tiers[far.Node] == 2 {
				p.ports = append(p.ports, far)
				next, cabled := s.index.Peer(topology.Endpoint{Node: far.Node, Port: far.Port + 1})
				last = last && (!cabled || next.Node == leaf || s.tiers[next.Node] != 1)
			}
		}
	}
	if last && !slices.ContainsFunc(s.cablesOfHost(c), func(d shape.Cable) bool { return d[1].Node != leaf }) {
		return p, false
	} else if last {
		p.ports = nil
	}
	s.Links = slices.DeleteFunc(s.Links, func(l topology.Link) bool { return l.A.Node == leaf || l.B.Node == leaf })
	return p, true
}

func (s *site) moveHostUp() (planted, bool) {
	c, up := s.cable(), s.cable()
	if e, empty := s.emptyPort(up[1].Node); empty && s.isHostCable(c) && s.isUplink(up) {
		return s.recable([]shape.Cable{c}, shape.Cable{c[0], e})
	}
	return planted{}, false
}

func (s *site) swapHostWithUplink() (planted, bool) {
	if c, up := s.cable(), s.cable(); s.isHostCable(c) && s.isUplink(up) && s.tiers[up[0].Node] == 1 {
		return s.swap(c, up)
	}
	return planted{}, false
}

// twoUplinks draws uplinks of one tier that share no switch.
func (s *site) twoUplinks() (a, b shape.Cable, ok bool) {
	a, b = s.cable(), s.cable()
	return a, b, s.isUplink(a) && s.isUplink(b) && s.tiers[a[0].Node] == s.tiers[b[0].Node] && a[0].Node != b[0].Node && a[1].Node != b[1].Node
}

func (s *site) swapUplinks() (planted, bool) {
	if a, b, ok := s.twoUplinks(); ok {
		return s.swap(a, b)
	}
	return planted{}, false
}

func (s *site) moveUplink() (planted, bool) {
	a, b, ok := s.twoUplinks()
	if e, empty := s.emptyPort(b[1].Node); ok && empty {
		return s.recable([]shape.Cable{a}, shape.Cable{a[0], e})
	}
	return planted{}, false
}

func (s *site) crossUplinks() (planted, bool) {
	if a, b, ok := s.twoUplinks(); ok {
		return s.swap(a, shape.Cable{b[1], b[0]})
	}
	return planted{}, false
}

func (s *site) joinSwitches() (planted, bool) {
	if a, b, ok := s.twoUplinks(); ok {
		return s.recable([]shape.Cable{a, b}, shape.Cable{a[0], b[0]})
	}
	return planted{}, false
}

func (s *site) loop() (planted, bool) {
	a := s.cable()
	b := shape.Cable{{Node: a[0].Node, Port: 1 + s.IntN(s.Nodes[a[0].Node].Ports)}}
	var cabled bool
	if b[1], cabled = s.index.Peer(b[0]); cabled && a != b && s.isUplink(a) && s.isUplink(b) {
		return s.recable([]shape.Cable{a, b}, shape.Cable{a[0], b[0]})
	}
	return planted{}, false
}

func (s *site) dropUplink() (planted, bool) {
	if c := s.cable(); s.isUplink(c) {
		return s.recable([]shape.Cable{c})
	}
	return planted{}, false
}

func (s *site) dropName() (planted, bool) {
	c := s.cable()
	if !s.isHostCable(c) {
		return planted{}, false
	}
	s.Nodes = slices.Clone(s.Nodes)
	n := &s.Nodes[c[0].Node]
	n.Description = "MT4123 ConnectX6 Mellanox Technologies"
	nodename.FromGUID(n)
	return planted{ports: c[1:]}, true
}
