package link

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// maxHOQLife is the greatest HOQLife that is a limit.
const maxHOQLife = 19

// A transmitter is the state of a port that has had to wait.
type transmitter struct {
	timing
	work Work
	// lifetime fires when the head of a lane may have waited too long.
	lifetime clock.Timer
	// listed is set while the port is in Env.stalled.
	listed bool
	_      [32]byte // see TestHotFieldsFitTheirCacheLines
}

func (p *Port) transmitter() *transmitter {
	if p.out == nil {
		p.out = &transmitter{work: Work{Run: p.pump, Urgent: true}, lifetime: clock.Timer{Fire: p.expire}}
		p.out.init(p)
		p.Env.countTransmitter()
	}
	return p.out
}

// Send takes over t, and sends it on the virtual lane that its header names.
func (p *Port) Send(t *Train) {
	if p.State != Active || uint8(t.VL) >= p.OperationalVLs || t.Largest() > p.NeighborMTU.Bytes() {
		if p.mayLeave(t) {
			p.sendManagement(t)
		}
		return
	}
	l := p.lane(t.VL)
	if p.waiting == 0 && !p.slowPath && p.unserved>>(t.VL&15)&1 == 0 && l.credits >= t.blocks {
		p.depart(l, t)
		p.Env.arrivals.push(t)
		return
	}
	p.sendInTurn(l, t)
}

// sendManagement is Send for VL15, which has no credits. A tap at either end sees one SMP at a time.
func (p *Port) sendManagement(t *Train) {
	if p.waiting != 0 || p.slowPath || t.Count > 1 && p.peer.tapped {
		p.sendInTurn(p.lane(wire.VL15), t)
		return
	}
	p.depart(nil, t)
	p.Env.arrivals.push(t)
}

// sendInTurn is for a train that may have to wait, or be looked at.
func (p *Port) sendInTurn(l *lane, t *Train) {
	if p.Env.Timed {
		p.sendTimed(l, t)
		return
	}
	l.enqueue(t)
	p.pump()
}

// mayLeave drops t, unless it is a management packet and the link is up.
func (p *Port) mayLeave(t *Train) bool {
	switch {
	case p.State == Down && t.VL == wire.VL15:
		p.Drop(t, InactiveDiscards, why.LinkDown, "a subnet management packet was to leave by a port whose link is down")
	case p.State == Down:
		p.Drop(t, InactiveDiscards, why.LinkDown, "the link is down")
	case t.VL == wire.VL15:
		return true
	case p.State != Active:
		p.Drop(t, InactiveDiscards, why.PortInactive, "the port is in state %v; the subnet manager has not activated it", p.State)
	case uint8(t.VL) >= p.OperationalVLs:
		p.Drop(t, XmitDiscards, why.NoLane, "SL %d maps to VL%d, but the port has %d operational lanes", t.SL, t.VL, p.OperationalVLs)
	default:
		p.Drop(t, NeighborMTUDiscards, why.TooLong, "a packet of %d bytes exceeds the link's MTU of %d", t.Largest(), p.NeighborMTU.Bytes())
	}
	return false
}

// depart moves t from the buffer that it is in to the far port's, and counts it.
func (p *Port) depart(l *lane, t *Train) {
	t.vacate()
	if t.VL != wire.VL15 {
		l.credits -= t.blocks
		t.lender = l
	}
	t.to = p.peer
	p.Counters[XmitPackets] += uint64(t.Count)
	p.Counters[XmitData] += uint64(t.words)
	p.dataOf(t.SL).sent += uint64(t.words)
	if t.DLID.IsMulticast() {
		p.Counters[MulticastXmitPackets] += uint64(t.Count)
	}
}

// pump sends all that credits and arbitration allow.
func (p *Port) pump() {
	if p.Env.Timed {
		p.pumpTimed()
		return
	}
	p.transmitter()
	for p.waiting != 0 {
		l, allowance := p.choose()
		if l == nil {
			p.stall()
			return
		}
		if p.harmed {
			allowance = 0
		}
		t := l.take(min(allowance, l.credits))
		if p.arbiter != nil && l.vl != wire.VL15 {
			p.arbiter.charge(t.blocks)
		}
		p.depart(l, t)
		p.launch(t, 0)
		if p.Sent != nil {
			p.Sent(l.vl)
		}
	}
}

// choose returns the lane to send from, if any can, and how many blocks it may send.
func (p *Port) choose() (*lane, int) {
	if p.waiting>>wire.VL15 != 0 {
		return p.lanes[wire.VL15], 0
	}
	var ready uint16
	for rest := p.waiting; rest != 0; rest &= rest - 1 {
		if l := p.lanes[bits.TrailingZeros16(rest)]; l.credits >= l.head.firstBlocks() {
			ready |= 1 << l.vl
		}
	}
	if ready == 0 {
		return nil, 0
	}
	vl, allowance := p.arbitrate(ready)
	if vl == wire.VL15 {
		return nil, 0
	}
	if ready == 1<<vl {
		allowance = math.MaxInt
	}
	return p.lanes[vl], allowance
}

// launch puts t on the cable, to arrive after flight.
func (p *Port) launch(t *Train, flight clock.Time) {
	if p.tapped {
		p.show(t, Outbound)
	}
	if p.harmed && !t.unbroken {
		p.disturb(t, flight)
		return
	}
	t.fly(flight)
}

// fly has t arrive after span.
func (t *Train) fly(span clock.Time) {
	if span == 0 {
		t.env.arrivals.push(t)
		return
	}
	t.env.Clock.After(&t.timer, span)
}

// stall notes that the port has packets and can send none.
func (p *Port) stall() {
	if p.tapped && p.tallies != nil {
		p.tallies.stalled = p.waiting
	}
	if !p.Env.Timed {
		p.countWait(1)
		if !p.out.listed {
			p.out.listed, p.Env.stalled = true, append(p.Env.stalled, p)
		}
	}
	if starved := p.waiting & p.unserved; starved != 0 {
		cause := fmt.Sprintf("packets wait on VL%d, which has no weight in the port's arbitration tables", bits.TrailingZeros16(starved))
		p.Env.Explain(why.Event{Place: p.Place(), Kind: why.Warning, Cause: cause})
	}
	if p.HOQLife <= maxHOQLife && !p.out.lifetime.IsSet() {
		p.Env.Clock.After(&p.out.lifetime, clock.Exponential(p.HOQLife))
	}
}

// expire discards the queues of the lanes that have not moved for a lifetime. It spares those that
// only wait for the processor.
func (p *Port) expire() {
	for _, l := range p.lanes {
		switch {
		case l == nil || l.head == nil || p.HOQLife > maxHOQLife:
		case Channel{p, l.vl}.Flows():
			l.moved()
		case p.Now()-l.since >= clock.Exponential(p.HOQLife):
			l.discard(HOQLifetimeDiscards, why.Lifetime, "the lane could not send for its whole head-of-queue lifetime: the far port gives no credits, or arbitration gives the lane no turn")
		}
	}
	p.pump()
}
