package routing

import "slices"

// What a switch does with a LID, if it does not send it along a channel.
const (
	arrives   = -1 - iota
	misrouted // no entry, or one that leads to the wrong end or to no cable
)

// A tracer follows the routes to one LID from every switch at once.
type tracer struct {
	tables *Tables
	// next holds each switch's channel for the LID, or arrives or misrouted.
	next []int32
	// order lists the switches whose packets arrive, each after the one it sends to.
	order []int32
	// hops is the number of channels to the destination, or none if packets are lost.
	hops  []int32
	stack []int32
	flow  []int32
}

func newTracer(t *Tables) *tracer {
	return &tracer{tables: t, next: make([]int32, t.net.size()), hops: make([]int32, t.net.size())}
}

// trace follows a LID that belongs behind a port of switch d.
func (tr *tracer) trace(d int32, port uint8, lid int32) {
	const unknown, visiting = -2, -3
	n := tr.tables.net
	for u := range int32(len(tr.next)) {
		tr.hops[u] = unknown
		if tr.next[u] = n.at(u, tr.tables.row(u)[lid]); tr.next[u] == none {
			tr.next[u], tr.hops[u] = misrouted, none
		}
	}
	tr.order = tr.order[:0]
	if tr.tables.row(d)[lid] == port {
		tr.next[d], tr.hops[d] = arrives, 0
		tr.order = append(tr.order, d)
	}
	for start := range int32(len(tr.next)) {
		stack, u := tr.stack[:0], start
		for ; tr.hops[u] == unknown; u = n.chans[tr.next[u]].to {
			tr.hops[u] = visiting
			stack = append(stack, u)
		}
		hops := max(tr.hops[u], none)
		for i := len(stack) - 1; i >= 0; i-- {
			if hops != none {
				hops++
				tr.order = append(tr.order, stack[i])
			}
			tr.hops[stack[i]] = hops
		}
		tr.stack = stack
	}
}

// addLoad adds the routes from every host to the LID just traced.
func (tr *tracer) addLoad(load []int32) {
	n := tr.tables.net
	tr.flow = append(tr.flow[:0], n.hosts...)
	for i := len(tr.order) - 1; i > 0; i-- {
		if u := tr.order[i]; tr.flow[u] > 0 {
			load[tr.next[u]] += tr.flow[u]
			tr.flow[n.chans[tr.next[u]].to] += tr.flow[u]
		}
	}
}

// StillCrossed names the drained switches through which routes between other switches' hosts go.
func (t *Tables) StillCrossed() (names []string) {
	n := t.net
	if !slices.Contains(n.drained, true) {
		return nil
	}
	tr, load, crossed := newTracer(t), make([]int32, len(n.chans)), make([]bool, n.size())
	crosses := func(d int32, port uint8, lid int32) (some bool) {
		tr.trace(d, port, lid)
		tr.addLoad(load)
		for u, drained := range n.drained {
			if drained && int32(u) != d && tr.flow[u] > n.hosts[u] {
				some, crossed[u] = true, true
			}
		}
		return some
	}
	for d, targets := range n.targets {
	hosts:
		for _, tg := range targets {
			for k := int32(0); k < tg.count && tg.host; k++ {
				// A drained switch is a last resort: if one LID needs none, nor do the others of its switch.
				if !crosses(int32(d), tg.port, tg.lid+k) {
					break hosts
				}
			}
		}
	}
	for u := range int32(n.size()) {
		if crossed[u] {
			names = append(names, n.info(u).Name)
		}
	}
	slices.Sort(names)
	return names
}
