package link

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// A Direction is the way that a packet passes a port.
type Direction uint8

// The directions.
const (
	Inbound Direction = iota
	Outbound
)

// A Tap sees each packet that passes a port, whole and with its CRCs.
type Tap struct {
	// See is called with the fabric locked, so it must not block. It must not keep packet.
	See func(at clock.Time, d Direction, packet []byte)
	// train, if set, is given whole trains instead.
	train func(*Train, Direction)
	buf   []byte
}

// AddTap starts showing packets to tap.
func (p *Port) AddTap(tap *Tap) {
	if tap.train == nil {
		tap.buf = make([]byte, 0, wire.MaxPacketLen)
	}
	p.taps = append(p.taps, tap)
	p.choosePath()
}

// RemoveTap undoes AddTap.
func (p *Port) RemoveTap(tap *Tap) {
	p.taps = without(p.taps, tap)
	p.choosePath()
}

func (p *Port) show(t *Train, d Direction) {
	for _, tap := range p.taps {
		if tap.train != nil {
			tap.train(t, d)
			continue
		}
		for i := range t.Count {
			tap.See(p.Now(), d, t.AppendPacket(tap.buf, i))
		}
	}
}

// choosePath decides whether trains can leave the port without being looked at.
func (p *Port) choosePath() {
	p.tapped, p.harmed = p.taps != nil, p.faults != nil || p.cable != nil && p.cable.bitErrorRate != 0
	p.slowPath = p.Env.Timed || p.tapped || p.harmed
}

// without returns a new list that lacks item, or nil if that leaves none.
func without[T comparable](list []T, item T) []T {
	rest := slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
	if len(rest) == 0 {
		return nil
	}
	return rest
}
