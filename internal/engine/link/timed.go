package link

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ib"
)

// On a timed fabric, a packet takes these steps:
//
//	sendTimed   waits for the host's bus, or for its own tail if the rate changes
//	pumpTimed   waits for the link, for credits and for its lane's turn
//	transmit    holds the link; its head reaches a switch, and its tail an adapter
//	repayAt     once it has left the far buffer, word of the credits comes back (credits.go)
//
// The end of a packet and the return of credits set no timer unless another packet waits.

// A pace is the time that one byte takes, in units of clock.Time over paceScale.
type pace int64

const paceScale = 1 << 10

func paceOf(gbps float64) pace { return pace(8*float64(clock.Nanosecond)*paceScale/gbps + 0.5) }

func (p pace) span(bytes int) clock.Time { return clock.Time(int64(p) * int64(bytes) / paceScale) }

// switchLatency is the time from a packet's first byte in to its first byte out, typical
// of the switches of each generation.
var switchLatency = [...]clock.Time{
	ib.SDR: 200 * clock.Nanosecond, ib.DDR: 140 * clock.Nanosecond, ib.QDR: 100 * clock.Nanosecond,
	ib.FDR10: 200 * clock.Nanosecond, ib.FDR: 200 * clock.Nanosecond, ib.EDR: 90 * clock.Nanosecond,
	ib.HDR: 130 * clock.Nanosecond, ib.NDR: 130 * clock.Nanosecond, ib.XDR: 130 * clock.Nanosecond,
}

// timing is the state of a port whose packets take time.
type timing struct {
	// freeAt is when the packet being sent will have left.
	freeAt clock.Time
	// spacing is the time between the packets of the unbroken train that took the link last, and otherwise 0.
	spacing clock.Time
	// wake fires at wakeAt, when the link is free or credits come.
	wake   clock.Timer
	wakeAt clock.Time
	// These are worked out when the link is first used. Pace is 0 until then.
	pace           pace
	delay, latency clock.Time
	// stalledAt is when the port ran out of credits, or Never.
	stalledAt clock.Time

	bus, farBus *Bus
	marking     *Marking
	usage       Usage
	// tick is the unit of PortXmitWait: a symbol on a physical lane.
	tick      clock.Time
	sinceMark int
	// sender is whose payload last took the link, if Env.TimedTrains is set.
	sender *Exchange
}

// Usage is how a timed port has spent its time.
type Usage struct {
	// Busy is the time spent sending, and Stalled that with packets and no credits for them.
	Busy, Stalled clock.Time
	// Marked counts the packets given a FECN.
	Marked int
}

func (s *timing) init(p *Port) { s.wake.Target, s.stalledAt = (*wakeup)(p), clock.Never }

// StartTiming follows [Env.StartTiming], for a port that was made before it.
func (p *Port) StartTiming() {
	p.resetLanes() // their credits were for the larger buffers
	p.choosePath()
}

// timed returns the port's timing. Its link must be up.
func (p *Port) timed() *timing {
	if p.out == nil || p.out.pace == 0 {
		p.measureLink()
	}
	return &p.out.timing
}

func (p *Port) measureLink() {
	s := &p.transmitter().timing
	s.pace, s.delay, s.latency, s.farBus = paceOf(p.Rate.Gbps()), p.cable.Delay, 0, p.peer.transmitter().bus
	s.tick = max(s.pace.span(int(p.Rate.Width)), 1)
	if p.peer.Forwards {
		if s.latency = p.Env.SwitchLatency; s.latency == 0 {
			s.latency = switchLatency[p.Rate.Speed]
		}
	}
}

// resetTiming is for a link that has gone down, and may come back at another rate.
func (p *Port) resetTiming() {
	if p.out != nil && p.out.pace != 0 {
		p.endStall(p.Now())
		p.out.pace, p.out.freeAt, p.out.spacing = 0, 0, 0
	}
}

// Usage returns the port's times up to now.
func (p *Port) Usage() Usage {
	if p.out == nil {
		return Usage{}
	}
	u, now := p.out.usage, p.Now()
	u.Busy -= max(p.out.freeAt-now, 0)
	u.Stalled += max(now-p.out.stalledAt, 0)
	return u
}

// Span returns how long so many bytes take on the port's link.
func (p *Port) Span(bytes int) clock.Time { return paceOf(p.Rate.Gbps()).span(bytes) }

