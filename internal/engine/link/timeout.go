package link

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// timeoutSteps is the number of steps in which a live fabric counts a Timeout.
const timeoutSteps = 4

// A Timeout is a timer for the answer to a MAD, which leaves out the delays that softib causes.
//
// The answer may have to come from a program, and programs cannot act while the fabric's process
// does not run. So a live fabric counts the time in steps, each of which starts when the one before
// has fired. A stop of any length then uses up only one step. A step does not count at all if it
// ends while a MAD between the two ports is in transit.
//
// Its owner embeds it and sets Fire once. A Timeout that is running must not be copied.
type Timeout struct {
	Fire func()

	env         *Env
	timer       clock.Timer
	local, peer wire.LID
	step, left  clock.Time
}

// Start sets or moves t, for an answer from the port with the LID peer to the one with local.
func (t *Timeout) Start(e *Env, local, peer wire.LID, span clock.Time) {
	if t.timer.Fire == nil {
		t.timer.Fire = t.endStep
	}
	t.env, t.local, t.peer, t.step, t.left = e, local, peer, span, span
	if e.Live {
		t.step = span/timeoutSteps + 1
	}
	t.beginStep()
}

// Stop cancels t, if it is running.
func (t *Timeout) Stop() {
	if t.timer.IsSet() {
		t.env.Clock.Stop(&t.timer)
	}
}

func (t *Timeout) beginStep() { t.env.Clock.After(&t.timer, min(t.step, t.left)) }

func (t *Timeout) endStep() {
	if !t.env.managementInTransit(t.local, t.peer) {
		t.left -= t.step
	}
	if t.left > 0 {
		t.beginStep()
	} else {
		t.Fire()
	}
}
