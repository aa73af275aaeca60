package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/topology"
)

// A mender pairs strays with the gaps that they would fill.
type mender struct {
	*inference
	gapsOf   map[int][]*gap
	straysOf map[int][]*stray
}

// mend reports each stray with its likely cure. Swaps come first, since one explains two strays. In the first round
// each cable must land on a port that the pattern of its peers suggests; in the second, any will do.
func (x *inference) mend() {
	m := mender{x, map[int][]*gap{}, map[int][]*stray{}}
	for _, g := range x.gaps {
		for _, node := range g.nodes {
			m.gapsOf[node] = append(m.gapsOf[node], g)
		}
	}
	for _, g := range x.gaps {
		for end, node := range g.nodes {
			g.ports[end] = m.narrow(g.ports[end], node, g.other(node))
		}
	}
	for _, s := range x.strays {
		for _, e := range s.Cable {
			m.straysOf[e.Node] = append(m.straysOf[e.Node], s)
		}
	}
	for _, try := range []func(*stray){
		func(s *stray) { m.swap(s, true) }, func(s *stray) { m.swap(s, false) }, m.move,
	} {
		for _, s := range x.strays {
			if !s.mended {
				try(s)
			}
		}
	}
}

// narrow keeps the suggested ports of a node that are available for a cable to another. If none is, it tries
// the ports beside the other cables between the two, and then those that the node's peers use.
func (m *mender) narrow(suggested []int, node, far int) []int {
	taken := func(port int) bool { return !m.isAvailable(at(node, port)) }
	if ports := slices.DeleteFunc(slices.Sorted(slices.Values(suggested)), taken); len(ports) > 0 {
		return ports
	}
	var bundle, beside []int
	for _, c := range m.cables(node) {
		if c[1].Node == far && m.strayAt[c[0]] == nil {
			bundle = append(bundle, c[0].Port)
		}
	}
	for i := 1; i < len(bundle); i++ {
		for port := bundle[i-1] + 1; port < bundle[i]; port++ {
			beside = append(beside, port)
		}
	}
	guesses := [][]int{beside, m.vacantPorts(node, m.tier(far))}
	if len(bundle) > 0 {
		guesses = append(guesses, []int{bundle[0] - 1, bundle[len(bundle)-1] + 1})
	}
	for _, ports := range guesses {
		if ports = slices.DeleteFunc(ports, taken); len(ports) > 0 && len(ports) <= len(m.gapsOf[node]) {
			return ports
		}
	}
	return nil
}

// side returns the end of the gap that is on a node.
func (g *gap) side(node int) int {
	if g.nodes[0] == node {
		return 0
	}
	return 1
}

func (g *gap) other(node int) int { return g.nodes[1-g.side(node)] }

func (g *gap) suggests(e topology.Endpoint) bool {
	return slices.Contains(g.ports[g.side(e.Node)], e.Port)
}

// accepts reports whether the gap could end at a port: it suggests that port, or none of that node.
func (g *gap) accepts(e topology.Endpoint) bool {
	return g.suggests(e) || len(g.ports[g.side(e.Node)]) == 0
}

// between returns an open gap, other than one, that could join two ports.
func (m *mender) between(a, b topology.Endpoint, exact bool, except *gap) *gap {
	for _, g := range m.gapsOf[a.Node] {
		if g != except && !g.filled && g.other(a.Node) == b.Node && (!exact || g.accepts(a) && g.accepts(b)) {
			return g
		}
	}
	return nil
}

// swap looks for a second stray, such that exchanging an end of each fills two gaps.
func (m *mender) swap(s *stray, exact bool) {
	stays, moves := s.Cable[0], s.Cable[1]
	for _, wanted := range m.gapsOf[stays.Node] {
		if wanted.filled {
			continue
		}
		for _, t := range m.straysOf[wanted.other(stays.Node)] {
			for end, target := range t.Cable {
				first := m.between(stays, target, exact, nil)
				second := m.between(t.Cable[1-end], moves, exact, first)
				if t == s || t.mended || first == nil || second == nil {
					continue
				}
				pair := Cable{moves, target}
				if stays.Node == t.Cable[1-end].Node || m.sameHost(stays.Node, t.Cable[1-end].Node) {
					pair = Cable{stays, t.Cable[1-end]}
				}
				likely := []Cable{m.fill(first, []topology.Endpoint{stays, target}), m.fill(second, []topology.Endpoint{t.Cable[1-end], moves})}
				m.reportStrays([]*stray{s, t}, likely, fmt.Sprintf("Swap the cables at %s and %s.", m.name(pair[0]), m.name(pair[1])))
				return
			}
		}
	}
}

