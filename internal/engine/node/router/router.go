package router

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/nexthop"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// linkLocalScope is the widest scope of a multicast group that stays in its subnet.
const linkLocalScope = 2

// A Router joins subnets.
type Router struct {
	node.Base
	// Routes lists the ports that lead towards each prefix that no port has itself.
	Routes map[uint64][]int
	// Tree lists the ports between which multicast passes. Over all routers they must form no loop.
	Tree []int

	tables []*nexthop.Table
}

// New returns a router with no cables and no routes.
func New(env *link.Env, info *topology.Node) *Router {
	r := &Router{tables: make([]*nexthop.Table, info.Ports+1)}
	r.Init(env, info, r)
	return r
}

// Receive implements link.Owner.
func (r *Router) Receive(lp *link.Port, t *link.Train) {
	in := r.Ports[lp.Number]
	switch {
	case t.DLID.IsMulticast():
		r.replicate(in, t)
	case !in.HasLID(t.DLID) && (t.DLID != wire.PermissiveLID || t.VL != wire.VL15):
		in.Drop(t, link.RcvErrors, why.WrongAddress, "a packet for LID %d arrived at a port whose LID is %d", t.DLID, in.LID)
	case !t.HasGRH() || t.VL == wire.VL15 || in.IsNamedBy(&t.Header):
		in.ReceiveMAD(t)
	case t.DGID.Prefix() == wire.DefaultPrefix || t.SGID.Prefix() == wire.DefaultPrefix:
		in.Drop(t, link.RcvSwitchRelayErrors, why.NoRoute, "a packet from %v to %v has a link-local GID, which no router forwards", t.SGID, t.DGID)
	case t.HopLimit <= 1:
		in.Drop(t, link.RcvSwitchRelayErrors, why.RoutingLoop, "the hop limit of a packet for %v has run out", t.DGID)
	case in.IndexOfPKey(t.PKey) < 0:
		in.Violate(t, node.PartitionKey, "the router's port is not in partition %#04x", uint16(t.PKey.Base()))
	default:
		if out := r.Route(t.DGID.Prefix()); out != nil {
			r.forward(out, t)
		} else {
			in.Drop(t, link.RcvSwitchRelayErrors, why.NoRoute, "the router has no active port that leads to %v", t.DGID)
		}
	}
}

// Route returns the active port that leads to a subnet, or nil.
func (r *Router) Route(prefix uint64) *node.Port {
	for _, p := range r.Ports[1:] {
		if p.Prefix == prefix && p.State == link.Active {
			return p
		}
	}
	for _, number := range r.Routes[prefix] {
		if p := r.Ports[number]; p.State == link.Active {
			return p
		}
	}
	return nil
}

func (r *Router) forward(out *node.Port, t *link.Train) {
	if r.tables[out.Number] == nil {
		r.tables[out.Number] = nexthop.New(out)
	}
	t.HopLimit--
	t.Hops, t.Copies = 0, nil
	r.tables[out.Number].Send(t)
}

// replicate offers a multicast packet to the other subnets of the tree. The manager sends
// routers all groups of a wide scope, so what is not forwarded is nothing to explain.
func (r *Router) replicate(in *node.Port, t *link.Train) {
	if t.HasGRH() && t.HopLimit > 1 && t.DGID[1]&0xF > linkLocalScope && slices.Contains(r.Tree, in.Number) {
		for _, number := range r.Tree {
			if out := r.Ports[number]; out != in && out.State == link.Active {
				r.forward(out, t.Clone())
			}
		}
	}
	t.Free()
}
