package link

import (
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// ArbitrationEntries is the size of each of the two arbitration tables.
const ArbitrationEntries = 16

const (
	// noHighLimit is the HighLimit that lets the high table starve the low one.
	noHighLimit = 255
	// highLimitBlocks is the unit of HighLimit.
	highLimitBlocks = 4096 / BlockLen
	// defaultWeight is each lane's turn until the manager sets the tables.
	defaultWeight = 64
)

// A Weight gives a lane a turn of so many blocks. An entry of 0 blocks is skipped.
type Weight struct {
	VL     wire.VL
	Blocks uint8
}

// Arbitration says how data lanes share a link.
type Arbitration struct {
	High, Low [ArbitrationEntries]Weight
	// HighLimit is how much the high table may send, in units of 4 KiB, before the low
	// table sends a packet. 0 allows one packet, and 255 any amount.
	HighLimit uint8
}

// An Arbiter is a port's place in its tables.
type Arbiter struct {
	Arbitration
	high, low cursor
	last      *cursor
	highSent  int
}

// Arbitration returns the port's tables. By default its lanes share the link equally.
func (p *Port) Arbitration() (a Arbitration) {
	if p.arbiter != nil {
		return p.arbiter.Arbitration
	}
	for vl := range p.VLCap {
		a.Low[vl] = Weight{wire.VL(vl), defaultWeight}
	}
	return a
}

// SetArbitration replaces the port's tables.
func (p *Port) SetArbitration(a Arbitration) {
	if a == p.Arbitration() {
		return
	}
	p.arbiter, p.unserved = &Arbiter{Arbitration: a}, 1<<wire.VL15-1
	for _, w := range slices.Concat(a.High[:], a.Low[:]) {
		if w.Blocks != 0 {
			p.unserved &^= 1 << w.VL
		}
	}
	if p.waiting != 0 {
		p.Env.Schedule(&p.transmitter().work)
	}
}

// arbitrate returns which of the ready lanes sends next, and how many blocks its turn
// has left. It returns VL15 if the tables serve none of them.
func (p *Port) arbitrate(ready uint16) (wire.VL, int) {
	a := p.arbiter
	if a == nil {
		next := int(p.turn) + 1
		p.turn = wire.VL((next + bits.TrailingZeros16(bits.RotateLeft16(ready, -next))) & 15)
		return p.turn, defaultWeight
	}
	limit := int(a.HighLimit) * highLimitBlocks
	if a.HighLimit != noHighLimit && a.highSent > limit {
		a.highSent = 0
		if a.low.seek(&a.Low, ready) {
			a.last = &a.low
			return a.Low[a.low.index].VL, 0
		}
	}
	switch {
	case a.high.seek(&a.High, ready):
		a.last = &a.high
		return a.High[a.high.index].VL, min(a.high.left, max(limit-a.highSent, 0))
	case a.low.seek(&a.Low, ready):
		a.last, a.highSent = &a.low, 0
		return a.Low[a.low.index].VL, a.low.left
	}
	return wire.VL15, 0
}

// charge takes what was sent from the turn that arbitrate last gave.
func (a *Arbiter) charge(blocks int) {
	a.last.left -= blocks
	if a.last == &a.high {
		a.highSent += blocks
	}
}

// A cursor is the entry whose turn it is, and the blocks left of that turn.
type cursor struct{ index, left int }

func (c *cursor) seek(table *[ArbitrationEntries]Weight, ready uint16) bool {
	if c.left > 0 && ready>>table[c.index].VL&1 != 0 {
		return true
	}
	for step := 1; step <= len(table); step++ {
		i := (c.index + step) % len(table)
		if w := table[i]; w.Blocks != 0 && ready>>w.VL&1 != 0 {
			c.index, c.left = i, int(w.Blocks)
			return true
		}
	}
	return false
}
