package adapter

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// An EEC is an end-to-end context: a reliable connection to one other adapter, which
// all the RD QPs of a domain share, one message at a time. A hidden RC QP does the work.
// A request that fails harms only its own QP, and a Resync puts the context in step again.
type EEC struct {
	rcQP   *QP
	number uint32
	domain uint32

	// waiting holds the QPs whose oldest request is for this context.
	waiting []*QP
	// sending is set while rcQP has a request. Sender is the RD QP that the request is from, or nil if that has withdrawn it.
	sending bool
	sender  *QP
	// resync is set if a Resync must go before the next request.
	resync bool

	// receiver and origin are the two QPs of the message that last arrived.
	receiver *QP
	origin   wire.QPN
}

// opResync is the Op of the request that the context makes itself.
const opResync Op = 16

// CreateEEC returns a context in the reset state, for the RD QPs of a domain.
func (a *Adapter) CreateEEC(domain uint32) (*EEC, error) {
	if err := a.claim(EECs); err != nil {
		return nil, err
	}
	e := &EEC{domain: domain}
	e.number = a.eecs.add(e, 1, maxNumber)
	e.rcQP = &QP{
		object: object{adapter: a}, pd: &PD{adapter: a}, transport: wire.RD, context: e,
		config: QPConfig{Type: RC, Send: (*contextSends)(e), Recv: (*contextReceives)(e)},
	}
	e.rcQP.req.timer.Fire = e.rcQP.expire
	return e, nil
}

// Number returns the context's number.
func (e *EEC) Number() uint32 { return e.number }

// Query is as for an RC QP.
func (e *EEC) Query() QPAttr { return e.rcQP.Query() }

// Modify is as for an RC QP, but DestQP is the number of the peer's context, and the
// access flags and RNR timer that count are those of the QP that a message is for.
func (e *EEC) Modify(attr *QPAttr, mask AttrMask) error {
	if mask&AttrState != 0 && attr.State == Reset {
		e.stop()
		return nil
	}
	return e.rcQP.Modify(attr, mask)
}

// Destroy ends the context. The requests that need it fail.
func (e *EEC) Destroy() {
	if a := e.rcQP.adapter; !e.rcQP.destroyed {
		e.stop()
		e.rcQP.destroyed = true
		a.eecs.remove(e.number)
		a.used[EECs]--
	}
}

func (e *EEC) stop() {
	e.rcQP.reset()
	if e.sender != nil {
		e.waiting = append(e.waiting, e.sender)
	}
	e.sending, e.sender, e.resync = false, nil, false
	e.failWaiting()
}

func (e *EEC) failWaiting() {
	waiting := e.waiting
	e.waiting = nil
	for _, qp := range waiting {
		qp.failOldest(InvalidEECState, fmt.Sprintf("needs end-to-end context %#x, which has failed or been reset", e.number))
	}
}

// checkContext says what is wrong with the context that r names, if anything.
func (qp *QP) checkContext(r *request) (Status, string) {
	switch e := r.EEC; {
	case e == nil || e.rcQP.destroyed || e.rcQP.adapter != qp.adapter:
		return InvalidEECNumber, "names no end-to-end context of this adapter"
	case e.domain != qp.config.Domain:
		return LocalRDDViolation, fmt.Sprintf("names a context of domain %d, and the QP is in domain %d", e.domain, qp.config.Domain)
	case e.rcQP.attr.State != RTS:
		return InvalidEECState, fmt.Sprintf("names a context in state %v", e.rcQP.attr.State)
	}
	return Success, ""
}

// offerDatagram makes an RD QP wait at the context of its next request.
func (qp *QP) offerDatagram() {
	for n := 0; n < maxFlush && qp.req.head == nil && qp.attr.State == RTS; n++ {
		switch r := qp.load(); {
		case r == nil:
			return
		case r.status != Success:
			qp.failSend()
		case r.local:
			qp.runLocal(r)
		default:
			r.begun = true
			r.EEC.waiting = append(r.EEC.waiting, qp)
			r.EEC.rcQP.wake()
		}
	}
}

// withdraw takes an RD QP's request away from its context.
func (qp *QP) withdraw() {
	r := qp.req.head
	if qp.config.Type != RD || r == nil || !r.begun {
		return
	}
	e := r.EEC
	e.waiting = slices.DeleteFunc(e.waiting, func(other *QP) bool { return other == qp })
	if e.sender == qp {
		e.sender = nil
		e.abort()
	}
}

// stopReceiving ends the messages that are on their way into an RD QP. The receive
// requests that contexts hold for them are flushed, or else forgotten.
func (qp *QP) stopReceiving(flush bool) {
	if qp.config.Type != RD {
		return
	}
	for e := range qp.adapter.eecs.all() {
		if r := &e.rcQP.resp; e.receiver == qp {
			if r.hasRecv && flush {
				e.rcQP.failReceive(Flushed)
			}
			r.hasRecv, r.midMessage = false, 0
		}
	}
}

// abort gives up the request that is being sent, if there is one, and keeps the context usable.
func (e *EEC) abort() {
	qp, s := e.rcQP, &e.rcQP.req
	if s.head == nil {
		return
	}
	e.resync = true
	s.skipAll(qp)
	qp.retire()
}