func (x *inference) sameHost(a, b int) bool {
	return x.Nodes[a].Host != "" && x.Nodes[a].Host == x.Nodes[b].Host
}

// move looks for a gap at each end of a stray.
func (m *mender) move(s *stray) {
	var likely []Cable
	var stays, leaves topology.Endpoint
	for end, e := range s.Cable {
		if g := m.gapAt(e); g != nil {
			likely, stays, leaves = append(likely, m.fill(g, []topology.Endpoint{e})), e, s.Cable[1-end]
		}
	}
	if len(likely) == 0 && s.kind == WrongSpine {
		// An uplink that fills no gap at its own ports may still fill one of its switch, and is otherwise a spare.
		if i := slices.IndexFunc(m.gapsOf[s.Cable[0].Node], func(g *gap) bool { return !g.filled && g.nodes[0] == s.Cable[0].Node }); i >= 0 {
			stays, leaves = s.Cable[0], s.Cable[1]
			likely = append(likely, m.fill(m.gapsOf[stays.Node][i], []topology.Endpoint{stays}))
		} else if m.podOf[s.Cable[0].Node].usual[s.Cable[1].Node] > 0 {
			return
		}
	}
	remedy := "Remove the cable, unless it is meant."
	switch {
	case len(likely) == 2:
		remedy = fmt.Sprintf("Take the cable out, and connect %s.", m.listCables(likely))
	case len(likely) == 1:
		target := likely[0][0]
		if target == stays {
			target = likely[0][1]
		}
		remedy = fmt.Sprintf("Move the end at %s to %s.", m.name(leaves), m.name(target))
	case s.kind == HostOnSpine:
		remedy = fmt.Sprintf("Move the end at %s to a leaf.", m.name(s.Cable[1]))
	}
	m.reportStrays([]*stray{s}, likely, remedy)
}

// gapAt returns an open gap that could end at a port. One that suggests the port is the best.
func (m *mender) gapAt(e topology.Endpoint) (found *gap) {
	for _, g := range m.gapsOf[e.Node] {
		switch {
		case g.filled:
		case m.tier(g.nodes[0]) == 0 && g.nodes[0] != e.Node:
			// The adapter of this gap has a stray of its own, which is the one to move.
		case g.suggests(e):
			return g
		case found == nil && g.accepts(e):
			found = g
		}
	}
	return found
}

// fill closes a gap, and returns its cable. An end that is not given goes to a likely port that no other gap has.
func (x *inference) fill(g *gap, given []topology.Endpoint) (c Cable) {
	g.filled = true
	for end, node := range g.nodes {
		c[end] = at(node, 0)
		if i := slices.IndexFunc(given, func(e topology.Endpoint) bool { return e.Node == node }); i >= 0 {
			c[end] = given[i]
		} else if i := slices.IndexFunc(g.ports[end], func(port int) bool { return !x.promised[at(node, port)] }); i >= 0 {
			c[end].Port = g.ports[end][i]
		}
		x.promised[c[end]] = true
	}
	return c
}

// reportStrays reports one or two strays as one departure, of the more serious kind.
func (x *inference) reportStrays(strays []*stray, likely []Cable, remedy string) {
	slices.SortStableFunc(strays, func(a, b *stray) int { return slices.Index(Kinds, a.kind) - slices.Index(Kinds, b.kind) })
	d := Departure{Kind: strays[0].kind, Likely: likely, Remedy: remedy}
	var evidence []string
	for _, s := range strays {
		s.mended, d.Wrong = true, append(d.Wrong, s.Cable)
		evidence = append(evidence, fmt.Sprintf("%s is cabled to %s, %s", x.name(s.Cable[0]), x.name(s.Cable[1]), s.why))
	}
	d.Evidence = strings.Join(evidence, "; ")
	d.Cost, d.Load = x.strayCost(strays, likely)
	x.report(strays[0].Cable[0], d)
}
