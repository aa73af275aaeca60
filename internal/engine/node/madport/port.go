package madport

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// An Address names the other end of a MAD. A purely directed SMP needs none.
type Address struct {
	LID wire.LID
	// QPN 0 stands for QP1, unless the MAD is an SMP. QP0 and QP1 need no QKey.
	QPN       wire.QPN
	QKey      uint32
	PKeyIndex uint16
	SL        wire.SL
	// PathBits chooses among our own port's LIDs.
	PathBits uint8

	// Global adds a GRH, with the fields below. GID is the other end's.
	Global                 bool
	SGIDIndex              uint8
	HopLimit, TrafficClass uint8
	FlowLabel              uint32
	GID                    wire.GID
}

func sender(d *node.Datagram) Address {
	return Address{
		LID: d.DLID, QPN: d.RemoteQP, QKey: d.QKey, PKeyIndex: d.PKeyIndex, SL: d.SL, PathBits: d.PathBits,
		Global: d.Global, SGIDIndex: d.SGIDIndex, HopLimit: d.HopLimit, TrafficClass: d.TrafficClass,
		FlowLabel: d.FlowLabel, GID: d.DGID,
	}
}

// A Port is the MAD service of one end port. Its addresses, tables and Watch are
// those of the node's port.
type Port struct {
	*node.Port
	layer   *Layer
	agents  map[uint32]*Agent
	servers []*Agent
	lastID  uint32
	scratch Message
}

// Of returns the MAD service of p, or of port 0 if p is a switch's. The node must have its agents.
func Of(p *node.Port) *Port {
	l, end := LayerOf(p.Node), p.EndPort()
	if port := l.port(end); port != nil {
		return port
	}
	port := &Port{Port: end, layer: l, agents: map[uint32]*Agent{}}
	l.ports = append(l.ports, port)
	return port
}

// SetCapability sets or clears bits of the port's capability mask, such as
// mad.CapIsSM. A change is reported to the subnet manager by a trap.
func (p *Port) SetCapability(bits uint32, on bool) {
	mask := p.Capabilities &^ bits
	if on {
		mask |= bits
	}
	if mask != p.Capabilities {
		p.Capabilities = mask
		p.layer.firmware.CapabilitiesChanged(p.Port)
	}
}

// Manager returns the address of the subnet administrator. Its LID is 0 until a manager has come.
func (p *Port) Manager() Address {
	return Address{LID: p.SMLID, SL: p.SMSL, QPN: wire.QP1, PKeyIndex: uint16(max(p.IndexOfPKey(wire.DefaultPKey), 0))}
}

func (p *Port) clock() *clock.Clock { return &p.Env.Clock }

// send sends one packet or a run, and leaves m as it is.
func (p *Port) send(to *Address, m mad.MAD) error {
	d := node.Datagram{
		Address: node.Address{
			DLID: to.LID, SL: to.SL, PathBits: to.PathBits, Global: to.Global, SGIDIndex: to.SGIDIndex,
			HopLimit: to.HopLimit, TrafficClass: to.TrafficClass, FlowLabel: to.FlowLabel, DGID: to.GID,
		},
		Data: m,
	}
	switch m.Class() {
	case mad.ClassSMDirected:
		if d.Global = false; len(m) < mad.Size {
			d.Data = append(make([]byte, 0, mad.Size), m...)[:mad.Size]
		}
		pointer := m.HopPointer()
		err := launch(p.Port, &d)
		m.SetHopPointers(pointer)
		return err
	case mad.ClassSM:
		d.Global = false
	default:
		d.LocalQP, d.RemoteQP, d.QKey, d.PKeyIndex = wire.QP1, max(to.QPN, wire.QP1), to.QKey, to.PKeyIndex
	}
	p.SendMAD(&d)
	return nil
}

// dispatch hands a MAD to its agent, and reports whether it has one.
func (p *Port) dispatch(d *node.Datagram) bool {
	m := mad.MAD(d.Data)
	var a *Agent
	if m.IsResponse() {
		a = p.agents[uint32(m.TID()>>32)]
	} else {
		a = p.server(m.Class(), m.ClassVersion(), m.OUI(), Methods(m.Method()))
	}
	if a == nil {
		return false
	}
	p.scratch = Message{MAD: m, From: sender(d)}
	a.receive(&p.scratch)
	return true
}
