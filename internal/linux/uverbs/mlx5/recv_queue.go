//go:build linux

package mlx5

import "github.com/softib/softib/internal/engine/node/adapter"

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
}

// Take implements adapter.RecvQueue.
func (q *recvQueue) Take(wr *adapter.RecvWR) bool {
	if q.taken == q.posted && q.Len() == 0 {
		return false
	}
	wqe := q.wqe[:q.slotSize]
	if !q.ring.read(wqe, int(q.next)&(q.slots-1)*q.slotSize) {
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
func (q *recvQueue) Reset() { q.taken, q.posted, q.next = 0, 0, 0 }
