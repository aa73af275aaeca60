package adapter

import "github.com/softib/softib/internal/engine/why"

// maxFlush bounds one flush, whatever a program does to its queues meanwhile.
const maxFlush = 2 * (MaxWR + 1)

// Fail puts the QP in the error state as a fault of the adapter would, with EventQPFatal.
func (qp *QP) Fail() {
	qp.explain(why.Failure, "an injected fault put the QP in the error state")
	qp.enterError(EventQPFatal)
}

// enterError stops the QP, and completes all its requests.
func (qp *QP) enterError(event EventType) {
	if qp.attr.State == Error {
		return
	}
	qp.attr.State, qp.attr.Draining = Error, false
	qp.resp.replies.clear()
	qp.forgetEarly()
	qp.raise(event)
	if qp.context != nil {
		qp.context.failWaiting()
	}
	qp.flushSends()
	qp.stopReceiving(true)
	qp.flushReceives()
	if qp.config.SRQ != nil || qp.xrc == XRCRecv {
		qp.raise(EventLastWQE)
	}
}

// failSend ends the oldest request, whose status is set. Only on a reliable connection
// does that stop the receive queue too.
func (qp *QP) failSend() {
	switch {
	case qp.context != nil && qp.req.head != nil && qp.req.head.status != RetryExceeded && qp.req.head.status != BadResponse:
		qp.context.abort()
	case qp.config.Type == RC:
		qp.enterError(noEvent)
	case qp.attr.State == RTS || qp.attr.State == SQD:
		qp.attr.State, qp.attr.Draining = SQE, false
		qp.flushSends()
	}
}

func (qp *QP) flushSends() {
	s := &qp.req
	qp.withdraw()
	s.skipAll(qp)
	for range maxFlush {
		if s.head == nil && qp.pull() == nil {
			break
		}
		if s.head.status == Success {
			s.head.status = Flushed
		}
		qp.retire()
	}
}

// skipAll gives up all the packets of the requests under way.
func (s *requester) skipAll(qp *QP) {
	qp.adapter.Env.Clock.Stop(&s.timer)
	// An unreliable request completes as soon as its trains are submitted, so they must still be sent.
	if qp.config.Type == RC {
		s.attempt++
	}
	s.retries, s.probe = retries{}, 0
	s.next, s.acked, s.sent, s.ackRequested = s.assigned, s.assigned, s.assigned, s.assigned
}

func (qp *QP) flushReceives() {
	r := &qp.resp
	for range maxFlush {
		if !r.hasRecv && (qp.config.SRQ != nil || !qp.pullReceive()) {
			break
		}
		qp.failReceive(Flushed)
	}
}

// reset forgets all but the QP's identity. Nothing completes.
func (qp *QP) reset() {
	qp.sendAck()
	qp.withdraw()
	qp.stopReceiving(false)
	qp.forgetEarly()
	qp.epoch++
	qp.adapter.Env.Clock.Stop(&qp.req.timer)
	qp.req = requester{timer: qp.req.timer}
	qp.resp = responder{}
	qp.attr, qp.port = QPAttr{}, nil
}

// checkDrained ends the draining of the send queue once no request is under way.
func (qp *QP) checkDrained() {
	if head := qp.req.head; qp.attr.Draining && (head == nil || !head.begun) {
		qp.attr.Draining = false
		if qp.attr.NotifyDrained {
			qp.raise(EventSQDrained)
		}
	}
}
