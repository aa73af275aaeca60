package routing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/engine/wire"
)

// A grid is a network that is a product of lines and rings: a mesh, a torus, a hypercube
// or a mixture. It is found from the cables alone, whatever ports they use.
type grid struct {
	axes []axis
	cell []int32 // the switch at each position, with the first axis running fastest
}

type axis struct {
	size, stride int32
	ring         bool
	coordinate   []int32 // by switch
}

// findGrid returns nil unless the network is a whole grid with nothing drained.
func findGrid(n *network) *grid {
	if n.size() == 0 || slices.Contains(n.drained, true) {
		return nil
	}
	peers := make([][]int32, n.size())
	origin, links := int32(0), 0
	for u := range int32(n.size()) {
		peers[u] = n.peers(u)
		links += len(peers[u])
		if len(peers[u]) < len(peers[origin]) {
			origin = u
		}
	}
	g, stride := new(grid), int32(1)
	for ways := slices.Clone(peers[origin]); len(ways) > 0; {
		line, ring := walkAxis(peers, origin, ways[0])
		ways = slices.DeleteFunc(ways, func(u int32) bool { return slices.Contains(line, u) })
		g.axes = append(g.axes, axis{int32(len(line)), stride, ring, n.nearest(line)})
		if stride *= int32(len(line)); int(stride) > n.size() {
			return nil
		}
	}
	if int(stride) != n.size() || !g.fillCells(n.size()) || g.countLinks(peers) != links {
		return nil
	}
	return g
}

// walkAxis goes straight on from the origin through a neighbour. Two cables run straight
// on from each other if they are not two sides of a square.
func walkAxis(peers [][]int32, origin, first int32) (line []int32, ring bool) {
	line = []int32{origin, first}
	for len(line) <= len(peers) {
		before, here := line[len(line)-2], line[len(line)-1]
		i := slices.IndexFunc(peers[here], func(u int32) bool {
			return u != before && !slices.ContainsFunc(peers[u], func(v int32) bool { return v != here && slices.Contains(peers[before], v) })
		})
		if i < 0 || peers[here][i] == origin {
			return line, i >= 0
		}
		line = append(line, peers[here][i])
	}
	return line, false
}

// nearest returns, for each switch, the position in line of the closest switch there.
func (n *network) nearest(line []int32) []int32 {
	position := filled[int32](n.size(), none)
	for i, u := range line {
		position[u] = int32(i)
	}
	for queue := slices.Clone(line); len(queue) > 0; queue = queue[1:] {
		for _, c := range n.out(queue[0]) {
			if position[c.to] == none {
				position[c.to] = position[c.from]
				queue = append(queue, c.to)
			}
		}
	}
	return position
}

func (g *grid) position(u int32) (at int32) {
	for _, a := range g.axes {
		at += a.coordinate[u] * a.stride
	}
	return at
}

func (g *grid) fillCells(size int) bool {
	g.cell = filled[int32](size, none)
	for u := range int32(size) {
		at := g.position(u)
		if at < 0 || g.cell[at] != none {
			return false
		}
		g.cell[at] = u
	}
	return true
}

// countLinks returns how many neighbours the grid calls for, or -1 if one is missing.
func (g *grid) countLinks(peers [][]int32) (links int) {
	for u := range int32(len(peers)) {
		for _, a := range g.axes {
			if !a.ring && a.coordinate[u] == a.size-1 {
				continue
			}
			if !slices.Contains(peers[u], g.step(u, &a, 1)) {
				return -1
			}
			links += 2
		}
	}
	return links
}

// step returns the neighbour of u along an axis, in direction 1 or -1.
func (g *grid) step(u int32, a *axis, direction int32) int32 {
	x := a.coordinate[u]
	return g.cell[g.position(u)+((x+direction+a.size)%a.size-x)*a.stride]
}

func (g *grid) wraps() bool { return slices.ContainsFunc(g.axes, axis.needsLane) }

// needsLane reports whether shortest paths round the axis can form a credit loop.
func (a axis) needsLane() bool { return a.ring && a.size > 3 }

func (g *grid) String() string {
	var sizes []string
	kind := "mesh"
	for _, a := range g.axes {
		sizes = append(sizes, strconv.Itoa(int(a.size)))
		if a.ring {
			kind = "torus"
		}
	}
	if len(g.axes) == 1 {
		return fmt.Sprintf("a %s of %s", map[bool]string{false: "line", true: "ring"}[g.axes[0].ring], sizes[0])
	}
	return fmt.Sprintf("a %s of %s", kind, strings.Join(sizes, " x "))
}

// dimensionOrder corrects one coordinate after another. Each ring takes one bit of the SL,
// set on paths that cross the cable from its last switch to its first. Paths with the bit
// clear leave that cable out, and paths with it set leave out the far side, so neither
// kind closes the ring. A ring for which no bit is left is used as a line.
func (r *router) dimensionOrder(g *grid, lanes int) *Tables {
	n := r.net
	t := blankTables(n)
	t.tree = g.multicastTree(n)
	bit, cut := make([]wire.SL, len(g.axes)), 0
	for i := range g.axes {
		switch a := &g.axes[i]; {
		case !a.needsLane():
		case 2*t.Lanes <= lanes:
			bit[i], t.Lanes = wire.SL(t.Lanes), 2*t.Lanes
		default:
			a.ring = false
			cut++
		}
	}
	if cut > 0 {
		t.Why = fmt.Sprintf("; %d lanes would be needed to use every ring whole", t.Lanes<<cut)
	}
	if t.Lanes > 1 {
		t.levels = make([]wire.SL, n.size()*n.size())
	}
	r.follow(t, func(u, d int32) int32 {
		toward := int32(none)
		for i := len(g.axes) - 1; i >= 0; i-- {
			a := &g.axes[i]
			direction, wraps := a.way(a.coordinate[u], a.coordinate[d])
			if direction != 0 {
				toward = g.step(u, a, direction)
			}
			if wraps && bit[i] != 0 {
				t.levels[int(u)*n.size()+int(d)] |= bit[i]
			}
		}
		return toward
	})
	return t
}

// way returns the direction of the shortest way from x to y, and whether it wraps round.
func (a *axis) way(x, y int32) (direction int32, wraps bool) {
	direction = min(max(y-x, -1), 1)
	if a.ring && 2*(y-x)*direction > a.size {
		return -direction, true
	}
	return direction, false
}

// follow fills tables from a function that gives the next switch towards another, or none.
// Parallel cables share the load.
func (r *router) follow(t *Tables, toward func(u, d int32) int32) {
	n := r.net
	p := newSpreader(t, r.shape, r.kept)
	for u := range int32(n.size()) {
		t.deliver(u)
		for d := range int32(n.size()) {
			if v := toward(u, d); v != none {
				p.chooseNeighbour(n.out(u), v)
				p.assign(u, d)
			}
		}
	}
}
