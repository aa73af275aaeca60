package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// maxBackoff doubles the timeout twice: the architecture allows up to four times it.
	maxBackoff = 2
	// While a request is in transit, its timeout is put off: by firstDelay, and then by twice as
	// much each time, up to maxDoublings times. Thousands of QPs may be waiting in this way.
	firstDelay   = 10 * clock.Millisecond
	maxDoublings = 3
	// An endless wait for a receive request polls less and less often, down to maxRNRWait.
	minRNRWait, maxRNRWait = 10 * clock.Microsecond, 20 * clock.Millisecond
)

// retries is what has happened since the last progress.
type retries struct {
	tries, rnrTries uint8
	// doublings is for the next time that the timeout is put off.
	doublings uint8
	// progressed is set if an ACK has come since the timer started, so that its expiry is no timeout.
	progressed bool
	// rewound is set if packets have been sent again, so that old responses may follow.
	rewound bool
	// inRNRWait is set during the wait that an RNR NAK asks for.
	inRNRWait bool
}

// startTimer makes sure that the timer runs. An ACK does not restart it, which would
// cost time on each message: it only sets progressed.
func (qp *QP) startTimer() {
	if s, timeout := &qp.req, qp.attr.Path.Timeout; timeout != 0 && !s.timer.IsSet() {
		s.progressed = false
		qp.adapter.Env.Clock.After(&s.timer, clock.Exponential(timeout)<<min(s.tries, maxBackoff))
	}
}

func (qp *QP) expire() {
	s, env := &qp.req, qp.adapter.Env
	switch {
	case s.inRNRWait:
		s.inRNRWait = false
		if owner, known := qp.Context.(Owner); known {
			owner.Resending()
		}
		qp.rewind()
		qp.startTimer()
	case s.acked >= s.ackRequested:
	case s.progressed:
		qp.startTimer()
	case qp.inTransit():
		env.Clock.After(&s.timer, firstDelay<<s.doublings)
		s.doublings = min(s.doublings+1, maxDoublings)
	default:
		qp.port.AddHW(node.AckTimeouts, 1)
		qp.retry("no ACK came in time")
	}
}

// inTransit reports whether the answer is late only because softib's processor is behind.
func (qp *QP) inTransit() bool {
	s := &qp.req
	awaitsResend := qp.waiting && s.next < s.ackRequested && s.acked >= s.probe
	return qp.adapter.Env.InTransit(&qp.exchange) || awaitsResend && qp.sendChannel().Flows()
}

// Owes implements link.Responder.
func (qp *QP) Owes(x *link.Exchange) (link.Channel, bool) {
	if qp.resp.exchange != x || qp.resp.replies.empty() {
		return link.Channel{}, false
	}
	return qp.sendChannel(), true
}

// sendChannel returns the port and virtual lane by which the QP's packets leave.
func (qp *QP) sendChannel() link.Channel {
	p := qp.port.Trunk()
	return link.Channel{Port: &p.Port, VL: p.Lane(0, qp.attr.Path.SL)}
}

// retryOnce is retry for a sign of a lost packet. One loss can cause many such signs, and only the first counts.
func (qp *QP) retryOnce(cause string) {
	if s := &qp.req; !s.rewound && !s.inRNRWait {
		qp.retry(cause)
	}
}

// retry sends again from the oldest packet outstanding, by the other path if this one
// has had its tries, or else gives up.
func (qp *QP) retry(cause string) {
	s := &qp.req
	spent := s.tries >= qp.attr.RetryCount
	switch {
	case qp.attr.Migration != Migrated && (spent || qp.port.State != link.Active):
		qp.migrate(cause)
	case spent:
		qp.failOldest(RetryExceeded, fmt.Sprintf("to QP %#x at LID %d was sent %d times, and %s",
			uint32(qp.attr.DestQP), qp.attr.Path.DLID, s.tries+1, cause))
		return
	default:
		s.tries++
		qp.explainUnanswered(why.Retry, fmt.Sprintf("sending again to QP %#x at LID %d: %s", uint32(qp.attr.DestQP), qp.attr.Path.DLID, cause))
		qp.rewind()
	}
	qp.adapter.Env.Clock.Stop(&s.timer)
	qp.startTimer()
}

// explainUnanswered records an event with the two ends of the path, by which a fault between them can be found.
func (qp *QP) explainUnanswered(kind why.Kind, cause string) {
	p := qp.port.Trunk()
	event := why.Event{Place: qp.adapter.Place(), Kind: kind, Reason: why.Unanswered, Cause: cause, From: p.LID, To: qp.attr.Path.DLID}
	event.QP = qp.number
	qp.adapter.Env.Explain(event)
}

// rewind goes back to the oldest packet outstanding.
func (qp *QP) rewind() {
	s := &qp.req
	s.cursor, s.next, s.probe, s.rewound = s.head, s.acked, 0, true
	s.attempt++
	qp.wake()
}

// waitAfterRNR waits as an RNR NAK asks, before the packet is sent again.
func (qp *QP) waitAfterRNR(syndrome wire.Syndrome) {
	s := &qp.req
	if s.inRNRWait {
		return
	}
	delay := clock.FromDuration(syndrome.RNRDelay())
	switch {
	case qp.attr.RNRRetry == maxRetries:
		delay = max(delay, min(minRNRWait<<min(s.rnrTries/4, 16), maxRNRWait))
	case s.rnrTries >= qp.attr.RNRRetry:
		qp.failOldest(RNRRetryExceeded, fmt.Sprintf("was sent %d times, and QP %#x at LID %d never had a receive request posted",
			s.rnrTries+1, uint32(qp.attr.DestQP), qp.attr.Path.DLID))
		return
	}
	s.rnrTries = max(s.rnrTries, s.rnrTries+1)
	s.inRNRWait, s.tries, s.doublings = true, 0, 0
	s.attempt++
	qp.adapter.Env.Clock.After(&s.timer, delay)
}
