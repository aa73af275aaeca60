package madport

import (
	"errors"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Call is a request that awaits its response. The caller owns it, must not
// copy or overwrite it once started, and may change its fields and start it again
// from Done or later, which allocates nothing.
type Call struct {
	To Address
	// MAD is kept for retries. Start sets the upper half of its transaction id,
	// and picks the lower half too if the whole id is 0 and KeepTID is not set.
	MAD     mad.MAD
	KeepTID bool
	// Timeout is the wait for each try; there are Retries more after the first.
	// With no Timeout, no response is expected.
	Timeout time.Duration
	Retries int
	// Done is given the response, or nil if none came. It never runs inside Start.
	Done func(c *Call, response *Message)

	agent     *Agent // while under way
	timer     link.Timeout
	triesLeft int
	tid       uint64
	next      *Call  // in its chain of the callTable
	window    window // of an RMPP message
	// unanswered has a bit for each SMP of a run that has no response yet.
	unanswered uint64
}

// UnderWay reports whether c has been started, and Done is still to come.
func (c *Call) UnderWay() bool { return c.agent != nil }

// Delivered reports whether c is an RMPP message that has been acknowledged whole
// and expects no response.
func (c *Call) Delivered() bool {
	return c.window.total > 0 && !c.window.open() && (c.Timeout <= 0 || c.MAD.IsResponse())
}

// Start sends c.MAD. Unless it returns an error, or c is one packet with no Timeout,
// it arranges for c.Done.
func (a *Agent) Start(c *Call) error {
	if err := a.check(c.MAD); err != nil {
		return err
	}
	switch {
	case c.agent != nil:
		return ErrDuplicate
	case c.MAD.IsResponse():
	case c.MAD.TID() == 0 && !c.KeepTID:
		c.MAD.SetTID(a.NextTID())
	default:
		c.MAD.SetTID(a.ownTID(c.MAD.TID()))
	}
	if c.unanswered = 0; c.Timeout <= 0 && !a.segments(c.MAD) {
		return a.port.send(&c.To, c.MAD)
	}
	return a.begin(c)
}

// ErrNoAnswer is for a request whose every try went unanswered.
var ErrNoAnswer = errors.New("there is no answer")

// Exchange starts a call that has a Timeout, and gives done a copy of the response, or why there
// is none. A status other than success is an error too.
func (a *Agent) Exchange(c Call, done func(response mad.MAD, err error)) {
	c.Done = func(_ *Call, response *Message) {
		if response == nil {
			done(nil, ErrNoAnswer)
		} else {
			done(slices.Clone(response.MAD), response.MAD.Status().Err())
		}
	}
	if err := a.Start(&c); err != nil {
		done(nil, err)
	}
}

func (a *Agent) begin(c *Call) error {
	if a.duplicates(c) {
		return ErrDuplicate
	}
	c.triesLeft, c.window = c.Retries, window{}
	var err error
	if a.segments(c.MAD) {
		if a.sendingBytes+len(c.MAD) > MaxMessage {
			return ErrBusy
		}
		c.window = window{total: segmentCount(c.MAD), limit: 1}
		a.sendingBytes += len(c.MAD)
		a.sendWindow(c)
	} else if err = a.port.send(&c.To, c.MAD); err != nil {
		return err
	}
	if c.timer.Fire == nil {
		c.timer.Fire = c.expire
	}
	c.agent, c.tid = a, c.MAD.TID()
	a.calls.add(c)
	c.arm()
	return nil
}

// duplicates reports whether c repeats a request, or a response to one peer, that is under way.
func (a *Agent) duplicates(c *Call) bool {
	if a.reg.RawRMPP && c.MAD.IsRMPP() {
		return false
	}
	for old := a.calls.chain(c.MAD.TID()); old != nil; old = old.next {
		if old.tid == c.MAD.TID() && old.MAD.Class() == c.MAD.Class() && old.MAD.IsResponse() == c.MAD.IsResponse() &&
			(!c.MAD.IsResponse() || old.To.LID == c.To.LID) {
			return true
		}
	}
	return false
}

// Cancel ends a call without its callback. It does nothing to one that is over.
func (a *Agent) Cancel(c *Call) {
	if c.agent == a {
		c.agent = nil
		c.timer.Stop()
		a.calls.remove(c)
		if c.window.total > 0 {
			a.sendingBytes -= len(c.MAD)
		}
	}
}

func (a *Agent) finish(c *Call, response *Message) {
	a.Cancel(c)
	if c.Done != nil {
		c.Done(c, response)
	}
}

// awaiting returns the call that a response answers, or nil.
func (a *Agent) awaiting(response *Message) *Call {
	for c := a.calls.chain(response.MAD.TID()); c != nil; c = c.next {
		if c.tid == response.MAD.TID() && c.MAD.Class() == response.MAD.Class() && !c.MAD.IsResponse() && c.Timeout > 0 {
			return c
		}
	}
	return nil
}

func (c *Call) arm() {
	wait := c.Timeout
	if c.window.open() && (wait <= 0 || wait > rmppAckTimeout) {
		wait = rmppAckTimeout
	}
	p := c.agent.port
	c.timer.Start(p.Env, p.LID, c.To.LID, clock.FromDuration(wait))
}

func (c *Call) expire() {
	a := c.agent
	if c.triesLeft <= 0 {
		a.finish(c, nil)
		return
	}
	c.triesLeft--
	switch {
	case c.unanswered != 0:
		c.repeatUnanswered()
	case c.window.total == 0:
		_ = a.port.send(&c.To, c.MAD) // it passed the same checks the first time
	default:
		c.window.sent = c.window.acked
		a.sendWindow(c)
	}
	c.arm()
}
