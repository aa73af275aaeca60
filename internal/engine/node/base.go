package node

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// A Node is a switch, a router or an adapter.
type Node interface {
	link.Owner
	// Common returns the part that all nodes have.
	Common() *Base
}

// Base is the part of a node that all kinds have. It must not be copied after Init.
type Base struct {
	Env *link.Env
	// Info is the node as the fabric file has it. It is read-only.
	Info *topology.Node
	// GUID and SystemGUID are those of Info, until the node is replaced.
	GUID, SystemGUID wire.GUID
	// Description is NodeDescription, which may be changed.
	Description string
	// Ports is indexed by port number. Entry 0 is nil, but on a switch.
	Ports []*Port
	// Management serves QP0 and QP1. Without it, MADs are dropped.
	Management Management
	// Self is the whole node, such as a *switches.Switch.
	Self Node

	// block is the memory of the ports.
	block []Port
	place why.Place
	// scratch is the datagram being handed to Management.
	scratch Datagram
	// arrived is its packet, until PassOn takes that.
	arrived *link.Train
}

// Init makes the node's ports, which belong to self.
func (b *Base) Init(env *link.Env, info *topology.Node, self Node) {
	*b = Base{
		Env: env, Info: info, GUID: info.GUID, SystemGUID: info.SystemGUID, Description: info.Description, Self: self,
		Ports: make([]*Port, info.Ports+1), place: why.Place{Node: info.Name, Host: info.Host},
	}
	first := 1
	if b.IsSwitch() {
		first = 0
	}
	b.block = make([]Port, info.Ports+1-first)
	for i := range b.block {
		p := &b.block[i]
		p.Init(env, self, &b.place, first+i)
		p.Node, p.Forwards = b, info.Kind != topology.Adapter
		p.Prefix, p.guid, p.pkeys = wire.DefaultPrefix, info.PortGUID(p.Number), defaultPKeys
		b.Ports[p.Number] = p
	}
}

// Common implements Node.
func (b *Base) Common() *Base { return b }

// IsSwitch reports whether the node is a switch.
func (b *Base) IsSwitch() bool { return b.Info.Kind == topology.Switch }

// Port returns the port with a number, or nil.
func (b *Base) Port(number int) *Port {
	if uint(number) >= uint(len(b.Ports)) {
		return nil
	}
	return b.Ports[number]
}

// SwitchPort is Ports[number] for a switch. It computes the address, which spares each packet a read of memory.
func (b *Base) SwitchPort(number int) *Port { return &b.block[number] }

// Place returns the node's name, for explanations.
func (b *Base) Place() why.Place { return b.place }

// SetPower turns the node's ports on or off. Its tables are kept.
func (b *Base) SetPower(on bool) {
	for _, p := range b.Ports {
		if p != nil {
			p.SetPower(on)
		}
	}
}

// SetFirewall sets Firewall on each port of an adapter.
func (b *Base) SetFirewall(on bool) {
	for _, p := range b.Ports[1:] {
		p.Firewall = on
	}
}

// PortChanged implements link.Owner.
func (b *Base) PortChanged(lp *link.Port, from link.State) {
	p := b.Ports[lp.Number]
	if b.Management != nil {
		b.Management.PortChanged(p, from)
	}
	switch {
	case p.State == link.Active:
		p.Announce(BecameActive)
	case from == link.Active:
		p.Announce(BecameInactive)
	}
}

// Observe implements link.Observer, for a Management that does.
func (b *Base) Observe(p *link.Port, what link.Incident, t *link.Train) {
	if o, ok := b.Management.(link.Observer); ok {
		o.Observe(p, what, t)
	}
}
