package routing

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// Levels gives the service level of the path from an end, by its index in the graph, to a
// LID. It reports false if the two may not talk.
type Levels func(from int, to wire.LID) (wire.SL, bool)

// LaneOf gives the lane on which a switch sends a packet that came in by one port.
type LaneOf func(out Port, in uint8, sl wire.SL) wire.VL

// lanesPerChannel also is the number of service levels.
const lanesPerChannel = 16

// CheckLanes replaces the report's verdict on credit loops with one that follows each path's
// own service level through the switches' SL-to-VL tables. Multicast is taken to use SL 0.
func (r *Report) CheckLanes(t *Tables, levels Levels, laneOf LaneOf, multicast ...[]Port) {
	n := t.net
	w := &laneWaits{
		net: n, levels: levels, laneOf: laneOf, tracer: newTracer(t),
		after: make([][]int32, len(n.chans)*lanesPerChannel), leaving: make([][lanesPerChannel]uint16, n.size()),
	}
	for d := range int32(n.size()) {
		for _, tg := range n.targets[d] {
			for k := int32(0); k < tg.count && tg.end != none; k++ {
				w.tracer.trace(d, tg.port, tg.lid+k)
				w.addPaths(d, wire.LID(tg.lid+k))
			}
		}
	}
	for _, tree := range multicast {
		w.addTree(tree)
	}
	loopOnOneLane := r.CreditLoop != "" && t.Lanes == 1
	r.CreditLoop, r.LanesUnknown, r.Lanes = "", false, max(bits.OnesCount16(w.used), 1)
	if cycle := findCycle(len(w.after), func(v int32) iter.Seq[int32] { return slices.Values(w.after[v]) }); cycle != nil {
		loop := new(Loop)
		for _, v := range cycle {
			loop.add(n, v/lanesPerChannel, wire.VL(v%lanesPerChannel))
		}
		r.CreditLoop = loop.Describe(n.graph)
	} else if loopOnOneLane && r.Lanes > 1 {
		r.Warnings = append(r.Warnings, "only the paths' service levels prevent a credit loop, so programs that use SL 0 and ask for no path record can deadlock")
	}
}

// laneWaits is a dependency graph in which a packet may change its lane at each switch.
type laneWaits struct {
	net    *network
	levels Levels
	laneOf LaneOf
	tracer *tracer
	// after is indexed by channel and then by lane, and holds such indexes.
	after [][]int32
	// leaving has, by switch and SL, the lanes on which packets for the present LID leave.
	leaving [][lanesPerChannel]uint16
	used    uint16
}

// lane returns a set of one lane, or of none if the switch discards the SL.
func (w *laneWaits) lane(c int32, in uint8, sl wire.SL) uint16 {
	out := &w.net.chans[c]
	set := uint16(1) << w.laneOf(Port{int(w.net.outer[out.from]), out.port}, in, sl) &^ (1 << wire.VL15)
	w.used |= set
	return set
}

// addPaths records the routes just traced to switch d.
func (w *laneWaits) addPaths(d int32, lid wire.LID) {
	n, tr := w.net, w.tracer
	clear(w.leaving)
	for i := len(tr.order) - 1; i > 0; i-- {
		u := tr.order[i]
		c := tr.next[u]
		for _, from := range n.targets[u] {
			if from.end == none {
				continue
			}
			if sl, ok := w.levels(int(from.end), lid); ok {
				w.leaving[u][sl] |= w.lane(c, from.port, sl)
			}
		}
		for sl, lanes := range w.leaving[u] {
			if v := n.chans[c].to; lanes != 0 && v != d {
				w.leaving[v][sl] |= w.turn(turn{c, tr.next[v]}, lanes, wire.SL(sl))
			}
		}
	}
}

// turn records that packets on some lanes take a turn, and returns the lane that they go on in.
func (w *laneWaits) turn(t turn, lanes uint16, sl wire.SL) (onward uint16) {
	onward = w.lane(t.to, w.net.chans[t.from].farPort, sl)
	to := t.to*lanesPerChannel + int32(bits.TrailingZeros16(onward))
	for ; lanes != 0 && onward != 0; lanes &= lanes - 1 {
		if list := &w.after[t.from*lanesPerChannel+int32(bits.TrailingZeros16(lanes))]; !slices.Contains(*list, to) {
			*list = append(*list, to)
		}
	}
	return onward
}

func (w *laneWaits) addTree(ports []Port) {
	n, inputs := w.net, map[int32][]uint8{}
	for _, p := range ports {
		inputs[n.inner[p.Switch]] = append(inputs[n.inner[p.Switch]], p.Number)
	}
	for _, t := range n.treeTurns(n.channelsAt(ports)) {
		var lanes uint16
		for _, in := range inputs[n.chans[t.from].from] {
			if in != n.chans[t.from].port {
				lanes |= w.lane(t.from, in, 0)
			}
		}
		w.turn(t, lanes, 0)
	}
}
