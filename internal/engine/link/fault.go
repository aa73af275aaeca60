package link

import (
	"math"
	"math/rand/v2"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ib"
)

// An Action is what a fault does to a packet.
type Action uint8

// The actions.
const (
	// Lose makes the packet vanish on the cable.
	Lose Action = iota
	// Corrupt flips a bit on the cable, which the next port's VCRC check catches.
	Corrupt
	// CorruptInside flips a bit before the VCRC is made, so only the ICRC can catch it.
	CorruptInside
	// Duplicate sends the packet twice.
	Duplicate
	// Delay holds the packet back, while later ones pass it.
	Delay
)

// A Fault harms some of the packets that leave a port. One Fault may be on many ports.
type Fault struct {
	Action Action
	// Match chooses packets. Nil chooses all. The payload is nil if its content does not matter.
	Match func(h *wire.Header, payload []byte) bool
	// Chance is the share of the chosen packets that are harmed; 0 means all.
	Chance float64
	// Skip spares that many chosen packets first. Limit, unless 0, ends the fault after that many hits.
	Skip, Limit int
	// Delay is for the action of that name.
	Delay clock.Time
	// Seed decides which packets and bits are hit.
	Seed uint64

	// Hits counts the packets harmed.
	Hits int
	seen int
	rand *rand.Rand
}

// AddFault applies f to what the port sends from now on.
func (p *Port) AddFault(f *Fault) {
	if f.rand == nil {
		f.rand = NewRand(f.Seed)
	}
	p.faults = append(p.faults, f)
	p.choosePath()
}

// RemoveFault undoes AddFault.
func (p *Port) RemoveFault(f *Fault) {
	p.faults = without(p.faults, f)
	p.choosePath()
}

func (f *Fault) hits(t *Train) bool {
	if f.Limit != 0 && f.Hits >= f.Limit || f.Match != nil && !f.Match(&t.Header, t.Payload()) {
		return false
	}
	if f.seen++; f.seen <= f.Skip || f.Chance != 0 && f.rand.Float64() >= f.Chance {
		return false
	}
	f.Hits++
	return true
}

// disturb sends a single packet through the port's faults and the cable's noise.
func (p *Port) disturb(t *Train, flight clock.Time) {
	for _, f := range p.faults {
		if !f.hits(t) {
			continue
		}
		switch f.Action {
		case Lose:
			p.Drop(t, Uncounted, why.Injected, "an injected fault lost the packet")
			return
		case Corrupt:
			t.damage = damage{bit: 1 + f.rand.Int32N(int32(8*t.WireLen()))}
		case CorruptInside:
			// The bit is past the route headers, where the ICRC ignores some.
			end := int32(8 * (t.WireLen() - wire.VCRCLen))
			start := min(int32(8*(t.Overhead(wire.SendMiddle)-wire.ICRCLen)), end-1)
			t.damage = damage{bit: 1 + start + f.rand.Int32N(end-start), inside: true}
		case Duplicate:
			t.twin().fly(flight)
		case Delay:
			flight += f.Delay
			t.SetExchange(nil) // this delay is the network's, so timeouts count it
		}
	}
	if rate := p.cable.bitErrorRate; rate != 0 {
		bits := 8 * t.WireLen()
		if p.Env.Rand.Float64() < -math.Expm1(float64(bits)*math.Log1p(-rate)) {
			t.damage = damage{bit: 1 + p.Env.Rand.Int32N(int32(bits))}
		}
	}
	t.fly(flight)
}

// twin copies a single packet that is on a cable. The payload is copied too, because
// the receiver of a MAD may write its answer over it.
func (t *Train) twin() *Train {
	c := t.Clone()
	c.to = t.to
	if payload := t.Payload(); payload != nil {
		c.Buf.Release()
		c.Off = 0
		c.LoadCopy(payload)
	}
	return c
}

// damage is a flipped bit in a single packet.
type damage struct {
	// bit is one more than its position, or 0 if there is none.
	bit int32
	// inside is set if the VCRC was made after the flip.
	inside bool
}

func (d damage) apply(packet []byte) {
	if d.bit == 0 {
		return
	}
	packet[(d.bit-1)/8] ^= 1 << ((d.bit - 1) % 8)
	if d.inside {
		wire.SetVCRC(packet)
	}
}

// passesCRCs checks a damaged packet as the port's hardware would, and drops it if it fails.
func (p *Port) passesCRCs(t *Train) bool {
	packet := t.AppendPacket(make([]byte, 0, t.WireLen()), 0)
	switch {
	case !wire.CheckVCRC(packet):
		p.Counters[SymbolErrors]++
		if p.Rate.Speed > ib.QDR {
			// These speeds deal a packet out to the lanes in blocks of 64 bits.
			p.tally(ErrorsByLane, uint8((t.damage.bit-1)/64%int32(p.Rate.Width)), 1)
		}
		p.Drop(t, LocalPhysicalErrors, why.BadCRC, "bad VCRC: a bit was flipped on the cable")
	case !p.Forwards && !t.IsRaw() && !wire.CheckICRC(packet):
		p.Drop(t, LocalPhysicalErrors, why.BadCRC, "bad ICRC: a bit was flipped inside a node on the way")
	default:
		return true
	}
	return false
}
