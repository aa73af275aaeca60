//go:build linux

package rxe

import (
	"fmt"
	"unsafe"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	recvHeadSize = int(unsafe.Sizeof(abi.RxeRecvWQE{}))
	sgeSize      = int(unsafe.Sizeof(abi.RxeSGE{}))
)

// A recvQueue is the ring of a QP's or an SRQ's receive requests. Posting to it makes no call.
type recvQueue struct {
	ring
	maxSGE int
}

func newRecvQueue(a *arena, requests, sges int) (recvQueue, error) {
	r, err := newRing(a, requests, recvHeadSize+sges*sgeSize)
	return recvQueue{r, min((1<<r.log2Size-recvHeadSize)/sgeSize, adapter.MaxSGE)}, err
}

// Take implements adapter.RecvQueue.
func (q *recvQueue) Take(wr *adapter.RecvWR) bool {
	if q.posted() == 0 {
		return false
	}
	slot := q.slot(q.index)
	wqe := *uverbs.View[abi.RxeRecvWQE](slot)
	wr.ID = wqe.WRID
	wr.SGEs, wr.Malformed = appendSGEs(wr.SGEs, slot[recvHeadSize:], wqe.DMA.NumSGE, q.maxSGE)
	q.consume(1)
	prefetch.ForWriting(&q.slot(q.index)[0])
	return true
}

// Note adds to f what Take shares with the program.
func (q *recvQueue) Note(f *prefetch.Footprint) {
	prefetch.NoteMapped(f, &q.head.ProducerIndex)
	prefetch.NoteMapped(f, &q.head.ConsumerIndex)
}

// Len implements adapter.RecvQueue.
func (q *recvQueue) Len() int { return q.posted() }

// Reset implements adapter.RecvQueue.
func (q *recvQueue) Reset() { q.consume(q.posted()) }

// appendSGEs copies the list that follows a request, or says why it cannot.
func appendSGEs(sges []adapter.SGE, list []byte, n uint32, limit int) (_ []adapter.SGE, malformed string) {
	if n > uint32(limit) {
		return sges, fmt.Sprintf("it has %d SGEs, and the queue allows %d", n, limit)
	}
	for i := range int(n) {
		e := uverbs.View[abi.RxeSGE](list[i*sgeSize:])
		sges = append(sges, adapter.SGE{Addr: e.Addr, Len: e.Length, LKey: e.LKey})
	}
	return sges, ""
}
