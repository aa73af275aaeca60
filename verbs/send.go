package verbs

import (
	"errors"
	"fmt"
	"math"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// An Op is a kind of request.
type Op uint8

// The kinds of request. RC has all, RD those up to FetchAdd, UC those up to WriteImm, LocalInvalidate and
// Bind, UD Send and SendImm, and a raw queue pair only Send.
const (
	Send Op = iota
	SendImm
	Write
	WriteImm
	Read
	// CompareSwap and FetchAdd work on an aligned word of 8 bytes, in the machine's byte order.
	// Local receives its old value.
	CompareSwap
	FetchAdd
	// AtomicWrite stores Value in an aligned word, all at once.
	AtomicWrite
	// Flush completes when earlier writes to the Value bytes at Remote are visible to all. It needs RemoteFlush.
	Flush
	// SendInvalidate is a Send that ends the binding of the peer's type 2 window with Remote.Key.
	SendInvalidate
	// LocalInvalidate ends the binding of our own type 2 window with Remote.Key.
	LocalInvalidate
	// Bind and Recv appear only in completions: those of PostBind and PostRecv.
	Bind
	Recv
)

var adapterOps = [...]adapter.Op{
	adapter.OpSend, adapter.OpSendImm, adapter.OpWrite, adapter.OpWriteImm, adapter.OpRead, adapter.OpCompareSwap, adapter.OpFetchAdd,
	adapter.OpAtomicWrite, adapter.OpFlush, adapter.OpSendInvalidate, adapter.OpLocalInvalidate, adapter.OpBind,
}

func (o Op) String() string {
	switch {
	case o < Recv:
		return adapterOps[o].String()
	case o == Recv:
		return "receive"
	}
	return fmt.Sprintf("operation %d", uint8(o))
}

// Flags modify a send request.
type Flags uint8

// The flags.
const (
	// Unsignaled gives no completion, unless the request fails.
	Unsignaled Flags = 1 << iota
	// Fence holds the request until earlier reads and atomic operations are complete.
	Fence
	// Solicited asks for an event at a receiver that waits only for such messages.
	Solicited
)

// The limits of one request.
const (
	MaxSGE    = adapter.MaxSGE
	MaxInline = adapter.MaxInline
)

// A SendWR is a request for the send queue. Nothing in it is used after PostSend returns, but
// the memory that its SGEs name.
type SendWR struct {
	// ID comes back in the completion.
	ID    uint64
	Op    Op
	Flags Flags
	// Local, and then More, is the memory to send or to read into. A zero Local is no memory.
	Local SGE
	More  []SGE
	// Inline, if not nil, is sent in their place. It needs no region.
	Inline []byte
	// Imm is for SendImm and WriteImm.
	Imm uint32
	// Remote is the peer's memory, for all but Send and SendImm. To invalidate, only its Key counts.
	Remote Remote
	// Compare is for CompareSwap. Value is the word to swap in, add or write, or the length to flush.
	Compare, Value uint64
	// To is for a queue pair that sends datagrams.
	To Destination
}

// PostSend queues requests, in order. If it returns an error, it has queued none.
func (qp *QP) PostSend(requests ...SendWR) error {
	f := qp.pd.device.fabric
	f.Enter()
	defer f.Leave()
	if err := qp.checkRoom(len(requests)); err != nil {
		return err
	}
	for i := range requests {
		if err := qp.check(&requests[i]); err != nil {
			return err
		}
	}
	for i := range requests {
		requests[i].copyTo(qp.sends.push())
	}
	qp.inner.Doorbell()
	return nil
}

// checkRoom says why the send queue cannot take n more requests.
func (qp *QP) checkRoom(n int) error {
	switch {
	case qp.inner.Scope.Closed():
		return ErrClosed
	case qp.inner.State() < adapter.RTS:
		return errors.New("the queue pair is not connected yet")
	case qp.sends.count+n > qp.sends.limit:
		return ErrQueueFull
	}
	return nil
}

func (qp *QP) check(r *SendWR) error {
	switch {
	case r.Op >= Bind:
		return fmt.Errorf("PostSend takes no %v", r.Op)
	case len(r.More) >= MaxSGE:
		return fmt.Errorf("a request has at most %d SGEs, not %d", MaxSGE, 1+len(r.More))
	case len(r.Inline) > MaxInline:
		return fmt.Errorf("at most %d bytes go inline, not %d", MaxInline, len(r.Inline))
	case r.Inline != nil && r.Op >= Read && r.Op != SendInvalidate:
		return fmt.Errorf("a %v cannot be inline", r.Op)
	case r.Op == Flush && r.Value > math.MaxUint32:
		return fmt.Errorf("a flush covers less than 4 GiB, not %d bytes", r.Value)
	case qp.inner.Type() == adapter.RD:
		if r.To.EEC == nil {
			return errors.New("a reliable datagram needs an EEC in To")
		}
	case qp.inner.Type() >= adapter.UD && (r.To.AH == nil || r.To.AH.scope.Closed()):
		return errors.New("a datagram needs an open address handle in To")
	}
	return nil
}

func (r *SendWR) copyTo(wr *adapter.SendWR) {
	*wr = adapter.SendWR{
		ID: r.ID, Op: adapterOps[r.Op], Imm: r.Imm, SGEs: wr.SGEs[:0], Data: wr.Data[:0],
		RemoteAddr: r.Remote.Addr, RKey: r.Remote.Key, Compare: r.Compare, SwapAdd: r.Value,
		RemoteQPN: wire.QPN(r.To.QPN) & wire.MulticastQPN, RemoteQKey: r.To.QKey, Ethertype: r.To.Ethertype,
	}
	switch r.Op {
	case Flush:
		wr.FlushLen, wr.Placement = uint32(r.Value), adapter.PlaceGlobal
	case SendInvalidate, LocalInvalidate:
		wr.Imm = r.Remote.Key
	default:
	}
	if r.To.EEC != nil {
		wr.EEC = r.To.EEC.inner
	}
	if r.To.AH != nil {
		wr.AH = r.To.AH.inner
	}
	if r.Flags&Unsignaled == 0 {
		wr.Flags |= adapter.Signaled
	}
	if r.Flags&Fence != 0 {
		wr.Flags |= adapter.Fence
	}
	if r.Flags&Solicited != 0 {
		wr.Flags |= adapter.Solicited
	}
	if r.Inline != nil {
		wr.Flags, wr.Data = wr.Flags|adapter.Inline, append(wr.Data, r.Inline...)
	} else {
		wr.SGEs = appendSGEs(wr.SGEs, r.Local, r.More)
	}
}

func appendSGEs(to []adapter.SGE, first SGE, more []SGE) []adapter.SGE {
	if first != (SGE{}) {
		to = append(to, adapter.SGE{Addr: first.Addr, Len: first.Length, LKey: first.Key})
	}
	for _, s := range more {
		to = append(to, adapter.SGE{Addr: s.Addr, Len: s.Length, LKey: s.Key})
	}
	return to
}

// A sendQueue holds each request until it is done.
type sendQueue struct {
	ring[adapter.SendWR]
	given int
}

func (q *sendQueue) Next(wr *adapter.SendWR) bool {
	if q.given == q.count {
		return false
	}
	from, sges, data := q.at(q.given), wr.SGEs, wr.Data
	q.given++
	*wr = *from
	wr.SGEs, wr.Data = sges, data
	wr.SGEs, wr.Data = append(wr.SGEs, from.SGEs...), append(wr.Data, from.Data...)
	return true
}

func (q *sendQueue) Retire() {
	q.pop()
	q.given--
}

func (q *sendQueue) Reset() { q.count, q.given = 0, 0 }
