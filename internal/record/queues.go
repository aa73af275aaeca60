package record

import (
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
)

// A message is one send request. Its note travels with its packets and comes back in its completions.
type message struct {
	note link.Note
	from *QP
	size int64
	nic  int
	op   adapter.Op

	// after is the sender's operation that it follows. Done and response are those that its completion stands for.
	after, done, response label
	// due is when it would have arrived, on its sender's clock.
	due time.Duration
	// receivers has more than one entry only for a multicast.
	receivers []receiveAt
	// offeredBy is set for the read of a rendezvous.
	offeredBy *rank
	// endsRendezvous is set if it only tells its receiver that a read is over.
	endsRendezvous bool
}

type receiveAt struct {
	rank    *rank
	receive label
}

func (m *message) receiveAt(r *rank) (receive label) {
	for _, at := range m.receivers {
		if at.rank == r {
			receive = at.receive
		}
	}
	return receive
}

func messageOf(note *link.Note) *message {
	if note == nil {
		return nil
	}
	return note.Value.(*message)
}

func (m *message) isRead() bool { return m.op == adapter.OpRead }

func (m *message) isSend() bool { return m.op == adapter.OpSend || m.op == adapter.OpSendImm }

// hasResponse reports whether data comes back.
func (m *message) hasResponse() bool { return m.isRead() || slices.Contains(atomics, m.op) }

var atomics = []adapter.Op{adapter.OpCompareSwap, adapter.OpFetchAdd, adapter.OpMaskedCompareSwap, adapter.OpMaskedFetchAdd}

// A QP is the adapter.Observer of a program's queue pair.
type QP struct {
	program *Program
	nic     func() int

	// receives has the latest receive of its messages at each rank. Response is the latest of its own, for a read or an atomic operation.
	receives map[*rank]label
	response label
	// seenResponse is the latest of those that the program has seen.
	seenResponse label
}

// NewQP is given a function that says which of the host's cabled ports the QP uses now.
func (p *Program) NewQP(nic func() int) *QP {
	return &QP{program: p, nic: nic, receives: map[*rank]label{}}
}

// Sending implements adapter.Observer.
func (q *QP) Sending(op adapter.Op, length int) *link.Note {
	m := &message{from: q, size: int64(length), nic: q.nic(), op: op}
	m.note.Value = m
	r := q.program.recorder
	now := r.now()
	q.program.look(now)
	r.add(event{at: now, program: q.program, message: m, kind: posted})
	return &m.note
}

// Served implements adapter.Observer. Nothing shows when a program looks at its memory, so it may know of a change at once.
func (q *QP) Served(note *link.Note) {
	if m := messageOf(note); m != nil {
		if q.program.note(arrived, m); !m.isRead() {
			q.program.note(sawMessage, m)
		}
	}
}

// A CQ follows how far a program has polled a completion queue. Its methods are called with the lock.
type CQ struct {
	program *Program
	// unpolled returns how many completions are in the ring.
	unpolled func() int
	// waiting has an event for each completion that was there at lookedAt, or has come since.
	waiting  []event
	lookedAt time.Duration
	listed   bool
}

// NewCQ is given a function that counts the completions which the program has not polled.
func (p *Program) NewCQ(unpolled func() int) *CQ { return &CQ{program: p, unpolled: unpolled} }

// Pushed follows each completion that has gone into the ring. Armed says that the program has asked for an event.
func (cq *CQ) Pushed(c *adapter.Completion, armed bool) {
	p := cq.program
	e := event{program: p, kind: sawCompletion, wakes: armed}
	if c.Status == adapter.Success {
		e.message = messageOf(c.Note)
	}
	if e.message != nil && c.Op >= adapter.DidRecv {
		p.note(arrived, e.message)
		e.kind = sawMessage
	}
	e.at = p.recorder.now()
	if cq.waiting = append(cq.waiting, e); !cq.listed {
		cq.listed, p.cqs = true, append(p.cqs, cq)
	}
}

// Close comes before the ring is released.
func (cq *CQ) Close() { cq.unpolled = func() int { return 0 } }

// look makes events of the completions that have been polled. Each gets the last time at which it was known to be unpolled.
func (p *Program) look(now time.Duration) {
	r := p.recorder
	p.cqs = slices.DeleteFunc(p.cqs, func(cq *CQ) bool {
		polled := max(len(cq.waiting)-cq.unpolled(), 0)
		for _, e := range cq.waiting[:polled] {
			if e.at = max(e.at, cq.lookedAt); e.message != nil {
				r.add(e)
			}
		}
		cq.waiting, cq.lookedAt = cq.waiting[polled:], now
		cq.listed = len(cq.waiting) > 0
		return !cq.listed
	})
}