func (p *Port) sendTimed(l *lane, t *Train) {
	s, now := p.timed(), p.Now()
	if l.far == nil {
		l.far, l.lag, l.coming = &p.peer.out.timing, s.pace.span(flowControlLen)+s.delay, l.few[:0]
	}
	switch {
	case s.bus != nil && t.VL != wire.VL15:
		p.hold(l, t, s.bus.fetch(now, t))
	case t.pace != s.pace && t.tail > now && p.Forwards:
		t.lastReady += t.tail - now
		p.hold(l, t, t.tail)
	default:
		p.offer(l, t, now)
	}
}

// offer sends t at once if nothing is in its way.
func (p *Port) offer(l *lane, t *Train, now clock.Time) {
	if p.waiting == 0 && p.out.freeAt <= now && (t.Count == 1 || t.unbroken) && p.arbiter == nil && l.affords(t.blocks, now) {
		p.transmit(l, t, now)
		return
	}
	if p.Env.TimedTrains && p.meet(l, t, now) {
		return
	}
	l.enqueue(t)
	if l.head == t {
		p.pumpTimed()
	}
}

// pumpTimed starts the next packet if it can, and arranges to be called when it next could.
func (p *Port) pumpTimed() {
	if p.waiting == 0 {
		p.endStall(p.Now())
		return
	}
	s, now := p.timed(), p.Now()
	for p.waiting != 0 && s.freeAt <= now {
		for rest := p.waiting; rest != 0; rest &= rest - 1 {
			p.lanes[bits.TrailingZeros16(rest)].collect(now)
		}
		l, _ := p.choose()
		if l == nil {
			p.awaitCredits(now)
			return
		}
		t := l.take(0)
		if p.arbiter != nil && l.vl != wire.VL15 {
			p.arbiter.charge(t.blocks)
		}
		if p.SwitchLife <= maxHOQLife && t.lender != nil && now-t.tail > clock.Exponential(p.SwitchLife) {
			p.Drop(t, SwitchLifetimeDiscards, why.Lifetime, "the packet waited in the switch for longer than the switch's lifetime limit")
		} else {
			p.transmit(l, t, now)
		}
		if p.Sent != nil {
			p.Sent(l.vl)
		}
	}
	if p.waiting != 0 {
		p.wakeBy(s.freeAt)
	}
}

func (p *Port) wakeBy(when clock.Time) {
	if s := &p.out.timing; !s.wake.IsSet() || when < s.wakeAt {
		s.wakeAt = when
		p.Env.Clock.At(&s.wake, when)
	}
}

func (p *Port) awaitCredits(now clock.Time) {
	p.out.stalledAt = min(p.out.stalledAt, now)
	for rest := p.waiting; rest != 0; rest &= rest - 1 {
		l := p.lanes[bits.TrailingZeros16(rest)]
		l.starved = true
		l.head.exchange.Disturb()
		if when := l.nextCredits(); when != clock.Never {
			p.wakeBy(when)
		}
	}
	p.stall()
}

// endStall counts a wait for credits.
func (p *Port) endStall(now clock.Time) {
	if s := &p.out.timing; s.stalledAt != clock.Never {
		s.usage.Stalled += now - s.stalledAt
		p.countWait(uint64((now - s.stalledAt) / s.tick))
		s.stalledAt = clock.Never
	}
}

// transmit puts a single packet, or an unbroken train, on a free link.
func (p *Port) transmit(l *lane, t *Train, now clock.Time) {
	s := &p.out.timing
	p.endStall(now)
	span := s.pace.span(t.WireLen())
	firstEnd := now + span
	if s.freeAt = firstEnd; p.Env.TimedTrains {
		firstEnd = s.occupy(t, now, span)
	}
	s.usage.Busy += span
	if from := t.lender; from != nil {
		t.lender = nil
		from.repayAt(p.Env, s.freeAt, t.blocks)
	}
	p.depart(l, t)
	if s.marking != nil {
		p.mark(l, t)
	}
	l.starved = false
	p.cross(t, now, firstEnd, s.freeAt)
}

// cross sends t down the cable. Its first packet has left at firstEnd, and its last at end. A switch
// gets it when its head has passed the switch's latency, and an adapter when all of it has come.
func (p *Port) cross(t *Train, now, firstEnd, end clock.Time) {
	s := &p.out.timing
	flight := s.delay + s.latency
	t.pace, t.tail, t.lastReady = s.pace, firstEnd+flight, now+end-firstEnd+flight
	if s.latency == 0 {
		flight += end - now
	}
	if s.farBus != nil && t.VL != wire.VL15 {
		t.detour = toBus
	}
	p.launch(t, flight)
}
