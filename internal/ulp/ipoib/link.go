package ipoib

import (
	"encoding/binary"
	"net/netip"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	// headerLen is the encapsulation: a type, and two reserved bytes.
	headerLen = 4
	// ConnectedMTU is the largest packet of connected mode.
	ConnectedMTU = 65520
	// usualMTU is that of datagram mode on most subnets.
	usualMTU = 2048 - headerLen
)

// Config describes a Link.
type Config struct {
	CM *ibcm.Manager
	// Ports are some of the manager's. The link uses the first that works.
	Ports []*ibcm.Port
	PKey  wire.PKey
	// Scope is that of the groups. Above 2, which 0 stands for, they cross routers.
	Scope uint8
	// Connected chooses connected mode.
	Connected bool
}

// A Client is the user of a Link.
type Client struct {
	Receive func(kind inet.EtherType, toGroup bool, p *netqp.Packet)
	// Changed is called when the link goes up or down, or has a new address or MTU.
	Changed func()
	// Lost says that there is no way to an address any more.
	Lost func(Address)
}

// A Link is one interface's place in a partition.
type Link struct {
	config  Config
	client  Client
	station *netqp.Station

	peers   map[Address]*peer
	pruneAt int
	// service is what we listen for, or 0. accepted are the connections made to it.
	service  uint64
	accepted []*connection
}

// NewLink starts to join the partition's broadcast group.
func NewLink(c Config, client Client) *Link {
	l := &Link{config: c, client: client, peers: map[Address]*peer{}}
	l.station = netqp.NewStation(netqp.StationConfig{
		Ports:     c.Ports,
		Broadcast: ibcm.JoinRequest{MGID: l.BroadcastAddress().GID(), PKey: c.PKey, Scope: c.Scope},
		Receive:   func(p *netqp.Packet, from *netqp.Origin) { l.receive(p, from.ToGroup) },
		Changed:   l.restart,
	})
	return l
}

// Station returns what the link is built on, for its state.
func (l *Link) Station() *netqp.Station { return l.station }

// PKey returns the partition.
func (l *Link) PKey() wire.PKey { return l.config.PKey }

// Address returns the link's own address. It changes with the mode and the port.
func (l *Link) Address() Address {
	var flags byte
	if l.config.Connected {
		flags = flagConnected
	}
	return makeAddress(flags, l.station.QPN(), l.station.Port().GID(0))
}

// Connected reports whether the link is in connected mode.
func (l *Link) Connected() bool { return l.config.Connected }

// SetConnected changes the mode.
func (l *Link) SetConnected(connected bool) {
	if connected != l.config.Connected {
		l.config.Connected = connected
		l.restart()
	}
}

// MTU returns the largest packet of the link's mode.
func (l *Link) MTU() int {
	if l.config.Connected {
		return ConnectedMTU
	}
	return l.DatagramMTU()
}

// DatagramMTU returns the largest packet that goes to a group, or to a peer in datagram mode.
func (l *Link) DatagramMTU() int {
	if mtu := l.station.MTU(); mtu != 0 {
		return mtu - headerLen
	}
	return usualMTU
}

// MTUTo returns the largest IP packet that goes to an address.
func (l *Link) MTUTo(to Address) int {
	if !l.connects(to) {
		return l.DatagramMTU()
	}
	if p := l.peers[to]; p != nil && p.connection != nil && p.connection.ready {
		return p.connection.mtu
	}
	return ConnectedMTU
}

func (l *Link) connects(to Address) bool { return l.config.Connected && to.connected() }

// Listen makes these the IP multicast groups that the link receives.
func (l *Link) Listen(groups []netip.Addr) {
	mgids := make([]wire.GID, len(groups))
	for i, group := range groups {
		mgids[i] = l.mgid(group)
	}
	l.station.Listen(mgids)
}

func encapsulate(kind inet.EtherType, p *netqp.Packet) {
	binary.BigEndian.PutUint32(p.Push(headerLen), uint32(kind)<<16)
}

// Send sends a packet to one interface.
func (l *Link) Send(to Address, kind inet.EtherType, p *netqp.Packet) {
	if !l.station.Up() {
		p.Free()
		return
	}
	encapsulate(kind, p)
	l.peer(to).send(p)
}

// Multicast sends a packet to an IP multicast group, or to inet.Broadcast.
func (l *Link) Multicast(group netip.Addr, kind inet.EtherType, p *netqp.Packet) {
	if encapsulate(kind, p); group == inet.Broadcast {
		l.station.SendAll(p)
	} else {
		l.station.SendGroup(p, l.mgid(group))
	}
}

func typeOf(p *netqp.Packet) inet.EtherType { return inet.EtherType(binary.BigEndian.Uint16(p.Data)) }

func (l *Link) receive(p *netqp.Packet, toGroup bool) {
	if len(p.Data) < headerLen {
		l.station.Drop(p, "a message of %d bytes is too short for IPoIB", len(p.Data))
		return
	}
	kind := typeOf(p)
	p.Pull(headerLen)
	l.client.Receive(kind, toGroup, p)
}

// restart forgets all peers, and starts afresh with the present address.
func (l *Link) restart() {
	l.disconnect()
	if l.station.Up() && l.config.Connected {
		l.listen()
	}
	l.client.Changed()
}

// Close ends the link. There is no callback after it.
func (l *Link) Close() {
	l.disconnect()
	l.station.Close()
}
