package switches

import (
	"bytes"

	"github.com/softib/softib/internal/engine/wire"
)

const (
	// NoRoute is the entry for a LID that the switch cannot reach.
	NoRoute = 0xFF
	// LinearCapacity is the number of entries in the linear forwarding table.
	LinearCapacity = int(wire.MaxUnicastLID) + 1
)

// Route returns the port by which the switch forwards to a unicast LID, or NoRoute.
func (s *Switch) Route(lid wire.LID) uint8 {
	if lid > s.LinearTop || int(lid) >= len(s.linear) {
		return NoRoute
	}
	return s.linear[lid]
}

// Routes fills ports with the table's entries from start on, whatever LinearTop is.
func (s *Switch) Routes(start wire.LID, ports []uint8) {
	n := copy(ports, s.linear[min(int(start), len(s.linear)):])
	for i := n; i < len(ports); i++ {
		ports[i] = NoRoute
	}
}

// SetRoutes writes the table's entries from start on. Set LinearTop first, if it is
// known: the table is then made in one piece.
func (s *Switch) SetRoutes(start wire.LID, ports []uint8) {
	if end := int(start) + len(ports); end > len(s.linear) {
		const block = 64
		more := bytes.Repeat([]uint8{NoRoute}, max(end, int(s.LinearTop)/block*block+block)-len(s.linear))
		if s.linear == nil {
			s.linear = more
		} else {
			s.linear = append(s.linear, more...)
		}
	}
	copy(s.linear[start:], ports)
	if s.adaptive != nil {
		s.adaptive = nil
		s.lapsed()
	}
}
