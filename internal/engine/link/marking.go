package link

import "github.com/softib/softib/internal/engine/wire"

// Marking says when a switch's port sets FECN on the packets that it sends. It has an
// effect on a timed fabric only: elsewhere nothing waits for a link.
type Marking struct {
	// Threshold is 1 to 15. A lane is congested while its queue is longer than
	// (16 - Threshold) sixteenths of a receive buffer. 0 marks nothing.
	Threshold uint8
	// PacketSize is the length, in blocks, below which a packet is never marked.
	PacketSize uint8
	// Rate is how many eligible packets are spared between two that are marked.
	Rate uint16
	// Victim marks also when the queue is due to a lack of credits. Otherwise only the
	// root of a congestion tree marks. It suits ports that lead to a slow host.
	Victim bool
}

// Marking returns what SetMarking last set.
func (p *Port) Marking() Marking {
	if p.out == nil || p.out.marking == nil {
		return Marking{}
	}
	return *p.out.marking
}

// SetMarking replaces the port's rules for FECN.
func (p *Port) SetMarking(m Marking) {
	if m != p.Marking() {
		p.transmitter().marking = &m
	}
}

func (p *Port) mark(l *lane, t *Train) {
	const steps = 16
	s := &p.out.timing
	m := s.marking
	if m.Threshold == 0 || l.backlog*steps <= p.bufferBlocks()*(steps-int(m.Threshold)) {
		return
	}
	if p.tallying() {
		ticks := t.WireLen() / int(p.Rate.Width)
		p.tally(CongestedTime, 0, ticks)
		p.tally(CongestedTimeByVL, uint8(t.VL), ticks)
	}
	switch {
	case t.blocks < int(m.PacketSize) || t.VL == wire.VL15 || t.IsRaw() || t.Opcode == wire.CNP:
	case !m.Victim && (l.starved || l.credits < t.blocks):
	case s.sinceMark < int(m.Rate):
		s.sinceMark++
	default:
		s.sinceMark, t.FECN = 0, true
		s.usage.Marked++
		p.report(Marked, t)
	}
}
