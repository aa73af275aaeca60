package sim

import (
	"math"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/sim/scenario"
)

// The architecture leaves congestion control's settings to the administrator. The defaults follow
// from one balance: a flow stays slow only while it gets a BECN in each period of the timer.
//
// In an incast, N flows share the port to one host, so each sends a packet every N packet times. The
// timer must be longer than that. Between switches, only a few flows meet. A mark on each of their
// packets would send them far down the table before the queue drains, and with so long a timer they
// would stay there. So those ports mark only some packets.
const (
	// timerPackets is the timer, in packet times on the adapter's link.
	timerPackets = 64
	// fabricMarkingRate spares so many packets between two marks, on a link between switches.
	fabricMarkingRate = 6
)

// markingOf returns when a switch's port sets FECN.
func markingOf(c scenario.Congestion, p *node.Port) link.Marking {
	// A host that is slower than its link gives no credits, and is yet the root of the congestion.
	m := link.Marking{Threshold: uint8(c.Threshold), Victim: !p.Peer().Forwards}
	if c.MarkingRate != nil {
		m.Rate = uint16(*c.MarkingRate)
	} else if p.Peer().Forwards {
		m.Rate = fabricMarkingRate
	}
	return m
}

// controlTableOf makes a table whose pauses grow with the square of the index, so that the
// first steps are gentle.
func controlTableOf(c scenario.Congestion) []uint16 {
	const shift, multiplierBits = 3, 14
	table := make([]uint16, c.Limit+1)
	for i := range table {
		pause := ((c.Slowest-1)<<shift*i*i + c.Limit*c.Limit - 1) / (c.Limit * c.Limit)
		table[i] = uint16(shift<<multiplierBits | pause)
	}
	return table
}

// reactionOf returns how an adapter slows down.
func (r *run) reactionOf(a *adapter.Adapter, table []uint16) adapter.Congestion {
	const timerUnit = 1024 * clock.Nanosecond
	c := r.scenario.Congestion
	timer := clock.FromDuration(c.Timer)
	for _, p := range a.Ports[1:] {
		if c.Timer == 0 && p.Cable() != nil {
			timer = max(timer, p.Span(timerPackets*r.mtu.Bytes()))
		}
	}
	settings := adapter.Congestion{Levels: math.MaxUint16, Table: table}
	for sl := range settings.Entries {
		settings.Entries[sl] = adapter.Reaction{Timer: uint16(max(timer/timerUnit, 1)), Increase: uint8(c.Increase)}
	}
	return settings
}
