package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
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
	// An endless wait for a receive request polls less and less often, down to maxRest.
	minRest, maxRest = 10 * clock.Microsecond, 20 * clock.Millisecond
)

// retries is what has happened since the last progress.
type retries struct {
	tries, rnrTries uint8
	// doublings is for the next time that the timeout is put off.
	doublings uint8
	// moved is set if the timer was running for an earlier packet than the oldest now.
	moved bool
	// rewound is set if packets have been sent again, so that old responses may follow.
	rewound bool
	// resting is set during the wait that an RNR NAK asks for.
	resting bool
}

// startTimer makes sure that the timer runs. An ACK does not stop or move it, which
// would cost time on each message: it only sets moved.
func (qp *QP) startTimer() {
	if s, timeout := &qp.req, qp.attr.Path.Timeout; timeout != 0 && !s.timer.IsSet() {
		s.moved = false
		qp.adapter.Env.Clock.After(&s.timer, clock.Exponential(timeout)<<min(s.tries, maxBackoff))
	}
}

func (qp *QP) expire() {
	s, env := &qp.req, qp.adapter.Env
	switch {
	case s.resting:
		s.resting = false
		qp.rewind()
		qp.startTimer()
	case s.acked >= s.asked:
	case s.moved:
		qp.startTimer()
	case qp.inTransit():
		env.Clock.After(&s.timer, firstDelay<<s.doublings)
		s.doublings = min(s.doublings+1, maxDoublings)
	default:
		qp.retry("no ACK came in time")
	}
}

// inTransit reports whether the answer is late only because softib's processor is behind.
func (qp *QP) inTransit() bool {
	s := &qp.req
	awaitsResend := qp.inLine && s.next < s.asked && s.acked >= s.probe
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

// retryOnce is retry for news of a loss, which may come many times over.
func (qp *QP) retryOnce(cause string) {
	if s := &qp.req; !s.rewound && !s.resting {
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
		qp.abandon(RetryExceeded, fmt.Sprintf("to QP %#x at LID %d was sent %d times, and %s",
			uint32(qp.attr.DestQP), qp.attr.Path.DLID, s.tries+1, cause))
		return
	default:
		s.tries++
		qp.explain(why.Retry, "sending again to QP %#x at LID %d: %s", uint32(qp.attr.DestQP), qp.attr.Path.DLID, cause)
		qp.rewind()
	}
	qp.adapter.Env.Clock.Stop(&s.timer)
	qp.startTimer()
}

// rewind goes back to the oldest packet outstanding.
func (qp *QP) rewind() {
	s := &qp.req
	s.cursor, s.next, s.probe, s.rewound = s.head, s.acked, 0, true
	s.round++
	qp.wake()
}

// rest waits as an RNR NAK asks, before the packet is sent again.
func (qp *QP) rest(syndrome wire.Syndrome) {
	s := &qp.req
	if s.resting {
		return
	}
	delay := clock.FromDuration(syndrome.RNRDelay())
	switch {
	case qp.attr.RNRRetry == maxRetries:
		delay = max(delay, min(minRest<<min(s.rnrTries/4, 16), maxRest))
	case s.rnrTries >= qp.attr.RNRRetry:
		qp.abandon(RNRRetryExceeded, fmt.Sprintf("was sent %d times, and QP %#x at LID %d never had a receive request posted",
			s.rnrTries+1, uint32(qp.attr.DestQP), qp.attr.Path.DLID))
		return
	}
	s.rnrTries = max(s.rnrTries, s.rnrTries+1)
	s.resting, s.tries, s.doublings = true, 0, 0
	s.round++
	qp.adapter.Env.Clock.After(&s.timer, delay)
}
