package record

import (
	"maps"
	"slices"
	"time"
)

// A label numbers the operations of a rank from 1. 0 is none.
type label uint64

// longestNotice is the most bytes of a message that may be taken for the end of a rendezvous.
const longestNotice = 128

// A graph is the workload so far.
//
// A rank's program is a chain of computes. Each requires the one before, and the messages and
// completions that the program has seen meanwhile. A send requires the compute that it followed.
// Receives and responses are the adapter's work, so they wait for no compute.
type graph struct {
	ranks []*rank
	// vacant are those whose program has ended.
	vacant []*rank
	spool  spool
	tags   int64
	// These count requests. One that reaches several programs arrives once.
	posted, arrived int64
}

type rank struct {
	Identity
	// index is its place in graph.ranks.
	index int
	ops   spooled
	// latest is its newest operation, and chain the newest of its computes.
	latest, chain label
	// seen has what the program has seen since then: the latest of each stream.
	seen map[stream]label
	early

	// A library moves a large message by rendezvous: the sender offers it, the receiver reads it, and then
	// tells the sender. That read needs only the offer, and a receiver that has reached its wait. If it also
	// required all that happened to arrive before it, transfers that run side by side would be replayed one after another.
	//
	// offers has the latest message seen from each rank. Ready is where the chain was
	// at the last long compute, or at a later send that was no part of such a read. Owed has the ranks that are yet to be told.
	offers map[*rank]label
	ready  label
	owed   map[*rank]bool
}

// A stream is operations that end in order: those of one kind for the requests of one QP.
type stream struct {
	qp   *QP
	kind streamKind
}

type streamKind uint8

const (
	receives streamKind = iota
	sends
	responses
)

// rankOf gives a program a rank at its first message. It continues one that has ended on its host, as the lines of a script do.
func (g *graph) rankOf(p *Program) *rank {
	if p.rank != nil {
		return p.rank
	}
	if i := slices.IndexFunc(g.vacant, func(r *rank) bool { return r.Host == p.Host && r.MPIRank == p.MPIRank }); i >= 0 {
		p.rank = g.vacant[i]
		g.vacant = slices.Delete(g.vacant, i, i+1)
		p.rank.ready = p.rank.chain
		clear(p.rank.offers)
		return p.rank
	}
	p.rank = &rank{Identity: p.Identity, index: len(g.ranks), seen: map[stream]label{}, offers: map[*rank]label{}, owed: map[*rank]bool{}}
	g.ranks = append(g.ranks, p.rank)
	return p.rank
}

func (g *graph) add(r *rank, op operation, requires ...label) label {
	g.spool.add(&r.ops, op)
	for _, before := range requires {
		if before != 0 {
			g.spool.add(&r.ops, operation{kind: requirement, amount: int64(before)})
		}
	}
	r.latest++
	return r.latest
}

func (g *graph) addCompute(r *rank, span time.Duration, requires ...label) {
	if span > 0 || len(requires) > 0 {
		r.chain = g.add(r, operation{kind: compute, amount: int64(span)}, append(requires, r.chain)...)
	}
}

// advance brings a program's chain up to now: first the compute that it has done, and then what it has seen.
func (g *graph) advance(p *Program) {
	r := g.rankOf(p)
	long, brief := p.compute.takeGap()
	if long > 0 {
		g.addCompute(r, long)
		r.ready = r.chain
		r.computed(long)
	}
	g.addCompute(r, brief, append(slices.Sorted(maps.Values(r.seen)), r.takeHeld(r.clock)...)...)
	clear(r.seen)
}

func (g *graph) post(p *Program, m *message) {
	g.advance(p)
	g.addCompute(p.rank, 0, p.rank.beforePost(m)...)
	m.after = p.rank.chain
	g.posted++
}

// see notes a message or a completion. A program that is computing looks at it only afterwards.
func (g *graph) see(e event) {
	p, m := e.program, e.message
	r := g.rankOf(p)
	note := func(kind streamKind, op label) {
		if op != 0 {
			r.seen[stream{m.from, kind}] = op
		}
	}
	if e.kind == sawMessage {
		if !p.compute.usesMiddleware || !r.holdIfEarly(m, m.receiveAt(r)) {
			note(receives, m.receiveAt(r))
		}
		if !m.endsRendezvous && m.isSend() {
			r.offers[m.from.program.rank] = m.receiveAt(r)
		}
	} else {
		note(sends, m.done)
		r.sawCompletion(m)
		if m.response > m.from.seenResponse {
			note(responses, m.response)
			m.from.seenResponse = m.response
		}
		if m.offeredBy != nil {
			r.owed[m.offeredBy] = true
		}
	}
	if e.wakes || !p.compute.isComputing() {
		g.advance(p)
	}
}

// deliver adds a message to both ranks. Only now is it known where the message has gone, and that it was not lost.
func (g *graph) deliver(m *message, receiver *Program) {
	q := m.from
	from, to := q.program.rank, g.rankOf(receiver)
	if m.done == 0 {
		g.arrived++
	}
	requires := []label{m.after}
	switch offer := from.offers[to]; {
	case m.isRead() && offer != 0 && q.program.compute.usesMiddleware:
		m.offeredBy, requires = to, []label{min(from.ready, m.after), offer}
	case from.owed[to] && m.isSend() && m.size <= longestNotice:
		m.endsRendezvous, from.owed[to] = true, false
	default:
		from.ready = max(from.ready, m.after)
	}
	size := m.size
	if m.isRead() {
		size = 0
	}
	g.tags++
	m.done = g.add(from, operation{kind: send, amount: size, peer: to.index, tag: g.tags, nic: m.nic}, requires...)
	q.receives[to] = g.add(to, operation{kind: receive, amount: size, peer: from.index, tag: g.tags}, q.receives[to])
	m.receivers = append(m.receivers, receiveAt{to, q.receives[to]})
	if m.hasResponse() {
		g.tags++
		g.add(to, operation{kind: response, amount: m.size, peer: from.index, tag: g.tags, nic: m.nic}, q.receives[to])
		q.response = g.add(from, operation{kind: receive, amount: m.size, peer: to.index, tag: g.tags}, m.done, q.response)
	}
	m.response = q.response
}
