package routing

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/wire"
)

// A Loop is a cycle of output ports, each of which can wait for credits from the next on
// the lane given. Enough traffic on it deadlocks.
type Loop struct {
	Ports []Port
	Lanes []wire.VL
}

func (l *Loop) add(n *network, c int32, lane wire.VL) {
	l.Ports, l.Lanes = append(l.Ports, Port{int(n.outer[n.chans[c].from]), n.chans[c].port}), append(l.Lanes, lane)
}

// Describe names the ports of the loop, in order, and its lanes.
func (l *Loop) Describe(g *Graph) string {
	var text strings.Builder
	for _, p := range l.Ports {
		text.WriteString(g.PortName(p) + " > ")
	}
	var lanes []string
	for _, lane := range slices.Compact(slices.Sorted(slices.Values(l.Lanes))) {
		lanes = append(lanes, fmt.Sprintf("VL %d", lane))
	}
	return fmt.Sprintf("%s%s on %s", text.String(), g.PortName(l.Ports[0]), strings.Join(lanes, " and "))
}

// PortName returns a port as commands take it, such as "leaf1:3".
func (g *Graph) PortName(p Port) string {
	return fmt.Sprintf("%s:%d", g.switchName(p.Switch), p.Number)
}

func (g *Graph) switchName(i int) string {
	if s := &g.Switches[i]; s.Name != "" {
		return s.Name
	}
	return g.Switches[i].GUID.String()
}

// endWaits returns the waits of traffic between ends.
func (t *Tables) endWaits() *waits {
	n := t.net
	tr, waits := newTracer(t), newWaits(t)
	for d := range int32(n.size()) {
		for _, tg := range n.targets[d] {
			for k := int32(0); k < tg.count && tg.end != none; k++ {
				tr.trace(d, tg.port, tg.lid+k)
				waits.add(tr, d, false)
			}
		}
	}
	return waits
}

// waits is the channel dependency graph of each lane: which channels of the next switch
// the packets on a channel go on to.
type waits struct {
	tables *Tables
	words  int        // for each channel
	lanes  [][]uint64 // by lane, then by channel
	hasEnd []bool
	using  []uint16 // the lanes on which packets for the present LID leave each switch
}

func newWaits(t *Tables) *waits {
	n := t.net
	w := &waits{tables: t, lanes: make([][]uint64, t.Lanes), hasEnd: make([]bool, n.size()), using: make([]uint16, n.size())}
	for u := range int32(n.size()) {
		w.words = max(w.words, (len(n.out(u))+63)/64)
		w.hasEnd[u] = slices.ContainsFunc(n.targets[u], func(tg target) bool { return tg.end != none })
	}
	for lane := range w.lanes {
		w.lanes[lane] = make([]uint64, w.words*len(n.chans))
	}
	return w
}

// add records the routes just traced to switch d: those from ends, or those from all switches.
func (w *waits) add(tr *tracer, d int32, fromSwitches bool) {
	n := w.tables.net
	clear(w.using)
	for i := len(tr.order) - 1; i > 0; i-- {
		u := tr.order[i]
		lanes := w.using[u]
		if fromSwitches || w.hasEnd[u] {
			lanes |= 1 << w.tables.level(u, d)
		}
		c := tr.next[u]
		v := n.chans[c].to
		if lanes == 0 || v == d {
			continue
		}
		w.using[v] |= lanes
		onward := uint32(tr.next[v] - n.first[v])
		for ; lanes != 0; lanes &= lanes - 1 {
			w.lanes[bits.TrailingZeros16(lanes)][int(c)*w.words+int(onward/64)] |= 1 << (onward % 64)
		}
	}
}

// after yields the channels that c waits for on a lane.
func (w *waits) after(lane int, c int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		first := w.tables.net.first[w.tables.net.chans[c].to]
		for i, word := range w.lanes[lane][int(c)*w.words:][:w.words] {
			for ; word != 0; word &= word - 1 {
				if !yield(first + int32(i*64+bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

func (w *waits) loop() *Loop {
	n := w.tables.net
	for lane := range w.lanes {
		if cycle := findCycle(len(n.chans), func(c int32) iter.Seq[int32] { return w.after(lane, c) }); cycle != nil {
			loop := new(Loop)
			for _, c := range cycle {
				loop.add(n, c, wire.VL(lane))
			}
			return loop
		}
	}
	return nil
}

// addTree records a multicast tree on lane 0.
func (w *waits) addTree(channels []int32) {
	n := w.tables.net
	for _, t := range n.treeTurns(channels) {
		onward := t.to - n.first[n.chans[t.to].from]
		w.lanes[0][int(t.from)*w.words+int(onward/64)] |= 1 << (onward % 64)
	}
}

// findCycle returns a short cycle of a directed graph, or nil.
func findCycle(size int, after func(int32) iter.Seq[int32]) (cycle []int32) {
	start := onCycle(size, after)
	if start == none {
		return nil
	}
	before := filled[int32](size, none)
	for queue := []int32{start}; before[start] == none; queue = queue[1:] {
		for next := range after(queue[0]) {
			if before[next] == none {
				before[next] = queue[0]
				queue = append(queue, next)
			}
		}
	}
	for c := before[start]; len(cycle) == 0 || cycle[len(cycle)-1] != start; c = before[c] {
		cycle = append(cycle, c)
	}
	slices.Reverse(cycle)
	return cycle
}

// onCycle returns a vertex that lies on a cycle, or none.
func onCycle(size int, after func(int32) iter.Seq[int32]) int32 {
	const open, done = 1, 2
	state := make([]uint8, size)
	var visit func(c int32) int32
	visit = func(c int32) int32 {
		switch state[c] {
		case open:
			return c
		case done:
			return none
		}
		state[c] = open
		for next := range after(c) {
			if found := visit(next); found != none {
				return found
			}
		}
		state[c] = done
		return none
	}
	for c := range int32(size) {
		if found := visit(c); found != none {
			return found
		}
	}
	return none
}
