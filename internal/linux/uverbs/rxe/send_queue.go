//go:build linux

package rxe

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const sendHeadSize = int(unsafe.Sizeof(abi.RxeSendWQE{}))

// A sendQueue is the ring of a QP's send requests. From our index on, it holds those that
// the adapter has, those that a doorbell has announced, and those that are only posted.
type sendQueue struct {
	ring
	// Both count from our index, so given <= announced.
	given, announced int
	// seen is the index that follows the announced requests. It is accessed atomically.
	seen uint32

	maxSGE, maxInline int
	// handles is set if the requests name address handles.
	handles *uverbs.Context
	// strict is the QP, if the fabric is strict.
	strict *uverbs.QP
}

func newSendQueue(a *arena, caps *abi.UverbsQPCap) (sendQueue, error) {
	if caps.MaxInlineData > adapter.MaxInline {
		return sendQueue{}, uverbs.Invalid("%d bytes of inline data are more than the limit of %d", caps.MaxInlineData, adapter.MaxInline)
	}
	r, err := newRing(a, int(caps.MaxSendWR), sendHeadSize+max(int(caps.MaxSendSGE)*sgeSize, int(caps.MaxInlineData)))
	room := 1<<r.log2Size - sendHeadSize
	return sendQueue{ring: r, maxSGE: min(room/sgeSize, adapter.MaxSGE), maxInline: min(room, adapter.MaxInline)}, err
}

// fresh returns how many requests have been posted since the last doorbell.
func (q *sendQueue) fresh() int { return max(q.posted()-q.announced, 0) }

// peek is fresh for those who lack the lock. It also returns the length that the first request claims.
func (q *sendQueue) peek() (n int, length uint32) {
	seen := atomic.LoadUint32(&q.seen)
	if n = q.postedAfter(seen); n > 0 {
		length = uverbs.View[abi.RxeSendWQE](q.slot(seen)).DMA.Length
	}
	return n, length
}

// nextLength returns the length that the first fresh request claims.
func (q *sendQueue) nextLength() uint32 {
	return uverbs.View[abi.RxeSendWQE](q.slot(q.index + uint32(q.announced))).DMA.Length
}

// announce counts n more requests as rung for.
func (q *sendQueue) announce(n int) {
	q.announced += n
	atomic.StoreUint32(&q.seen, q.index+uint32(q.announced))
}

// Next implements adapter.SendQueue.
func (q *sendQueue) Next(wr *adapter.SendWR) bool {
	if q.given == q.announced {
		return false
	}
	q.decode(wr, q.given)
	q.given++
	return true
}

// Retire implements adapter.SendQueue.
func (q *sendQueue) Retire() {
	q.given, q.announced = q.given-1, q.announced-1
	if q.strict != nil {
		clear(q.slot(q.index)[sendHeadSize:])
	}
	q.consume(1)
}

// Reset implements adapter.SendQueue.
func (q *sendQueue) Reset() {
	q.given, q.announced = 0, 0
	for i := 0; q.strict != nil && i < q.posted(); i++ {
		clear(q.slot(q.index + uint32(i))[sendHeadSize:])
	}
	q.consume(q.posted())
	q.announce(0)
}

// decode copies the request at a position, counted from our index.
func (q *sendQueue) decode(wr *adapter.SendWR, position int) {
	const knownFlags = adapter.Fence | adapter.Signaled | adapter.Solicited | adapter.Inline
	slot := q.slot(q.index + uint32(position))
	shared, tail := uverbs.View[abi.RxeSendWQE](slot), slot[sendHeadSize:]
	opcode, ex, operands, list := shared.Opcode, shared.Ex, shared.WR, shared.DMA
	wr.ID, wr.Op = shared.WRID, adapter.Op(min(opcode, math.MaxUint8))
	wr.Flags = adapter.SendFlags(shared.SendFlags) & knownFlags
	wr.Imm = binary.BigEndian.Uint32(ex[:])
	q.decodeOperands(wr, abi.Bytes(&operands))

	switch wr.Op {
	case adapter.OpBind:
		return
	case adapter.OpFlush:
		wr.FlushLen = list.Length
		return
	case adapter.OpAtomicWrite:
		wr.SwapAdd = *uverbs.View[uint64](tail)
		return
	case adapter.OpLocalInvalidate, adapter.OpSendInvalidate:
		wr.Imm = binary.NativeEndian.Uint32(ex[:])
	default:
	}
	if q.strict != nil && list.Length == 0 && list.NumSGE == 0 {
		q.checkInlineList(wr, tail)
	}
	switch {
	// ibv_wr_set_inline_data sets no flag: it leaves a length, and no list.
	case wr.Flags&adapter.Inline == 0 && (list.NumSGE > 0 || list.Length == 0):
		var malformed string
		if wr.SGEs, malformed = appendSGEs(wr.SGEs, tail, list.NumSGE, q.maxSGE); malformed != "" {
			wr.Malformed = malformed
		}
	case list.Length > uint32(q.maxInline):
		wr.Malformed = fmt.Sprintf("it has %d bytes of inline data, and the queue allows %d", list.Length, q.maxInline)
	default:
		wr.Flags |= adapter.Inline
		wr.Data = append(wr.Data, tail[:list.Length]...)
	}
}

func (q *sendQueue) decodeOperands(wr *adapter.SendWR, operands []byte) {
	if q.handles != nil {
		ud := uverbs.View[abi.RxeWRUD](operands)
		wr.AH, wr.RemoteQPN, wr.RemoteQKey = q.handles.AH(ud.AHNum), wire.QPN(ud.RemoteQPN)&wire.MulticastQPN, ud.RemoteQKey
		return
	}
	switch wr.Op {
	case adapter.OpCompareSwap:
		atomic := uverbs.View[abi.RxeWRAtomic](operands)
		wr.RemoteAddr, wr.RKey, wr.Compare, wr.SwapAdd = atomic.RemoteAddr, atomic.RKey, atomic.CompareAdd, atomic.Swap
	case adapter.OpFetchAdd:
		atomic := uverbs.View[abi.RxeWRAtomic](operands)
		wr.RemoteAddr, wr.RKey, wr.SwapAdd = atomic.RemoteAddr, atomic.RKey, atomic.CompareAdd
	case adapter.OpFlush:
		flush := uverbs.View[abi.RxeWRFlush](operands)
		wr.RemoteAddr, wr.RKey, wr.Placement, wr.Selectivity = flush.RemoteAddr, flush.RKey, flush.Type, flush.Level
	case adapter.OpBind:
		mw := uverbs.View[abi.RxeWRMW](operands)
		wr.Bind = adapter.Bind{
			WindowKey: mw.MWRKey, NewKey: mw.RKey, RegionKey: mw.MRLKey,
			Access: adapter.Access(mw.Access), Addr: mw.Addr, Len: mw.Length,
		}
	default:
		rdma := uverbs.View[abi.RxeWRRDMA](operands)
		wr.RemoteAddr, wr.RKey = rdma.RemoteAddr, rdma.RKey
	}
}
