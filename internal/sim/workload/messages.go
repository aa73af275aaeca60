package workload

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
)

// maxUndelivered is the depth of a rank's send queue. It stops short sends from piling up behind a slow link.
const maxUndelivered = 1024

// A nic is a rank's use of an adapter, under the MPI protocol.
type nic struct {
	resource
	undelivered int
	// full says that it stays taken until a message has been delivered.
	full bool
}

func (e *Execution) send(t *task) {
	if e.graph.Protocol == RDMA {
		e.onCPU(t, e.Overhead, InHost, func() { e.begin(t) }, func() { e.transmit(t, func() { e.end(t) }) })
		return
	}
	n := entry(e.nics, unit{t.Rank, t.NIC})
	n.acquire(func() { e.onCPU(t, e.Overhead, InHost, func() { e.begin(t) }, func() { e.post(t, n) }) })
}

// post starts a send that has its adapter, and frees the adapter when the message has left.
func (e *Execution) post(t *task, n *nic) {
	n.undelivered++
	hop, busy := e.transmit(t, func() {
		if n.undelivered--; n.full {
			n.full = false
			n.release()
		}
	})
	// The next send's overhead overlaps the end of this message.
	e.wait(max(busy-e.Overhead, 0), t.id, activityOn(hop), hop, func() {
		if n.full = n.undelivered >= maxUndelivered; !n.full {
			n.release()
		}
	})
	if !e.needsReceive(t) {
		e.end(t)
	}
}

func (e *Execution) needsReceive(send *task) bool {
	return e.graph.Protocol == MPI && send.Size > e.EagerLimit
}

func (e *Execution) transmit(t *task, delivered func()) (hop collective.Hop, busy clock.Time) {
	cause := e.cause
	hop, busy = e.machine.Send(&t.Op, func() {
		e.resume(cause, t.id, activityOn(hop), hop, func() {
			if receive := e.ranks[t.Peer].arrive(t); receive != nil {
				e.pair(t, receive)
			}
			delivered()
		})
	})
	return hop, busy
}

func (e *Execution) receive(t *task) {
	e.begin(t)
	if send := e.ranks[t.Rank].post(t); send != nil {
		e.pair(send, t)
	}
}

// pair is called when a message has both arrived and met its receive.
func (e *Execution) pair(send, receive *task) {
	if e.needsReceive(send) {
		e.end(send)
	}
	e.onCPU(receive, e.Overhead, InHost, func() {}, func() { e.end(receive) })
}

// An envelope is what a receive chooses its message by.
type envelope struct {
	from int32
	tag  int64
}

// takers returns the envelopes of the receives that can take a send's message.
func takers(send *Op) [4]envelope {
	return [4]envelope{{send.Rank, send.Tag}, {send.Rank, Any}, {Any, send.Tag}, {Any, Any}}
}

// A mailbox matches a rank's receives with the messages that arrive, the oldest first, as MPI does.
type mailbox struct {
	// posted has the receives that have no message yet, and unexpected the sends that have no receive.
	posted, unexpected queues
	count              int
}

type queues map[envelope][]queued

type queued struct {
	*task
	order int
}

// arrive returns the receive that takes a message, or else keeps the message.
func (m *mailbox) arrive(send *task) *task {
	candidates := takers(&send.Op)
	receive := m.posted.takeOldest(candidates[:])
	if receive == nil {
		m.keep(&m.unexpected, candidates[0], send)
	}
	return receive
}

// post returns the send that a receive takes, or else keeps the receive.
func (m *mailbox) post(receive *task) *task {
	wanted := envelope{receive.Peer, receive.Tag}
	candidates := []envelope{wanted}
	if wanted.from == Any || wanted.tag == Any {
		for e := range m.unexpected {
			if (wanted.from == Any || wanted.from == e.from) && (wanted.tag == Any || wanted.tag == e.tag) {
				candidates = append(candidates, e)
			}
		}
	}
	send := m.unexpected.takeOldest(candidates)
	if send == nil {
		m.keep(&m.posted, wanted, receive)
	}
	return send
}

func (m *mailbox) keep(q *queues, e envelope, t *task) {
	if *q == nil {
		*q = make(queues)
	}
	m.count++
	(*q)[e] = append((*q)[e], queued{t, m.count})
}

func (q queues) takeOldest(among []envelope) *task {
	var oldest []queued
	var key envelope
	for _, e := range among {
		if queue := q[e]; queue != nil && (oldest == nil || queue[0].order < oldest[0].order) {
			oldest, key = queue, e
		}
	}
	switch len(oldest) {
	case 0:
		return nil
	case 1:
		delete(q, key)
	default:
		q[key] = oldest[1:]
	}
	return oldest[0].task
}
