package adapter

import (
	"iter"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/nexthop"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// An Adapter is a channel adapter.
type Adapter struct {
	node.Base
	// Quota is the most objects of each kind that can exist.
	Quota Counts
	used  Counts
	// DataSent is the bytes sent by all QPs but the management QPs. Unlike a port's counters, it is never cleared.
	DataSent uint64
	// Arrivals changes whenever a peer's send or write arrives. Responses do not count.
	Arrivals uint32
	// HasNullKey makes NullKey valid.
	HasNullKey bool

	qps  table[QP]
	keys table[keyEntry]

	congestion *congestion
	// function is set while the adapter is a virtual function, and functions once it has had any.
	function  *Function
	functions *functions

	channel       dma.Channel
	stall         *stall
	schedulers    [][wire.VL15 + 1]*scheduler
	shared        *shared
	spareRequests *request

	// No ordinary packet needs the rest.
	srqs        table[SRQ]
	eecs        table[EEC]
	groups      map[wire.GID]*group
	raw         []*QP
	nextHops    []*nexthop.Table
	subscribers []*func(Event)
}

// New returns an adapter with no cables.
func New(env *link.Env, info *topology.Node) *Adapter {
	a := &Adapter{Quota: defaultQuota, shared: sharedIn(env)}
	a.Init(env, info, a)
	return a
}

// QP returns the queue pair with a number, or nil.
func (a *Adapter) QP(number wire.QPN) *QP { return a.qps.get(uint32(number)) }

// QPs returns the queue pairs, in no particular order.
func (a *Adapter) QPs() iter.Seq[*QP] { return a.qps.all() }

// Receive implements link.Owner.
func (a *Adapter) Receive(lp *link.Port, t *link.Train) {
	p := a.Ports[lp.Number]
	switch {
	case a.functions != nil && a.functions.receive(p, t):
	case t.DLID.IsMulticast():
		a.receiveMulticast(p, t)
	case !p.HasLID(t.DLID) && (t.DLID != wire.PermissiveLID || t.VL != wire.VL15):
		p.Drop(t, link.RcvErrors, why.WrongAddress, "a packet for LID %d arrived at a port whose LID is %d", t.DLID, p.LID)
	case t.IsRaw():
		a.receiveRaw(p, t)
	case t.HasGRH() && !p.IsNamedBy(&t.Header):
		p.Drop(t, link.Uncounted, why.WrongAddress, "the GRH names GID %v, which is not this port's (%v)", t.DGID, p.GID(0))
	case t.Opcode.Transport() == wire.RD && t.VL != wire.VL15:
		a.receiveReliableDatagram(p, t)
	case t.DestQP <= wire.QP1 || t.VL == wire.VL15:
		p.ReceiveMAD(t)
	default:
		if qp := a.QP(t.DestQP); qp != nil {
			qp.receive(p, t)
		} else {
			p.Drop(t, link.Uncounted, why.NoReceiver, "a packet arrived for QP %#x, which does not exist", uint32(t.DestQP))
		}
	}
}

// PortChanged implements link.Owner.
func (a *Adapter) PortChanged(lp *link.Port, from link.State) {
	a.Base.PortChanged(lp, from)
	if a.functions != nil {
		for _, f := range a.functions.list {
			f.follow()
		}
	}
}
