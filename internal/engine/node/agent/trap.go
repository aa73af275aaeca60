package agent

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	// trapTries bounds the repeats, so that a fabric whose manager has gone falls idle.
	trapTries = 6
	// minTrapInterval holds whatever the subnet timeout is.
	minTrapInterval = 50 * clock.Millisecond
)

// A trapQueue holds the latest trap of each kind from each port.
type trapQueue struct {
	traps   []*trap
	lastTID uint64
}

// A trap is sent, at intervals that double, until it is repressed.
type trap struct {
	port   *node.Port
	class  mad.Class
	number uint16

	datagram node.Datagram
	tries    int
	// quietUntil is when a trap about a violation may be raised again.
	quietUntil clock.Time
	first      link.Work
	again      clock.Timer
}

// trap returns the place for one kind of trap.
func (a *Agent) trap(p *node.Port, class mad.Class, number uint16) *trap {
	if a.traps == nil {
		a.traps = new(trapQueue)
	}
	for _, t := range a.traps.traps {
		if t.port == p && t.class == class && t.number == number {
			return t
		}
	}
	t := &trap{port: p, class: class, number: number}
	t.datagram.Data, t.first.Run, t.again.Fire = make([]byte, mad.Size), t.send, t.send
	a.traps.traps = append(a.traps.traps, t)
	return t
}

// raise has t sent once the node has finished what it is doing. It replaces one that is waiting.
func (a *Agent) raise(t *trap, notice *mad.Notice, details mad.Attribute) {
	notice.TrapNumber, notice.IssuerLID = t.number, t.port.LID
	if notice.IsGeneric {
		notice.ProducerType = uint32(a.base.Info.Kind)
	}
	mad.Encode(notice.Details[:], details)
	m := mad.MAD(t.datagram.Data)
	m.Init(t.class, mad.MethodTrap, mad.AttrNotice, 0)
	a.traps.lastTID++
	m.SetTID(a.traps.lastTID)
	mad.Encode(m.Data(), notice)
	t.tries, t.quietUntil = 0, t.port.Now().Add(t.interval())
	t.port.Env.Schedule(&t.first)
}

// hushed reports whether t was raised too lately to be raised for another violation.
func (t *trap) hushed() bool { return t.port.Now() < t.quietUntil }

func (t *trap) interval() clock.Time {
	return max(clock.Exponential(t.port.SubnetTimeout), minTrapInterval)
}

func (t *trap) send() {
	if t.class == mad.ClassSM {
		t.datagram.DLID, t.datagram.SL = t.port.SMLID, t.port.SMSL
	}
	if t.datagram.DLID == 0 || !t.port.Powered() {
		return
	}
	if t.port.State != link.Down {
		t.port.SendMAD(&t.datagram)
	}
	if t.tries++; t.tries < trapTries {
		t.port.Env.Clock.After(&t.again, t.interval()<<(t.tries-1))
	}
}

// repress stops the trap that m answers.
func (q *trapQueue) repress(m mad.MAD) {
	if q == nil {
		return
	}
	for _, t := range q.traps {
		if t.class.IsSM() == m.Class().IsSM() && mad.MAD(t.datagram.Data).TID() == m.TID() {
			t.port.Env.Clock.Stop(&t.again)
		}
	}
}