// completed passes the status of the request that was being sent to its RD QP.
func (e *EEC) completed(r *request) {
	qp := e.sender
	e.sending, e.sender = false, nil
	e.rcQP.wake()
	if qp == nil {
		return
	}
	if qp.req.head.status = r.status; r.status != Success {
		qp.failSend()
		return
	}
	qp.retire()
	qp.checkDrained()
	qp.wake()
}

// contextSends is the send queue of a context's RC QP.
type contextSends EEC

func (e *contextSends) Next(wr *SendWR) bool {
	switch {
	case e.sending || e.rcQP.attr.State != RTS:
		return false
	case e.resync:
		e.resync, wr.Op = false, opResync
	case len(e.waiting) == 0:
		return false
	default:
		e.sender = e.waiting[0]
		e.waiting = slices.Delete(e.waiting, 0, 1)
		from := e.sender.req.head
		wr.SGEs, wr.Data = append(wr.SGEs, from.SGEs...), append(wr.Data, from.Data...)
		sges, data := wr.SGEs, wr.Data
		*wr = from.SendWR
		wr.SGEs, wr.Data, wr.RemoteQKey = sges, data, e.sender.qkeyFor(from)
	}
	e.sending = true
	return true
}

func (*contextSends) Retire() {}
func (*contextSends) Reset()  {}

// contextReceives is the receive queue of a context's RC QP.
type contextReceives EEC

func (e *contextReceives) Take(wr *RecvWR) bool {
	return e.rcQP.attr.State != Error && e.receiver.takeReceive(wr)
}

func (*contextReceives) Len() int { return 0 }
func (*contextReceives) Reset()   {}

// protection returns the domain that the keys of the QP's send requests are in.
func (qp *QP) protection() *PD {
	if e := qp.context; e != nil && e.sender != nil {
		return e.sender.pd
	}
	return qp.pd
}

// owner returns the QP that the arriving message is for.
func (qp *QP) owner() *QP {
	if qp.context != nil {
		return qp.context.receiver
	}
	return qp
}

func (e *EEC) address(t *link.Train, r *request) {
	t.EEC, t.DestQP, t.QKey = uint32(e.rcQP.attr.DestQP), r.RemoteQPN&wire.MulticastQPN, r.RemoteQKey
	if e.sender != nil {
		t.SrcQP = e.sender.number
	}
}

func (e *EEC) addressResponse(t *link.Train) {
	t.EEC, t.DestQP = uint32(e.rcQP.attr.DestQP), e.origin
}

func (a *Adapter) receiveReliableDatagram(p *node.Port, t *link.Train) {
	e := a.eecs.get(t.EEC)
	switch {
	case e == nil:
		p.Drop(t, link.Uncounted, why.NoReceiver, "a packet arrived for end-to-end context %#x, which does not exist", t.EEC)
	case !e.rcQP.admits(p, t):
	case t.Opcode.Has(wire.IsResponse):
		e.rcQP.takeResponse(t)
	case t.Opcode.Operation() == wire.Resync:
		e.takeResync(t)
	case t.PSN != e.rcQP.resp.expected || e.findReceiver(t):
		e.rcQP.takeRequest(t)
	}
}

// findReceiver makes the context's RC QP act for the RD QP that t names, or rejects t.
func (e *EEC) findReceiver(t *link.Train) bool {
	var problem string
	rcQP := e.rcQP
	qp := rcQP.adapter.QP(t.DestQP)
	switch e.origin = t.SrcQP; {
	case qp == nil || qp.config.Type != RD || qp.attr.State < RTR || qp.attr.State == Error:
		problem = "which is not an RD QP that is ready to receive"
	case qp.config.Domain != e.domain:
		problem = "which is in another domain than the context"
	case qp.attr.QKey != t.QKey:
		problem = fmt.Sprintf("whose Q_Key is %#x and not %#x", qp.attr.QKey, t.QKey)
	case rcQP.resp.hasRecv && qp != e.receiver:
		problem = "in the middle of a message for another"
	default:
		e.receiver, rcQP.pd = qp, qp.pd
		rcQP.attr.Access, rcQP.attr.MinRNRTimer = qp.attr.Access, qp.attr.MinRNRTimer
		return true
	}
	rcQP.reject(t, wire.NAKInvalidRDRequest, fmt.Sprintf("a reliable datagram arrived for QP %#x, %s", uint32(t.DestQP), problem))
	return false
}

// takeResync skips the packets that the peer has given up.
func (e *EEC) takeResync(t *link.Train) {
	qp, r := e.rcQP, &e.rcQP.resp
	if t.PSN.Sub(r.expected) >= 0 {
		r.expected, r.midMessage, r.sentNAK = t.PSN.Add(1), 0, false
		r.failed, r.forcedStatus = false, Success
		r.replies.clear()
		if r.hasRecv {
			e.receiver.explain(why.Failure, "the sender gave up a message half way (%v)", RemoteAborted)
			qp.failReceive(RemoteAborted)
		}
	}
	qp.reply(reply{op: wire.Acknowledge, psn: t.PSN, syndrome: wire.ACKNoCredits})
	t.Free()
}
