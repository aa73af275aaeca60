package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// wordLen is the size of an atomic operand.
const wordLen = dma.WordLen

// An operation is what the transport must know of an Op.
type operation struct {
	name string
	did  CompletionOp
	// services has a bit for each QPType that offers it.
	services uint8
	// first, last and only are the opcodes of its packets.
	first, last, only wire.Opcode
	// answered is set if it needs more of a response than an ACK, consumes if it takes
	// a receive request, and local if it sends nothing.
	answered, consumes, local bool
}

const (
	onRC       = 1 << RC
	onReliable = onRC | 1<<RD
	onWriters  = onReliable | 1<<UC
	onUnraw    = onWriters | 1<<UD
	onAll      = onUnraw | 1<<RawIPv6 | 1<<RawEthertype
)

var operations = [...]operation{
	OpWrite:           {name: "write", did: DidWrite, services: onWriters, first: wire.WriteFirst, last: wire.WriteLast, only: wire.WriteOnly},
	OpWriteImm:        {name: "write with immediate data", did: DidWrite, services: onWriters, first: wire.WriteFirst, last: wire.WriteLastImm, only: wire.WriteOnlyImm, consumes: true},
	OpSend:            {name: "send", did: DidSend, services: onAll, first: wire.SendFirst, last: wire.SendLast, only: wire.SendOnly, consumes: true},
	OpSendImm:         {name: "send with immediate data", did: DidSend, services: onUnraw, first: wire.SendFirst, last: wire.SendLastImm, only: wire.SendOnlyImm, consumes: true},
	OpSendInvalidate:  {name: "send with invalidate", did: DidSend, services: onRC, first: wire.SendFirst, last: wire.SendLastInvalidate, only: wire.SendOnlyInvalidate, consumes: true},
	OpRead:            {name: "read", did: DidRead, services: onReliable, only: wire.ReadRequest, answered: true},
	OpCompareSwap:     {name: "compare and swap", did: DidCompareSwap, services: onReliable, only: wire.CompareSwap, answered: true},
	OpFetchAdd:        {name: "fetch and add", did: DidFetchAdd, services: onReliable, only: wire.FetchAdd, answered: true},
	OpFlush:           {name: "flush", did: DidFlush, services: onRC, only: wire.Flush, answered: true},
	OpAtomicWrite:     {name: "atomic write", did: DidAtomicWrite, services: onRC, only: wire.AtomicWrite, answered: true},
	OpLocalInvalidate: {name: "local invalidate", did: DidLocalInvalidate, services: onWriters, local: true},
	OpBind:            {name: "bind", did: DidBind, services: onWriters, local: true},
	OpNop:             {name: "no operation", did: DidSend, services: onAll, local: true},
	opResync:          {name: "resync", only: wire.Resync},
}

// unknown stands in for an Op that is none of the above.
var unknown operation

// opcode returns the operation code of packet i of n.
func (o *operation) opcode(i, n int) wire.Opcode {
	switch {
	case n == 1:
		return o.only
	case i == 0:
		return o.first
	case i == n-1:
		return o.last
	}
	return o.first.Middle()
}

// A request is a send request that the QP has taken from its queue.
type request struct {
	SendWR
	*operation
	// Its packets have the sequence numbers from start to before end.
	start, end uint64
	length     int
	// receives counts the requests that take a receive request, through this one.
	receives uint32
	begun    bool
	// scattered is set if Data holds the response, for the completion.
	scattered bool
	status    Status
	next      *request
}

// pull adds the queue's next request to the QP's list, unchecked, or returns nil.
func (qp *QP) pull() *request {
	a, s := qp.adapter, &qp.req
	r := a.spareRequests
	if r == nil {
		r = new(request)
		a.spareRequests = r
	}
	if !qp.config.Send.Next(&r.SendWR) {
		return nil
	}
	a.spareRequests, r.next = r.next, nil
	r.operation = &unknown
	if int(r.Op) < len(operations) {
		r.operation = &operations[r.Op]
	}
	r.start, r.end = s.assigned, s.assigned
	if s.head == nil {
		s.head = r
	} else {
		s.tail.next = r
	}
	s.tail, s.cursor = r, r
	return r
}

