package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
)

// An arming says which completion causes the next notification.
type arming uint8

const (
	unarmed arming = iota
	armedSolicited
	armedAny
)

// A CQ is a completion queue.
type CQ struct {
	object
	// OnNotify, if set, is called once for each Arm, after the completion that it waited for.
	OnNotify func()

	queue   CompletionQueue
	users   int
	armed   arming
	overrun bool
	notify  link.Work
	// completed counts its completions.
	completed uint64
	// Under chaos, armedAfter is what completed was at the last arming.
	chaos      bool
	armedAfter uint64
}

// CreateCQ returns a CQ that fills queue.
func (a *Adapter) CreateCQ(queue CompletionQueue) (*CQ, error) {
	if err := a.claim(CQs); err != nil {
		return nil, err
	}
	cq := &CQ{object: object{adapter: a, Made: a.Env.Caller}, queue: queue}
	cq.notify.Urgent = true
	cq.notify.Run = func() {
		if !cq.destroyed && cq.OnNotify != nil {
			cq.OnNotify()
		}
	}
	return cq, nil
}

// Arm asks for a notification at the next completion, or at the next that is solicited or failed.
func (cq *CQ) Arm(solicitedOnly bool) {
	if solicitedOnly {
		cq.armed = max(cq.armed, armedSolicited)
	} else {
		cq.armed = armedAny
	}
}

// Destroy ends a CQ that no QP uses.
func (cq *CQ) Destroy() error {
	if cq.users > 0 {
		return cq.adapter.Refuse(ErrBusy, 0, "the CQ is still used by %d work queues", cq.users)
	}
	if !cq.destroyed {
		cq.destroyed = true
		cq.adapter.used[CQs]--
	}
	return nil
}

func (cq *CQ) push(c *Completion) {
	if cq.completed++; c.Status != Success {
		countFailure(c)
	}
	if cq.overrun || !cq.queue.Push(c) {
		cq.overflow(c.QP)
		return
	}
	if cq.armed == armedAny || cq.armed == armedSolicited && (c.Solicited || c.Status != Success) {
		cq.armed = unarmed
		cq.adapter.Env.Schedule(&cq.notify)
	}
}

// overflow ends the use of the CQ, and of a QP that has lost a completion to it.
func (cq *CQ) overflow(qp *QP) {
	if !cq.overrun {
		cq.overrun = true
		qp.explain(why.Failure, "its CQ overran: completions came faster than the program polled them")
		cq.raise(EventCQError)
	}
	epoch := qp.epoch
	cq.adapter.AfterCopies(func() {
		if qp.epoch == epoch {
			qp.enterError(EventQPFatal)
		}
	})
}
