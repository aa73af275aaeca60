//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/linux/abi"
)

// maxModerationPeriod is in microseconds.
const maxModerationPeriod = 1<<12 - 1

// A moderation holds a CQ's event back for a period, or until it stands for count completions.
type moderation struct {
	// A period of 0 holds nothing back, and a count of 0 has no effect.
	period clock.Time
	count  uint16
	// The timer is set while an event is held. That stands for seen completions so far.
	timer clock.Timer
	seen  int
}

func (c *Context) modifyCQ(_ *Command, req *abi.UverbsExModifyCQ, _ *none) error {
	cq, err := c.cqs.find(req.CQHandle)
	switch {
	case err != nil:
		return err
	case !c.provider.Moderation || req.AttrMask != abi.IB_CQ_ATTR_MODERATE:
		return Unsupported("attribute of a CQ but a ConnectX's moderation")
	case req.CQPeriod > maxModerationPeriod:
		return Invalid("a period of %d µs is above the limit of %d", req.CQPeriod, maxModerationPeriod)
	}
	m := &cq.moderation
	m.period, m.count, m.timer.Fire = clock.Time(req.CQPeriod)*clock.Microsecond, req.CQCount, cq.sendEvent
	return nil
}

// Notify gives the program a completion event, now or when the CQ's moderation allows.
func (cq *CQ) Notify() {
	switch m := &cq.moderation; {
	case m.period == 0 || m.count == 1:
		cq.sendEvent()
	case !m.timer.IsSet():
		m.seen = 1
		cq.context.Adapter.Env.Clock.After(&m.timer, m.period)
	}
}

// countHeldCompletion is called for each completion that comes while an event is held.
func (cq *CQ) countHeldCompletion() {
	m := &cq.moderation
	if m.seen++; m.seen == int(m.count) {
		cq.context.Adapter.Env.Clock.After(&m.timer, 0)
	}
}

// release follows the end of the adapter's CQ.
func (cq *CQ) release() {
	cq.context.unlock(cq.locked)
	cq.context.Adapter.Env.Clock.Stop(&cq.moderation.timer)
	if cq.recorded != nil {
		cq.recorded.Close()
	}
	cq.Ring.Release()
	if cq.strict != nil {
		cq.strict.released = true
		cq.context.know(cq.cookie, nil)
	}
}
