package netqp

import (
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// depth is the size of each work queue.
	depth = 1024
	// A slot's packet is at the address slot << slotShift. Sends come first, then receives.
	slotShift = 20
)

// memory is the region of one queue pair: the packets of its outstanding requests. A slot
// changes only while the adapter has no request for it, so copies need no lock.
type memory [2 * depth]*Packet

func (m *memory) Read(into [][]byte, from []dma.Range) int {
	return m.walk(into, from, func(local, packet []byte) int { return copy(local, packet) })
}

func (m *memory) Write(from [][]byte, into []dma.Range) int {
	return m.walk(from, into, func(local, packet []byte) int { return copy(packet, local) })
}

func (m *memory) walk(locals [][]byte, ranges []dma.Range, move func(local, packet []byte) int) (done int) {
	var local []byte
	for _, r := range ranges {
		for data := m[r.Addr>>slotShift].Data[r.Addr%(1<<slotShift):][:r.Len]; len(data) > 0; {
			if len(local) == 0 {
				local, locals = locals[0], locals[1:]
			}
			n := move(local, data)
			local, data, done = local[n:], data[n:], done+n
		}
	}
	return done
}

func (q *Queue) element(slot uint64) adapter.SGE {
	return adapter.SGE{Addr: slot << slotShift, Len: uint32(len(q.memory[slot].Data)), LKey: q.region.Key()}
}

type destination struct {
	ah  *adapter.AH
	qpn wire.QPN
}

// sendRing is a Queue as an adapter.SendQueue.
type sendRing Queue

func (r *sendRing) Next(wr *adapter.SendWR) bool {
	if r.given == r.posted {
		return false
	}
	slot := r.given % depth
	r.given++
	wr.ID, wr.Op, wr.SGEs = slot, adapter.OpSend, append(wr.SGEs, (*Queue)(r).element(slot))
	wr.AH, wr.RemoteQPN, wr.RemoteQKey = r.destinations[slot].ah, r.destinations[slot].qpn, r.qkey
	return true
}

func (r *sendRing) Retire() {}
func (r *sendRing) Reset()  { r.given = r.posted }

// receiveRing is a Queue as an adapter.RecvQueue. It is always full, but finds the
// buffer for a request only when the adapter takes that.
type receiveRing Queue

func (r *receiveRing) Take(wr *adapter.RecvWR) bool {
	if r.Len() == 0 {
		return false
	}
	slot := depth + r.taken%depth
	r.taken++
	r.memory[slot] = NewPacket(r.receiveSize)
	wr.ID, wr.SGEs = slot, append(wr.SGEs, (*Queue)(r).element(slot))
	return true
}

func (r *receiveRing) Len() int {
	if r.qp == nil || r.qp.State() == adapter.Error {
		return 0
	}
	return depth - int(r.taken-r.received)
}

func (r *receiveRing) Reset() {}

// completionRing is a Queue as an adapter.CompletionQueue.
type completionRing Queue

func (r *completionRing) Push(c *adapter.Completion) bool {
	r.completions = append(r.completions, *c)
	r.env.Schedule(&r.poll)
	return true
}
