package eoib

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	headerLen = 4
	// plainHeader is the signature and version 0, of a whole frame with no checksum at its end.
	plainHeader = 0xC000_0000
	// headerMask leaves out what a sender says of the checksums inside, and the segment's identifier.
	headerMask = 0xF07F_0000
	// qkey is a controlled Q_Key, which programs cannot send with.
	qkey = 0x8002_0003
)

// A Hub is a VLAN in a partition.
type Hub struct {
	PKey wire.PKey
	VLAN ether.VLAN
}

// MGID returns the hub's group.
func (h Hub) MGID() wire.GID {
	const fullMember = 0x8000
	g := wire.GID{0xFF, 0x12, 0xE0, 0x1B}
	binary.BigEndian.PutUint16(g[4:], uint16(h.PKey)|fullMember)
	binary.BigEndian.PutUint16(g[14:], uint16(h.VLAN))
	return g
}

// A Link is one node's place on a hub. It takes and gives frames without a tag.
type Link struct {
	hub      Hub
	stack    *netqp.Stack
	station  *netqp.Station
	stations ether.Table[netqp.Origin]
	receive  func(*netqp.Packet)
	// send is called with the fabric's lock. It sends a datagram to its Peer.
	send   func(*netqp.Packet)
	closed bool
}

// NewLink starts to join a hub, by the first of the ports that works. joined is called
// each time it has, when others may need to learn anew what is behind it.
func NewLink(stack *netqp.Stack, ports []*ibcm.Port, hub Hub, receive func(*netqp.Packet), joined func()) *Link {
	l := &Link{hub: hub, stack: stack, receive: receive}
	l.send = func(p *netqp.Packet) {
		if p.Peer.QPN == wire.MulticastQPN {
			l.station.SendAll(p)
		} else {
			l.station.SendTo(p, &p.Peer.Address, p.Peer.QPN)
		}
	}
	input, changed := l.input, func() {
		if l.stations.Clear(); l.station.Up() {
			joined()
		}
	}
	stack.InFabric(func() {
		l.station = netqp.NewStation(netqp.StationConfig{
			Stack: stack, Ports: ports,
			Broadcast: ibcm.JoinRequest{MGID: hub.MGID(), PKey: hub.PKey, Create: true, QKey: qkey},
			Receive:   func(p *netqp.Packet) { l.station.PassUp(input, p) },
			Changed:   func() { stack.Notify(changed) },
		})
	})
	return l
}

// Station returns what the link is built on, for its state.
func (l *Link) Station() *netqp.Station { return l.station }

// Transmit sends a frame.
func (l *Link) Transmit(p *netqp.Packet) {
	f := ether.Frame(p.Data)
	if f.IsTopologyChange() {
		l.stations.Clear()
	}
	to, known := l.stations.Find(f.Destination(), l.stack.Clock.Now())
	ether.Tag(p, l.hub.VLAN)
	binary.BigEndian.PutUint32(p.Push(headerLen), plainHeader)
	if p.Peer = to; !known {
		p.Peer.QPN = wire.MulticastQPN
	}
	l.stack.Send(l.send, p)
}

func (l *Link) input(p *netqp.Packet) {
	from := p.Peer
	if l.closed {
		p.Free()
		return
	}
	if len(p.Data) < headerLen || binary.BigEndian.Uint32(p.Data)&headerMask != plainHeader {
		l.station.Discard(p, "a datagram from LID %d is not a whole EoIB frame", from.DLID)
		return
	}
	p.Pull(headerLen)
	if vlan, ok := ether.Untag(p); !ok || vlan != l.hub.VLAN {
		l.station.Discard(p, "an EoIB frame from LID %d is not of VLAN %d", from.DLID, l.hub.VLAN)
		return
	}
	f := ether.Frame(p.Data)
	if f.IsTopologyChange() {
		l.stations.Clear()
	}
	if !f.Source().IsGroup() {
		l.stations.Learn(f.Source(), from, l.stack.Clock.Now())
	}
	l.receive(p)
}

// Close leaves the hub. There is no callback after it.
func (l *Link) Close() {
	l.closed = true
	l.stack.InFabric(l.station.Close)
}
