package link

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// A timed fabric takes a step for each packet on each link. While a connection has its links to itself, the
// times of the first and last of its packets say all: the others lie evenly between. So if Env.TimedTrains
// is set, such packets travel as one unbroken train, which ends exactly when its last packet would.
//
// Where connections compete, their packets should alternate, and a train cannot do that. So a connection
// that has to wait for another, or for credits, goes back to single packets. Its trains then grow again, and
// stay a small share of what it has sent since. That share bounds the error when it next meets other traffic.

const (
	// aloneForEach is how many packets a connection must have sent alone, for each that it puts in a train.
	aloneForEach = 128
	// trainsInBuffer is how many of the longest trains fit in a lane's credits. A train streams through
	// a buffer and is never in it whole, so it is charged no more than that share.
	trainsInBuffer = 4
)

// TimedTrainLength returns how many packets the next train of x may have.
func (e *Env) TimedTrainLength(x *Exchange) int {
	if e.noisy { // bit errors hit single packets
		return 1
	}
	return x.alone / aloneForEach
}

// JoinTimed makes t part of x, and an unbroken train if it has several packets. Those must all be of the full MTU.
func (t *Train) JoinTimed(x *Exchange) {
	t.SetExchange(x)
	if x.alone += t.Count; t.Count > 1 {
		t.unbroken, t.blocks = true, min(t.blocks, t.env.BufferBlocks/trainsInBuffer)
	}
}

// Disturb sends x, which may be nil, back to single packets.
func (x *Exchange) Disturb() {
	if x != nil {
		x.alone = 0
	}
}

// slipsIn reports whether t may go between two packets of an unbroken train. It is short, and its order does not matter.
func (t *Train) slipsIn() bool { return t.Opcode == wire.RC|wire.Acknowledge || t.Opcode == wire.CNP }

// occupy notes that t takes the link from now on, for at least span. It returns when its first packet has left.
func (s *timing) occupy(t *Train, now, span clock.Time) (firstEnd clock.Time) {
	if s.spacing = 0; !t.slipsIn() {
		s.sender = t.exchange
	}
	if t.unbroken {
		s.spacing = span / clock.Time(t.Count)
		s.freeAt = max(s.freeAt, t.lastReady+s.spacing)
		return now + s.spacing
	}
	return s.freeAt
}

// nextGap returns when the packet that is now being sent has left, or from if that is later.
func (s *timing) nextGap(from clock.Time) clock.Time {
	if s.spacing != 0 && s.freeAt > from {
		return from + (s.freeAt-from)%s.spacing
	}
	return max(from, s.freeAt)
}

// meet is for a train that cannot leave at once. It reports whether t has slipped into the train on the link.
// Otherwise t has to queue, and if it is then behind another connection, both go back to single packets.
func (p *Port) meet(l *lane, t *Train, now clock.Time) bool {
	s := &p.out.timing
	if !t.slipsIn() {
		if s.sender != t.exchange && (s.freeAt > now || p.waiting != 0) {
			s.sender.Disturb()
			t.exchange.Disturb()
		}
		return false
	}
	if s.spacing == 0 || s.freeAt <= now {
		return false
	}
	span := s.pace.span(t.WireLen())
	end := s.nextGap(now) + span
	s.freeAt, s.usage.Busy = s.freeAt+span, s.usage.Busy+span
	p.depart(l, t)
	p.cross(t, now, end, end)
	return true
}
