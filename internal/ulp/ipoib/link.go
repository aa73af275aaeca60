package ipoib

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"sync/atomic"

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
	Stack *netqp.Stack
	CM    *ibcm.Manager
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

// A Link is one interface's place in a partition. The methods that only return its state need no lock, except MTUTo.
type Link struct {
	config Config
	client Client
	state  atomic.Pointer[linkState]
	// lowMTUs has the peers whose connections take less than ConnectedMTU.
	lowMTUs map[Address]int
	closed  bool

	driver driver
	// These two are the driver's methods, kept here so that sending a packet makes no closure.
	send, multicast func(*netqp.Packet)
}

// A linkState is never changed. The driver makes a new one.
type linkState struct {
	address     Address
	datagramMTU int
}

// NewLink starts to join the partition's broadcast group.
func NewLink(c Config, client Client) *Link {
	l := &Link{config: c, client: client, lowMTUs: map[Address]int{}}
	l.send, l.multicast = l.driver.send, l.driver.multicast
	c.Stack.InFabric(func() { l.driver.start(l) })
	return l
}

// Station returns what the link is built on, for its state.
func (l *Link) Station() *netqp.Station { return l.driver.station }

// PKey returns the partition.
func (l *Link) PKey() wire.PKey { return l.config.PKey }

// Address returns the link's own address. It changes with the mode and the port.
func (l *Link) Address() Address { return l.state.Load().address }

// Connected reports whether the link is in connected mode.
func (l *Link) Connected() bool { return l.Address().connected() }

// SetConnected changes the mode.
func (l *Link) SetConnected(connected bool) {
	if connected != l.Connected() {
		l.config.Stack.InFabric(func() {
			l.driver.connected = connected
			l.driver.restart()
		})
	}
}

// MTU returns the largest packet of the link's mode.
func (l *Link) MTU() int {
	if l.Connected() {
		return ConnectedMTU
	}
	return l.DatagramMTU()
}

// DatagramMTU returns the largest packet that goes to a group, or to a peer in datagram mode.
func (l *Link) DatagramMTU() int { return l.state.Load().datagramMTU }

// MTUTo returns the largest IP packet that goes to an address.
func (l *Link) MTUTo(to Address) int {
	if !l.Connected() || !to.connected() {
		return l.DatagramMTU()
	}
	return cmp.Or(l.lowMTUs[to], ConnectedMTU)
}

// Listen makes these the IP multicast groups that the link receives.
func (l *Link) Listen(groups []netip.Addr) {
	mgids := make([]wire.GID, len(groups))
	for i, group := range groups {
		mgids[i] = l.mgid(group)
	}
	l.config.Stack.InFabric(func() { l.Station().Listen(mgids) })
}

// encapsulate adds the header, and before that the address, which the driver takes off again.
func encapsulate(to Address, kind inet.EtherType, p *netqp.Packet) *netqp.Packet {
	binary.BigEndian.PutUint32(p.Push(headerLen), uint32(kind)<<16)
	copy(p.Push(len(to)), to[:])
	return p
}

// Send sends a packet to one interface.
func (l *Link) Send(to Address, kind inet.EtherType, p *netqp.Packet) {
	l.config.Stack.Send(l.send, encapsulate(to, kind, p))
}

// Multicast sends a packet to an IP multicast group, or to inet.Broadcast.
func (l *Link) Multicast(group netip.Addr, kind inet.EtherType, p *netqp.Packet) {
	to := l.BroadcastAddress()
	if group != inet.Broadcast {
		to = makeAddress(0, wire.MulticastQPN, l.mgid(group))
	}
	l.config.Stack.Send(l.multicast, encapsulate(to, kind, p))
}

func typeOf(p *netqp.Packet) inet.EtherType { return inet.EtherType(binary.BigEndian.Uint16(p.Data)) }

func (l *Link) input(p *netqp.Packet) {
	switch {
	case l.closed:
		p.Free()
	case len(p.Data) < headerLen:
		l.Station().Discard(p, "a message of %d bytes is too short for IPoIB", len(p.Data))
	default:
		kind := typeOf(p)
		p.Pull(headerLen)
		l.client.Receive(kind, p.Peer.ToGroup, p)
	}
}

// Close ends the link. There is no callback after it.
func (l *Link) Close() {
	l.closed = true
	l.config.Stack.InFabric(l.driver.close)
}
