package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/nexthop"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// routedHopLimit is given to a packet that the adapter finds a router for.
const routedHopLimit = 64

// transmit sends t out of p, or back into its adapter if it is for p's own LID.
func transmit(p *node.Port, t *link.Train) {
	if p.Firewall && t.DestQP == wire.QP1 && t.SrcQP != wire.QP1 && !t.IsRaw() {
		p.Drop(t, link.XmitDiscards, why.Filtered, "this host belongs to a tenant, so its programs may send MADs only through the umad device")
		return
	}
	trunk := p.Trunk()
	if trunk != p {
		if p.State != link.Active {
			p.Drop(t, link.XmitDiscards, why.PortInactive, "the virtual function's port is in state %v", p.State)
			return
		}
		if t.DestQP == wire.QP1 && t.SrcQP != wire.QP1 && !t.IsRaw() {
			addSenderGRH(p, t) // an ordinary QP can send MADs too
		}
		countPackets(p, link.XmitPackets, link.XmitData, t)
	}
	switch {
	case t.HasGRH() && t.HopLimit <= 1 && needsRouter(p, t.DGID):
		p.Node.Self.(*Adapter).findRouter(p, t)
	case trunk.HasLID(t.DLID):
		trunk.Loop(t)
	case t.DLID.IsMulticast():
		trunk.Loop(t.Clone())
		fallthrough
	default:
		trunk.SendData(0, t)
	}
}

func needsRouter(p *node.Port, gid wire.GID) bool {
	prefix := gid.Prefix()
	return prefix != p.Prefix && prefix != wire.DefaultPrefix && p.Prefix != wire.DefaultPrefix && !gid.IsMulticast()
}

// findRouter sends a packet whose sender took another subnet's port for a neighbour, as
// ibv_rc_pingpong does.
func (a *Adapter) findRouter(p *node.Port, t *link.Train) {
	if a.nextHops == nil {
		a.nextHops = make([]*nexthop.Table, len(a.Ports))
	}
	if a.nextHops[p.Number] == nil {
		a.nextHops[p.Number] = nexthop.New(p)
		a.Env.Report(finding.Finding{Kind: finding.RouterIgnored, Place: a.Place(), Cause: fmt.Sprintf("GID %v is in another subnet, but the hop limit is %d; softib finds the router, "+
			"where hardware needs the program to take its LID and hop limit from a path record", t.DGID, t.HopLimit)})
	}
	t.HopLimit = routedHopLimit
	a.nextHops[p.Number].Send(t)
}
