package ibcm

import (
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Port is a port of the host, with our agent on its QP1.
type Port struct {
	*node.Port
	manager *Manager
	agent   *madport.Agent
	groups  []*group
}

func (m *Manager) newPort(mp *madport.Port) (p *Port, err error) {
	p = &Port{Port: mp.Port, manager: m}
	p.agent, err = mp.Register(madport.Registration{Class: mad.ClassCM, Methods: madport.Methods(mad.MethodSend), Receive: p.receive})
	if err == nil {
		p.Watch(p.changed)
	}
	return p, err
}

// PortOf returns the port of the host that has a GID, or nil.
func (m *Manager) PortOf(gid wire.GID) *Port {
	for _, p := range m.Ports {
		if p.IndexOfGID(gid) >= 0 {
			return p
		}
	}
	return nil
}

// NodeGUID returns the GUID of the port's adapter.
func (p *Port) NodeGUID() wire.GUID { return p.Node.GUID }

func (p *Port) send(to *madport.Address, m mad.MAD) {
	_ = p.agent.Send(to, m) // a whole MAD that is routed by LID is never refused
}

// explain records why something failed, for softib why.
func (p *Port) explain(format string, args ...any) {
	p.Env.Explain(why.Event{Place: p.Place(), Kind: why.Refusal, Cause: fmt.Sprintf(format, args...)})
}

// routeBack returns the route that a peer offers. Its Port is nil unless it ends at p's
// adapter, in a partition that the port is in.
func (p *Port) routeBack(offer *mad.CMPath, pkey wire.PKey, mtu wire.MTU) Route {
	r := Route{Path: reverse(offer, pkey, mtu)}
	if end := p.manager.PortOf(r.SGID); end != nil && end.Node == p.Node && end.IndexOfPKey(pkey) >= 0 {
		r.Port = end
	}
	return r
}

// routeTo returns as much of the route to a MAD's sender as its headers tell.
func (p *Port) routeTo(from *madport.Address, pkey wire.PKey) Route {
	return Route{Port: p, Path: Path{
		SGID: p.GID(int(from.SGIDIndex)), DGID: from.GID, SLID: p.LID | wire.LID(from.PathBits), DLID: from.LID,
		PKey: pkey, SL: from.SL, HopLimit: from.HopLimit, TrafficClass: from.TrafficClass, FlowLabel: from.FlowLabel,
	}}
}

// Address returns the address vector for r.
func (r *Route) Address() node.Address {
	a := node.Address{DLID: r.DLID, SL: r.SL, PathBits: r.Port.PathBits(r.SLID), StaticRate: r.Rate}
	if r.Global() {
		a.Global, a.DGID, a.SGIDIndex = true, r.DGID, uint8(max(r.Port.IndexOfGID(r.SGID), 0))
		a.HopLimit, a.TrafficClass, a.FlowLabel = r.HopLimit, r.TrafficClass, r.FlowLabel
	}
	return a
}

// PKeyIndex returns the entry of the port's table for r's partition.
func (r *Route) PKeyIndex() (uint16, error) {
	index := r.Port.IndexOfPKey(r.PKey)
	if index < 0 {
		return 0, ErrNoPartition
	}
	return uint16(index), nil
}

// gsi returns the address of QP1 at the far end of r.
func (r *Route) gsi() (madport.Address, error) {
	index, err := r.PKeyIndex()
	a := r.Address()
	return madport.Address{
		LID: a.DLID, SL: a.SL, PathBits: a.PathBits, PKeyIndex: index, Global: a.Global, GID: a.DGID,
		SGIDIndex: a.SGIDIndex, HopLimit: a.HopLimit, TrafficClass: a.TrafficClass, FlowLabel: a.FlowLabel,
	}, err
}
