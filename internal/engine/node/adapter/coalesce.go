package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// An ACK also acknowledges the messages before it. So, as on hardware, the messages that are placed
// together get one ACK. The job that ends a message notes its ACK when it is done, and the ACK
// that was noted last is sent when the adapter has finished all such jobs.

// An ack is a positive acknowledgement that has not been sent.
type ack struct {
	due      bool
	syndrome wire.Syndrome
	psn      wire.PSN
	msn      uint32
}

// A coalescer holds a QP's latest ACK.
type coalescer struct {
	ack
	work link.Work
}

// mayCoalesce is false if the ACK must follow other replies. It is also false where time is
// simulated, since the packets there must not depend on how copies are batched.
func (qp *QP) mayCoalesce() bool {
	env := qp.adapter.Env
	return env.Live && !env.Timed && qp.resp.replies.empty() && qp.context == nil
}

func (qp *QP) noteAck(a ack) {
	r, c := &qp.resp, &qp.coalescer
	if r.failed && a.psn.Sub(r.failedAt) >= 0 {
		return
	}
	if c.ack = a; c.work.Run == nil {
		c.work.Run, c.work.Urgent = qp.sendAck, true
	}
	qp.adapter.Env.Schedule(&c.work)
}

// sendAck sends the ACK that has been noted, if any.
func (qp *QP) sendAck() {
	if c := &qp.coalescer; c.due {
		c.due = false
		t := qp.newResponse(&reply{op: wire.Acknowledge, psn: c.psn, syndrome: c.syndrome, msn: c.msn})
		t.Load(nil, 0)
		transmit(qp.port, t)
	}
}