func (a *Adapter) recycle(r *request) {
	sges, data := r.SGEs[:0], r.Data[:0]
	*r = request{} // a literal with fields is built on the stack, and copying that stalls
	r.SGEs, r.Data, r.next = sges, data, a.spareRequests
	a.spareRequests = r
}

// load pulls a request, checks it and gives it its sequence numbers.
func (qp *QP) load() *request {
	r := qp.pull()
	if r == nil {
		return nil
	}
	if status, problem := qp.check(r); status != Success {
		qp.spoil(r, status, problem)
		return r
	}
	s := &qp.req
	if !r.local {
		packets := 1
		if r.length > qp.mtu && qp.config.Type.isConnected() {
			packets = (r.length + qp.mtu - 1) / qp.mtu
		}
		s.assigned += uint64(packets)
		r.end = s.assigned
	}
	if r.consumes {
		s.receives++
	}
	r.receives = s.receives
	return r
}

// check measures r, and says what is wrong with it, if anything.
func (qp *QP) check(r *request) (Status, string) {
	switch {
	case r.Malformed != "":
		return LocalQPOperationError, "is malformed: " + r.Malformed
	case r.Op == opResync && qp.context != nil:
		return Success, ""
	case r.services>>qp.config.Type&1 == 0:
		return LocalQPOperationError, fmt.Sprintf("is not possible on a %v QP", qp.config.Type)
	case r.local || r.Op == OpFlush || r.Op == OpAtomicWrite:
		return Success, ""
	case (r.Flags&Inline != 0 || len(r.Data) > 0) && r.answered:
		return LocalQPOperationError, "cannot be inline"
	case r.Flags&Inline != 0:
		r.length = len(r.Data)
	default:
		r.length = len(r.Data) + totalLen(r.SGEs)
	}
	need := Access(0)
	if r.answered {
		need = LocalWrite
	}
	switch {
	case r.length > MaxMessage:
		return LocalLengthError, "is longer than the limit of 2 GiB"
	case r.answered && r.Op != OpRead && r.length != wordLen:
		return LocalLengthError, "needs a buffer of exactly 8 bytes"
	case r.Flags&Inline == 0:
		if problem := qp.protection().checkLocal(r.SGEs, need); problem != "" {
			return LocalProtectionError, problem
		}
	}
	if qp.config.Type.isConnected() {
		return Success, ""
	}
	return qp.checkDatagram(r)
}

// spoil marks r as failed, and records why.
func (qp *QP) spoil(r *request, status Status, problem string) {
	if r.status == Success {
		r.status = status
		qp.explain(why.Failure, "%v of %d bytes %s (%v)", r.Op, r.length, problem, status)
	}
}

// retire takes the oldest request off the list, and completes it when its copies are done.
func (qp *QP) retire() {
	s := &qp.req
	r := s.head
	if s.head = r.next; s.cursor == r {
		s.cursor = r.next
	}
	if r.begun && r.answered {
		s.reads--
	}
	s.received = r.receives
	j := qp.newJob((*QP).completeSend)
	j.request = r
	j.submit()
}

func (qp *QP) completeSend(j *job) {
	r, s := j.request, &qp.req
	defer qp.adapter.recycle(r)
	if qp.context != nil {
		qp.context.completed(r)
		return
	}
	if s.failed {
		r.status = Flushed
	}
	s.failed = r.status != Success && qp.attr.State != RTS
	qp.config.Send.Retire()
	if r.Flags&Signaled != 0 || qp.config.SignalAll || r.status != Success {
		j.wc = Completion{ID: r.ID, QP: qp, Status: r.status, Op: r.did, Len: uint32(r.length)}
		if r.scattered && r.status == Success {
			j.wc.Data = r.Data
		}
		qp.config.SendCQ.push(&j.wc)
	}
}
