package verbs

import (
	"context"
	"fmt"
	"sync"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/host"
)

// A Status is the outcome of a request. The values are those of libibverbs.
type Status uint8

// The outcomes. After any but Success, an RC queue pair is in the error state, and its other requests are Flushed.
const (
	Success               Status = 0
	LocalLengthError      Status = 1
	LocalQPOperationError Status = 2
	LocalProtectionError  Status = 4
	Flushed               Status = 5
	MWBindError           Status = 6
	BadResponse           Status = 7
	LocalAccessError      Status = 8
	RemoteInvalidRequest  Status = 9
	RemoteAccessError     Status = 10
	RemoteOperationError  Status = 11
	RetryExceeded         Status = 12
	RNRRetryExceeded      Status = 13

	// These are outcomes of reliable datagrams.
	LocalRDDViolation      Status = 14
	RemoteInvalidRDRequest Status = 15
	RemoteAborted          Status = 16
	InvalidEECNumber       Status = 17
	InvalidEECState        Status = 18
)

// Error returns the name that libibverbs gives s, less its prefix.
func (s Status) Error() string { return adapter.Status(s).String() }

// A Completion reports one request. If it failed, only ID, QP and Status count.
type Completion struct {
	ID     uint64
	QP     *QP
	Status Status
	// Op is that of a send request, less any immediate data or invalidation. For a receive it is
	// Recv, or WriteImm if that took the request, in which case its memory is untouched.
	Op Op
	// Length is the number of bytes received. On a UD queue pair it counts the GRH's room.
	Length int
	Imm    uint32
	HasImm bool
	// Invalidated is the key of the window that a received SendInvalidate has ended, or 0.
	Invalidated uint32

	// These say where a datagram came from. With HasGRH, the buffer starts with one.
	HasGRH    bool
	SL        uint8
	SourceLID uint16
	SourceQP  uint32
	Ethertype uint16
}

// A CQ is a completion queue. If it overruns, it and its queue pairs fail.
type CQ struct {
	hiddenCQ
	device *Device
	inner  host.CQ
	scope  host.Scope
	filled fabric.Signal

	// mu lets a program poll without the fabric's lock.
	mu      sync.Mutex
	entries ring[Completion]
	overrun bool
}

// CreateCQ returns a queue with room for size completions.
func (d *Device) CreateCQ(size int) (*CQ, error) {
	if size < 1 || size > adapter.MaxCompletions {
		return nil, fmt.Errorf("a CQ holds from 1 to %d completions, not %d", adapter.MaxCompletions, size)
	}
	cq := &CQ{device: d, entries: ring[Completion]{limit: size}}
	cq.hiddenCQ = host.Hide(&cq.inner)
	return made(cq, d.within(&d.cqs, func() (err error) {
		if cq.inner.CQ, err = d.at.Adapter.CreateCQ((*completionQueue)(cq)); err != nil {
			return err
		}
		cq.inner.OnEvent = func(t adapter.EventType) { d.raise(Event{Type: EventType(t), CQ: cq}) }
		cq.scope.Open(&d.cqs, func() {
			_ = cq.inner.Destroy() // its users are closed first
			cq.wake(true)
		})
		return nil
	}))
}

func (cq *CQ) wake(closed bool) {
	if cq.filled.Wake(); cq.inner.Watch != nil {
		cq.inner.Watch(closed)
	}
}

// Close ends a queue that no queue pair uses, and each Wait on it.
func (cq *CQ) Close() error {
	return cq.device.within(&cq.scope, func() error {
		if err := cq.inner.Destroy(); err != nil {
			return err
		}
		return cq.scope.Close()
	})
}

// Poll moves the oldest completions to into, and returns their number. It never waits, so on the
// virtual clock it never lets time pass.
func (cq *CQ) Poll(into []Completion) (n int) {
	cq.mu.Lock()
	for ; n < len(into) && cq.entries.count > 0; n++ {
		into[n] = *cq.entries.pop()
	}
	cq.mu.Unlock()
	return n
}

// Wait returns when the queue is not empty. It fails if the queue is empty and has overrun.
func (cq *CQ) Wait(ctx context.Context) (err error) {
	ready := func() bool {
		cq.mu.Lock()
		defer cq.mu.Unlock()
		if cq.overrun && cq.entries.count == 0 {
			err = fmt.Errorf("the CQ of %d entries has overrun", cq.entries.limit)
		}
		return cq.entries.count > 0 || cq.overrun
	}
	if ready() {
		return err
	}
	d := cq.device
	d.fabric.Enter()
	defer d.fabric.Leave()
	if failure := d.at.Await(ctx, &cq.scope, &cq.filled, ready); failure != nil {
		return failure
	}
	return err
}

// Next waits for a completion and takes it. If the request failed, the error is its Status.
func (cq *CQ) Next(ctx context.Context) (Completion, error) {
	var one [1]Completion
	for cq.Poll(one[:]) == 0 {
		if err := cq.Wait(ctx); err != nil {
			return Completion{}, err
		}
	}
	if one[0].Status != Success {
		return one[0], one[0].Status
	}
	return one[0], nil
}

// A completionQueue is a CQ as the adapter sees it.
type completionQueue CQ

func (q *completionQueue) Push(c *adapter.Completion) bool {
	defer (*CQ)(q).wake(false)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.entries.full() {
		q.overrun = true
		return false
	}
	entry := q.entries.push()
	*entry = Completion{
		ID: c.ID, QP: c.QP.Context.(*QP), Status: Status(c.Status), Op: completedOp(c.Op), Length: int(c.Len),
		Imm: c.Imm, HasImm: c.Flags&adapter.WithImm != 0, HasGRH: c.Flags&adapter.WithGRH != 0,
		SL: uint8(c.SL), SourceLID: uint16(c.SLID), SourceQP: uint32(c.SrcQP), Ethertype: c.Ethertype,
	}
	if c.Flags&adapter.WithInvalidate != 0 {
		entry.Imm, entry.Invalidated = 0, c.Imm
	}
	return true
}

func completedOp(op adapter.CompletionOp) Op {
	switch op {
	case adapter.DidRecv:
		return Recv
	case adapter.DidRecvImm:
		return WriteImm
	case adapter.DidWrite:
		return Write
	case adapter.DidRead:
		return Read
	case adapter.DidCompareSwap:
		return CompareSwap
	case adapter.DidFetchAdd:
		return FetchAdd
	case adapter.DidAtomicWrite:
		return AtomicWrite
	case adapter.DidFlush:
		return Flush
	case adapter.DidLocalInvalidate:
		return LocalInvalidate
	case adapter.DidBind:
		return Bind
	default:
		return Send
	}
}
