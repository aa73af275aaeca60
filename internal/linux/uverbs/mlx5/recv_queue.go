//go:build linux

package mlx5

import (
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
)

// maxRecvWQE is the most bytes in a receive WQE.
const maxRecvWQE = 512

// A recvQueue is the ring of a QP's or an SRQ's receive requests. Posting to it rings no
// doorbell, so its record is read whenever the requests that are known of run out.
type recvQueue struct {
	ring            buffer
	slots, slotSize int
	record          record
	// head is the size of what comes before a WQE's pointers.
	head int
	// linked is set if each WQE names the slot of the next, as in an SRQ.
	linked bool

	// taken and posted count requests, and wrap at 65,536. next is the position of the oldest.
	taken, posted, next uint16
	wqe                 *[maxRecvWQE]byte
	ahead               readAhead
}

// maxReadAhead is the most bytes in a readAhead. It is a multiple of each size of slot.
const maxReadAhead = 2 * maxRecvWQE

// A readAhead is a copy of a part of a private ring, so that one system call serves many requests.
type readAhead struct {
	bytes  []byte
	offset int
	// requests counts those that were posted when the copy was made, and have not been taken. It is good for no others.
	requests uint16
}

// Take implements adapter.RecvQueue.
func (q *recvQueue) Take(wr *adapter.RecvWR) bool {
	if q.taken == q.posted && q.Len() == 0 {
		return false
	}
	wqe := q.copyNext()
	if wqe == nil {
		return false
	}
	wr.ID = uint64(q.next)
	decodeScatterList(wr, wqe[q.head:])
	q.taken++
	if q.next++; q.linked {
		q.next = be.Uint16(wqe[2:]) & uint16(q.slots-1)
	}
	return true
}

// copyNext returns a copy of the oldest WQE, or nil if the program has ended.
func (q *recvQueue) copyNext() []byte {
	offset := int(q.next) & (q.slots - 1) * q.slotSize
	if shared := q.ring.shared; shared != nil {
		return q.wqe[:copy(q.wqe[:q.slotSize], shared[offset:])]
	}
	a := &q.ahead
	if a.requests == 0 || offset < a.offset || offset >= a.offset+len(a.bytes) {
		size := min(int(q.posted-q.taken)*q.slotSize, q.slots*q.slotSize-offset, maxReadAhead)
		a.bytes, a.offset, a.requests = slices.Grow(a.bytes[:0], size)[:size], offset, q.posted-q.taken
		if !q.ring.read(a.bytes, offset) {
			a.requests = 0
			return nil
		}
	}
	a.requests--
	return a.bytes[offset-a.offset:][:q.slotSize]
}

// Len implements adapter.RecvQueue.
func (q *recvQueue) Len() int {
	if q.slots == 0 {
		return 0
	}
	if count, ok := q.record.load(); ok && int(uint16(count)-q.taken) <= q.slots {
		q.posted = uint16(count)
	}
	return int(q.posted - q.taken)
}

// Reset implements adapter.RecvQueue. The provider then starts again at position 0.
func (q *recvQueue) Reset() { q.taken, q.posted, q.next, q.ahead.requests = 0, 0, 0, 0 }
