package switches

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// Alternatives are the ports that lead to each LID as well as its route does.
type Alternatives struct {
	// Group has an index into Ports for each LID.
	Group []uint16
	Ports [][]uint8
}

// SetAdaptive lets the switch send each unreliable datagram, and each packet that its sender has
// marked as adaptive, by the least loaded of its alternatives. Other packets must stay in order,
// and keep to the table. Nil turns it off. So does a change to the table, which then calls lapsed.
func (s *Switch) SetAdaptive(a *Alternatives, lapsed func()) { s.adaptive, s.lapsed = a, lapsed }

// adapt returns the port to use in place of the table's.
func (s *Switch) adapt(in, best *node.Port, t *link.Train) *node.Port {
	if !t.Adaptive && t.Opcode.Transport() != wire.UD || t.IsRaw() || t.DestQP <= wire.QP1 || int(t.DLID) >= len(s.adaptive.Group) {
		return best
	}
	least := load(in, best, t.SL)
	ports := s.adaptive.Ports[s.adaptive.Group[t.DLID]]
	// The search starts at a different port for each packet. Otherwise the first would win every tie.
	for i := 0; i < len(ports) && least > 0; i++ {
		p := s.Ports[ports[(i+int(t.PSN)+int(t.SLID))%len(ports)]]
		if other := load(in, p, t.SL); other < least && p != in {
			best, least = p, other
		}
	}
	return best
}

// load returns the bytes that wait for a port, or in the buffer that it feeds.
func load(in, out *node.Port, sl wire.SL) int {
	const unusable = 1 << 30
	if out.State != link.Active {
		return unusable
	}
	return out.Pressure(out.Lane(in.Number, sl))
}
