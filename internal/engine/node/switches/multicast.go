package switches

import (
	"iter"
	"maps"
	"math/bits"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// MulticastCapacity is the number of entries in the multicast forwarding table.
	MulticastCapacity = int(wire.PermissiveLID - wire.MinMulticastLID)
	// maxCopies is more than any tree makes of one packet. A loop would make copies for ever.
	maxCopies = 1 << 17
	// maxCopyBacklog bounds a virtual lane's queue of copies. They hold no credits, so nothing else does.
	maxCopyBacklog = 32 * dma.MaxBuffer
)

// A PortSet has a bit for each port, in the 16-bit masks of MulticastForwardingTable.
type PortSet [16]uint16

// Members returns the ports that a multicast LID is forwarded to.
func (s *Switch) Members(mlid wire.LID) PortSet { return s.multicast[mlid] }

// SetMembers sets the ports that a multicast LID is forwarded to.
func (s *Switch) SetMembers(mlid wire.LID, ports PortSet) {
	switch {
	case ports == PortSet{}:
		delete(s.multicast, mlid)
	case s.multicast == nil:
		s.multicast = map[wire.LID]PortSet{mlid: ports}
	default:
		s.multicast[mlid] = ports
	}
}

// replicate sends t out of each member port but the one that it came in by. The
// last gets t itself, so a slow member still holds the sender back.
func (s *Switch) replicate(in *node.Port, t *link.Train) {
	members, known := s.multicast[t.DLID]
	if !known || s.MulticastTop != 0 && t.DLID > s.MulticastTop {
		in.Drop(t, link.DLIDMappingErrors, why.NoRoute, "the multicast table has no entry for LID %#x: nobody has joined the group", uint16(t.DLID))
		return
	}
	if t.Copies == nil {
		t.Copies = new(int)
	}
	if *t.Copies++; *t.Copies > maxCopies {
		in.Drop(t, link.LoopingErrors, why.RoutingLoop, "the multicast tree of LID %#x has a loop", uint16(t.DLID))
		return
	}
	var previous *node.Port
	for position, mask := range members {
		for ; mask != 0; mask &= mask - 1 {
			out := s.Port(16*position + bits.TrailingZeros16(mask))
			if out == nil || out == in || out.Number == 0 {
				continue
			}
			if previous != nil {
				relayCopy(in, previous, t.Clone())
			}
			previous = out
		}
	}
	if previous == nil {
		t.Free()
		return
	}
	relayCopy(in, previous, t)
}

func relayCopy(in, out *node.Port, t *link.Train) {
	if out.Backlog(out.Lane(in.Number, t.SL)) > maxCopyBacklog {
		out.Drop(t, link.XmitDiscards, why.Overflow, "the port is too far behind the other members of multicast LID %#x", uint16(t.DLID))
		return
	}
	relay(in, out, t)
}

// Groups yields each multicast LID that has members, in no particular order.
func (s *Switch) Groups() iter.Seq2[wire.LID, PortSet] { return maps.All(s.multicast) }
