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
