package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// wordLen is the size of an atomic operand.
const wordLen = dma.WordLen

// An operation is what the transport must know of an Op.
type operation struct {
	name         string
	completionOp CompletionOp
	// services has a bit for each QPType that offers it.
	services uint8
	// first, last and only are the opcodes of its packets.
	first, last, only wire.Opcode
	// needsResponse is set if an ACK is not enough, takesReceive if it uses one of the peer's
	// receive requests, and local if it sends nothing.
	needsResponse, takesReceive, local bool
}

const (
	onRC           = 1 << RC
	onReliable     = onRC | 1<<RD
	onWriters      = onReliable | 1<<UC
	onIBTransports = onWriters | 1<<UD
	onAll          = onIBTransports | 1<<RawIPv6 | 1<<RawEthertype
)

var operations = [...]operation{
	OpWrite: {name: "write", completionOp: DidWrite, services: onWriters, first: wire.WriteFirst, last: wire.WriteLast, only: wire.WriteOnly},
	OpWriteImm: {
		name: "write with immediate data", completionOp: DidWrite, services: onWriters,
		first: wire.WriteFirst, last: wire.WriteLastImm, only: wire.WriteOnlyImm, takesReceive: true,
	},
	OpSend: {
		name: "send", completionOp: DidSend, services: onAll,
		first: wire.SendFirst, last: wire.SendLast, only: wire.SendOnly, takesReceive: true,
	},
	OpSendImm: {
		name: "send with immediate data", completionOp: DidSend, services: onIBTransports,
		first: wire.SendFirst, last: wire.SendLastImm, only: wire.SendOnlyImm, takesReceive: true,
	},
	OpSendInvalidate: {
		name: "send with invalidate", completionOp: DidSend, services: onRC,
		first: wire.SendFirst, last: wire.SendLastInvalidate, only: wire.SendOnlyInvalidate, takesReceive: true,
	},
	OpRead:            {name: "read", completionOp: DidRead, services: onReliable, only: wire.ReadRequest, needsResponse: true},
	OpCompareSwap:     {name: "compare and swap", completionOp: DidCompareSwap, services: onReliable, only: wire.CompareSwap, needsResponse: true},
	OpFetchAdd:        {name: "fetch and add", completionOp: DidFetchAdd, services: onReliable, only: wire.FetchAdd, needsResponse: true},
	OpFlush:           {name: "flush", completionOp: DidFlush, services: onRC, only: wire.Flush, needsResponse: true},
	OpAtomicWrite:     {name: "atomic write", completionOp: DidAtomicWrite, services: onRC, only: wire.AtomicWrite, needsResponse: true},
	OpLocalInvalidate: {name: "local invalidate", completionOp: DidLocalInvalidate, services: onWriters, local: true},
	OpBind:            {name: "bind", completionOp: DidBind, services: onWriters, local: true},
	OpNop:             {name: "no operation", completionOp: DidSend, services: onAll, local: true},
	opResync:          {name: "resync", only: wire.Resync},

	OpMaskedCompareSwap: {name: "masked compare and swap", completionOp: DidCompareSwap, services: onRC, only: wire.MaskedCompareSwap, needsResponse: true},
	OpMaskedFetchAdd:    {name: "masked fetch and add", completionOp: DidFetchAdd, services: onRC, only: wire.MaskedFetchAdd, needsResponse: true},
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
	// rolled is set once chaos has chosen whether it starts late.
	rolled bool
	// scattered is set if Data holds the response, for the completion.
	scattered bool
	status    Status
	note      *link.Note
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
	qp.countSignal(r)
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
		qp.markFailed(r, status, problem)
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
		if qp.Observer != nil {
			r.note = qp.Observer.Sending(r.Op, r.length)
		}
	}
	if r.takesReceive {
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
	case r.services>>qp.config.Type&1 == 0 || r.Op.isMasked() && !qp.config.MaskedAtomics:
		return LocalQPOperationError, fmt.Sprintf("is not possible on a %v QP", qp.config.Type)
	case r.local || r.Op == OpFlush || r.Op == OpAtomicWrite:
		return Success, ""
	case (r.Flags&Inline != 0 || len(r.Data) > 0) && r.needsResponse:
		return LocalQPOperationError, "cannot be inline"
	case r.Flags&Inline != 0:
		r.length = len(r.Data)
	default:
		r.length = len(r.Data) + totalLen(r.SGEs)
	}
	need := Access(0)
	if r.needsResponse {
		need = LocalWrite
	}
	switch {
	case r.length > MaxMessage:
		return LocalLengthError, "is longer than the limit of 2 GiB"
	case r.needsResponse && r.Op != OpRead && r.length != wordLen && (r.length != halfWordLen || !r.Op.isMasked()):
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

// markFailed marks r as failed, and records why.
func (qp *QP) markFailed(r *request, status Status, problem string) {
	if r.status != Success {
		return
	}
	r.status = status
	if cause := fmt.Sprintf("%v of %d bytes %s (%v)", r.Op, r.length, problem, status); status == RetryExceeded {
		qp.explainUnanswered(why.Failure, cause)
		qp.adapter.Env.Tell(qp.Finding(finding.RequestUnanswered, r.Posted, "%s", cause))
	} else {
		qp.explainFailure(r.Posted, r.SGEs, cause)
	}
}

// retire takes the oldest request off the list, and completes it when its copies are done.
func (qp *QP) retire() {
	s := &qp.req
	r := s.head
	if s.head = r.next; s.cursor == r {
		s.cursor = r.next
	}
	if r.begun && r.needsResponse {
		s.reads--
	}
	s.received = r.receives
	if r.status == Success && r.Flags&Signaled == 0 && !qp.config.SignalAll && !s.failed && qp.context == nil && !qp.adapter.Copying() {
		// It has no completion and nothing to wait for, so it needs no job.
		qp.config.Send.Retire()
		qp.adapter.recycle(r)
		return
	}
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
		j.wc = Completion{ID: r.ID, QP: qp, Status: r.status, Op: r.completionOp, Len: uint32(r.length), Note: r.note}
		if r.scattered && r.status == Success {
			j.wc.Data = r.Data
		}
		qp.config.SendCQ.push(&j.wc)
	}
}
