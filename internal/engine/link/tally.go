package link

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/wire"
)

// A TallyKind is a family of fine-grained counters.
type TallyKind uint8

// The kinds. Data is in words, as in XmitData, and times are in the ticks of XmitWait.
const (
	XmitDataBySL TallyKind = iota + 1
	RcvDataBySL
	// RcvByOpcode has packets at index 0 and data at 1. The next two are by opcode too.
	RcvByOpcode
	RcvPacketsByVL
	RcvDataByVL
	WaitByVL
	LifetimeDiscardsByVL
	// Notifications has the FECNs received at index 0 and the BECNs at 1.
	Notifications
	FECNsBySL
	BECNsBySL
	CongestedTime
	CongestedTimeByVL
	// ErrorsByLane counts flipped bits on each physical lane, from the start.
	ErrorsByLane
)

// AnyOpcode counts the packets of all opcodes.
const AnyOpcode wire.Opcode = 0xFF

// A Tally names one such counter. Opcode is 0 in the kinds that have none.
type Tally struct {
	Kind   TallyKind
	Opcode wire.Opcode
	Index  uint8
}

type tallies struct {
	counts map[Tally]uint64
	// on says that traffic is being counted.
	on bool
	// stalled has the virtual lanes that last lacked credits.
	stalled uint16
}

// StartTallies has the port count its traffic by VL, opcode and congestion mark from now on. Like any
// tap, that puts the port on the slow path.
func (p *Port) StartTallies() {
	if !p.tallying() {
		p.ownTallies().on = true
		p.AddTap(&Tap{train: p.tallyTrain})
	}
}

func (p *Port) tallying() bool { return p.tallies != nil && p.tallies.on }

func (p *Port) ownTallies() *tallies {
	if p.tallies == nil {
		p.tallies = &tallies{counts: map[Tally]uint64{}}
	}
	return p.tallies
}

// CountsTraffic reports whether a kind is about traffic, and not about errors. A query of any such kind starts the tallies of all.
func (k TallyKind) CountsTraffic() bool { return k != LifetimeDiscardsByVL && k != ErrorsByLane }

// dataCounts are the words of one service level that a port has sent and received.
type dataCounts struct{ sent, received uint64 }

func (p *Port) dataOf(sl wire.SL) *dataCounts {
	if sl == 0 {
		return &p.firstSL
	}
	if p.otherSLs == nil {
		p.otherSLs = new([16]dataCounts)
	}
	return &p.otherSLs[sl&15]
}

// dataCounter returns where a count of data by SL is kept, or nil for any other kind.
func (p *Port) dataCounter(t Tally) *uint64 {
	switch t.Kind {
	case XmitDataBySL:
		return &p.dataOf(wire.SL(t.Index)).sent
	case RcvDataBySL:
		return &p.dataOf(wire.SL(t.Index)).received
	default:
		return nil
	}
}

// Tally returns a counter.
func (p *Port) Tally(t Tally) uint64 {
	if data := p.dataCounter(t); data != nil {
		return *data
	}
	if p.tallies == nil {
		return 0
	}
	return p.tallies.counts[t]
}

// ResetTally sets a counter to 0.
func (p *Port) ResetTally(t Tally) {
	if data := p.dataCounter(t); data != nil {
		*data = 0
	} else if p.tallies != nil {
		delete(p.tallies.counts, t)
	}
}

func (p *Port) tally(kind TallyKind, index uint8, n int) {
	p.ownTallies().counts[Tally{Kind: kind, Index: index}] += uint64(n)
}

func (p *Port) tallyTrain(t *Train, d Direction) {
	data, sl := t.VL != wire.VL15, uint8(t.SL)
	if d == Outbound {
		return
	}
	damaged := t.damage.bit != 0 && (!t.damage.inside || !p.Forwards)
	if damaged || p.State == Down || data && (p.State < Armed || uint8(t.VL) >= p.OperationalVLs) {
		return // admit drops it
	}
	if t.IsRaw() {
		return
	}
	p.tallyPackets(t, 1, t.Last, t.Len-(t.Count-1)*t.MTU)
	if t.Count > 1 {
		p.tallyPackets(t, 1, t.Opcode, t.MTU)
		p.tallyPackets(t, t.Count-2, t.Opcode.Middle(), t.MTU)
	}
	if t.FECN {
		p.tally(Notifications, 0, t.Count)
		p.tally(FECNsBySL, sl, t.Count)
	}
	if t.BECN {
		p.tally(Notifications, 1, t.Count)
		p.tally(BECNsBySL, sl, t.Count)
	}
}

func (p *Port) tallyPackets(t *Train, packets int, op wire.Opcode, payload int) {
	counts, n := p.tallies.counts, uint64(packets)
	words := n * uint64(t.Overhead(op)+wire.Padded(payload)) >> 2
	for _, op := range [...]wire.Opcode{op, AnyOpcode} {
		counts[Tally{RcvByOpcode, op, 0}] += n
		counts[Tally{RcvByOpcode, op, 1}] += words
		counts[Tally{RcvPacketsByVL, op, uint8(t.VL)}] += n
		counts[Tally{RcvDataByVL, op, uint8(t.VL)}] += words
	}
}

// countWait adds to XmitWait, and to the wait of each lane that stall last found stuck.
func (p *Port) countWait(ticks uint64) {
	if p.Counters[XmitWait] += ticks; p.tapped && p.tallying() {
		for rest := p.tallies.stalled; rest != 0; rest &= rest - 1 {
			p.tally(WaitByVL, uint8(bits.TrailingZeros16(rest)), int(ticks))
		}
	}
}

// An Incident is something at a port that its node's agents may have to report.
type Incident uint8

// The incidents.
const (
	PhysicalError Incident = iota
	BufferOverrun
	// Marked is a packet that the port has given a FECN.
	Marked
)

// An Observer is an Owner that wants to know of incidents. It must not keep t.
type Observer interface {
	Observe(p *Port, what Incident, t *Train)
}

func (p *Port) report(what Incident, t *Train) {
	if o, ok := p.owner.(Observer); ok {
		o.Observe(p, what, t)
	}
}

// noteDrop passes on the drops that say something about the link.
func (p *Port) noteDrop(t *Train, counter Counter) {
	switch counter {
	case LocalPhysicalErrors:
		p.report(PhysicalError, t)
	case ExcessiveBufferOverruns:
		p.report(BufferOverrun, t)
	case HOQLifetimeDiscards, SwitchLifetimeDiscards:
		p.tally(LifetimeDiscardsByVL, uint8(t.VL), t.Count)
	default:
	}
}
