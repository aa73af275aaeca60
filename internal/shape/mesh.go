package shape

import (
	"fmt"
	"slices"
)

// checkMeshes checks a fabric that has no tiers, such as a torus or a dragonfly. There, each cable between
// switches closes short rings with others. A cable that has been swapped with another closes none.
func (x *inference) checkMeshes() {
	if len(x.switches) > 2 {
		return
	}
	m := mesh{inference: x, near: make([][]int, len(x.Nodes)), reach: make([]int, len(x.Nodes))}
	for _, i := range x.switches[1] {
		for _, c := range x.cablesTo(i, 1) {
			if far := c[1].Node; far != i && !slices.Contains(m.near[i], far) {
				m.near[i] = append(m.near[i], far)
			}
		}
	}
	m.findSwaps()
	m.findMissing()
}

type mesh struct {
	*inference
	near  [][]int // the neighbours of each switch
	reach []int   // scratch space of rings, all zero between calls
}

// rings counts the rings of three or four switches that a cable between two switches closes, or would close.
func (m *mesh) rings(a, b int) (n int) {
	for _, i := range m.near[b] {
		m.reach[i] = 1
	}
	m.reach[a] = 0
	for _, i := range m.near[a] {
		if i == b {
			continue
		}
		n += m.reach[i]
		for _, j := range m.near[i] {
			n += m.reach[j]
		}
	}
	for _, i := range m.near[b] {
		m.reach[i] = 0
	}
	return n
}

// findSwaps finds pairs of cables that close few rings, and would close the usual number if they exchanged ends.
// What is usual is taken from the cables on the same port of the other switches.
func (m *mesh) findSwaps() {
	rings, usual, paired := map[Cable]int{}, map[int]map[int]int{}, map[[2]int]int{}
	var cables []Cable
	for _, i := range m.switches[1] {
		for _, c := range m.cablesTo(i, 1) {
			if usual[c[0].Port] == nil {
				usual[c[0].Port] = map[int]int{}
			}
			paired[[2]int{c[0].Port, c[1].Port}]++
			rings[c] = m.rings(i, c[1].Node)
			if usual[c[0].Port][rings[c]]++; i < c[1].Node {
				cables = append(cables, c)
			}
		}
	}
	expected := map[int]int{}
	for port, counts := range usual {
		expected[port] = commonest(counts)
	}
	odd := slices.DeleteFunc(cables, func(c Cable) bool { return 2*rings[c] >= min(expected[c[0].Port], expected[c[1].Port]) })
	// Where many cables on one port are odd, as between the groups of a dragonfly, they are meant so.
	onPort := map[int]int{}
	for c, n := range rings {
		if 2*n < expected[c[0].Port] {
			onPort[c[0].Port]++
		}
	}
	odd = slices.DeleteFunc(odd, func(c Cable) bool { return 8*max(onPort[c[0].Port], onPort[c[1].Port]) > len(m.switches[1]) })
	for i := 0; i < len(odd) && len(odd) <= mostCompared; i++ {
		for _, d := range odd[i+1:] {
			// Of the two ways to swap them, the one whose port numbers are paired elsewhere is tried first.
			c, reversed := odd[i], Cable{d[1], d[0]}
			if paired[[2]int{c[0].Port, d[0].Port}] > paired[[2]int{c[0].Port, d[1].Port}] {
				d, reversed = reversed, d
			}
			m.trySwap(c, d, expected)
			m.trySwap(c, reversed, expected)
		}
	}
}

// trySwap records c and d as strays if they would fit with their second ends exchanged.
func (m *mesh) trySwap(c, d Cable, expected map[int]int) {
	swapped := []Cable{{c[0], d[1]}, {d[0], c[1]}}
	if m.strayAt[c[0]] != nil || m.strayAt[d[0]] != nil || slices.ContainsFunc(swapped, func(s Cable) bool {
		a, b := s[0].Node, s[1].Node
		return a == b || 4*m.rings(a, b) < 3*min(expected[s[0].Port], expected[s[1].Port])
	}) {
		return
	}
	for i, wrong := range []Cable{c, d} {
		m.addStray(wrong, WrongNeighbour, "which is far from its other neighbours")
		s := swapped[i]
		m.gaps = append(m.gaps, &gap{nodes: [2]int{s[0].Node, s[1].Node}, ports: [2][]int{{s[0].Port}, {s[1].Port}}})
	}
}

// findMissing reports a missing cable if just two switches have one fewer than all the others. With under
// four cables to a switch, those two could be the ends of a row.
func (m *mesh) findMissing() {
	const leastCables, leastSwitches = 4, 6
	degrees, users := map[int]int{}, map[int]int{}
	for _, i := range m.switches[1] {
		cables := m.cablesTo(i, 1)
		degrees[len(cables)]++
		for _, c := range cables {
			users[c[0].Port]++
		}
	}
	usual := commonest(degrees)
	if usual < leastCables || len(degrees) != 2 || degrees[usual-1] != 2 || len(m.switches[1]) < leastSwitches {
		return
	}
	var c Cable
	for end, i := range slices.DeleteFunc(slices.Clone(m.switches[1]), func(i int) bool { return len(m.cablesTo(i, 1)) == usual }) {
		c[end] = at(i, 0)
		for port := 1; port <= m.Nodes[i].Ports; port++ {
			if m.isEmpty(at(i, port)) && 2*users[port] > len(m.switches[1]) {
				c[end].Port = port
			}
		}
	}
	d := Departure{
		Kind: MissingCable, Likely: []Cable{c}, Remedy: fmt.Sprintf("Connect, reseat or replace %s.", c.Text(m.Fabric)),
		Evidence: fmt.Sprintf("%s have %d cables to other switches, and all the others have %d", m.listNodes([]int{c[0].Node, c[1].Node}), usual-1, usual),
	}
	d.Cost, d.Load = m.strayCost(nil, d.Likely)
	m.report(c[0], d)
}
