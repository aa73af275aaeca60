package link

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
)

// A detour is what a train is waiting for, if that is not just the far end of a link.
type detour uint8

const (
	direct detour = iota
	looped        // it goes back into the port that sent it
	held          // it is not ready to leave by its port
	toBus         // it has to cross the host's bus once it is off the link
)

func (t *Train) endDetour() {
	p, kind := t.to, t.detour
	t.detour = direct
	switch kind {
	case held:
		p.release(t)
	case toBus:
		t.env.Clock.At(&t.timer, p.out.bus.place(p.Now(), t))
	default:
		p.owner.Receive(p, t)
	}
}

// hold keeps t out of its lane's queue until an instant. It counts as backlog meanwhile.
func (p *Port) hold(l *lane, t *Train, until clock.Time) {
	l.backlog += t.blocks
	l.held += t.blocks
	t.to, t.detour = p, held
	p.Env.Clock.At(&t.timer, until)
}

func (p *Port) release(t *Train) {
	vl, l := t.VL, p.lanes[t.VL]
	if l == nil || l.held < t.blocks {
		p.Drop(t, InactiveDiscards, why.LinkDown, "the link went down while the packet waited to be sent")
	} else {
		l.backlog -= t.blocks
		l.held -= t.blocks
		p.timed()
		p.offer(l, t, p.Now())
	}
	if p.Sent != nil {
		p.Sent(vl)
	}
}

// A Bus joins an adapter to its host's memory, on a timed fabric. Each payload crosses it
// whole, before it is sent and after it has arrived.
type Bus struct {
	pace pace
	// out and in are when each direction is free. They are the same on a shared bus.
	out, in *clock.Time
	// fetchesTrain is set if an unbroken train was the last to be fetched.
	fetchesTrain bool
}

// NewBus returns a bus that carries so many gigabits of payload a second: each way, or in
// all if it is shared.
func NewBus(gbps float64, shared bool) *Bus {
	b := &Bus{pace: paceOf(gbps), out: new(clock.Time), in: new(clock.Time)}
	if shared {
		b.in = b.out
	}
	return b
}

// SetBus puts the port behind a bus, which it may share with others.
func (p *Port) SetBus(b *Bus) {
	p.transmitter().bus = b
	if p.peer != nil {
		p.peer.transmitter().farBus = b
	}
}

// fetch returns when the first packet of t has come from memory.
func (b *Bus) fetch(now clock.Time, t *Train) clock.Time {
	if b.fetchesTrain && t.slipsIn() {
		return now
	}
	start := max(*b.out, now)
	*b.out, b.fetchesTrain = start+b.pace.span(t.Len), t.unbroken
	if !t.unbroken {
		return *b.out
	}
	t.lastReady = *b.out
	return start + b.pace.span(t.MTU)
}

// place returns when t, whose last packet has just arrived, is in memory.
func (b *Bus) place(now clock.Time, t *Train) clock.Time {
	if t.unbroken {
		*b.in = max(max(*b.in, t.tail)+b.pace.span(t.Len), now+b.pace.span(t.MTU))
	} else {
		*b.in = max(*b.in, now) + b.pace.span(t.Len)
	}
	return *b.in
}
