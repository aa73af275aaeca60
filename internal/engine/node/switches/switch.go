package switches

import (
	"math"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// maxHops stands in for the lifetime of a packet that circles in a forwarding loop.
const maxHops = math.MaxUint8

// A Switch relays packets between its ports.
type Switch struct {
	node.Base
	// LinearTop is the greatest unicast LID that the switch forwards.
	LinearTop wire.LID
	// MulticastTop is the same for multicast LIDs, unless it is 0.
	MulticastTop wire.LID

	linear    []uint8
	multicast map[wire.LID]PortSet
	adaptive  *Alternatives
	lapsed    func()
}

// New returns a switch with empty tables and no cables.
func New(env *link.Env, info *topology.Node) *Switch {
	s := new(Switch)
	s.Init(env, info, s)
	s.Ports[0].MakeInternal(link.Active)
	return s
}

// ClearTables leaves the switch as New does.
func (s *Switch) ClearTables() {
	s.LinearTop, s.MulticastTop, s.linear, s.multicast, s.adaptive = 0, 0, nil, nil, nil
}

// Receive implements link.Owner.
func (s *Switch) Receive(lp *link.Port, t *link.Train) {
	in := s.SwitchPort(lp.Number)
	if (in.EnforceInbound || in.FilterRawInbound) && !admitsInbound(in, t) {
		return
	}
	if t.Hops++; t.DLID > wire.MaxUnicastLID || t.Hops == maxHops {
		s.receiveUnusual(in, t)
		return
	}
	switch out := int(s.Route(t.DLID)); {
	case out == 0 || in.Number == 0 && in.HasLID(t.DLID):
		s.deliver(in, t)
	case out >= len(s.Ports):
		in.Drop(t, link.DLIDMappingErrors, why.NoRoute, "the forwarding table has no route to LID %d", t.DLID)
	case out == in.Number && t.VL != wire.VL15:
		in.Drop(t, link.LoopingErrors, why.RoutingLoop, "the route to LID %d leads back out of the port that the packet came in by", t.DLID)
	case s.adaptive != nil:
		relay(in, s.adapt(in, s.Ports[out], t), t)
	default:
		relay(in, s.SwitchPort(out), t)
	}
}

func (s *Switch) receiveUnusual(in *node.Port, t *link.Train) {
	switch {
	case t.Hops == maxHops:
		in.Drop(t, link.LoopingErrors, why.RoutingLoop, "the packet has passed %d switches: the routes to LID %d form a loop", maxHops, t.DLID)
	case t.VL == wire.VL15 && t.DLID == wire.PermissiveLID:
		if !in.RelaySMP(t) {
			in.ReceiveMAD(t)
		}
	case t.VL == wire.VL15 || t.DLID == wire.PermissiveLID:
		in.Drop(t, link.DLIDMappingErrors, why.NoRoute, "LID %#x cannot be reached on VL%d", uint16(t.DLID), t.VL)
	default:
		s.replicate(in, t)
	}
}

// deliver hands t to port 0.
func (s *Switch) deliver(in *node.Port, t *link.Train) {
	if !s.Ports[0].HasLID(t.DLID) {
		in.Drop(t, link.DLIDMappingErrors, why.NoRoute, "the route to LID %d ends at this switch, whose LID is %d", t.DLID, s.Ports[0].LID)
		return
	}
	in.ReceiveMAD(t)
}

func relay(in, out *node.Port, t *link.Train) {
	switch {
	case t.VL == wire.VL15:
		out.Send(t)
	case !out.EnforceOutbound && !out.FilterRawOutbound || admitsOutbound(out, t):
		out.SendData(in.Number, t)
	}
}
