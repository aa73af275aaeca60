package ipoib

import (
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// routerGroups are where every IP layer sends membership reports and router solicitations.
// Each interface is in them, because switches count packets for an empty group as errors.
var routerGroups = []netip.Addr{netip.MustParseAddr("224.0.0.22"), netip.MustParseAddr("ff02::16"), netip.IPv6LinkLocalAllRouters()}

// An IPLayer is what lies above an Interface.
type IPLayer struct {
	// Deliver gets each IP packet.
	Deliver func(*netqp.Packet)
	// Changed is as in Client.
	Changed func()
	// Seeking, if set, is told of each address that the interface asks for.
	Seeking func(netip.Addr)
}

// Settings are what the IP layer has configured on an interface.
type Settings struct {
	// Addresses are the interface's own, each with the length of its subnet.
	Addresses []netip.Prefix
	Routes    []Route
	Groups    []netip.Addr
}

// A Route leads through the interface. Via is the zero Addr for one that needs no router.
type Route struct {
	To  netip.Prefix
	Via netip.Addr
}

// An Interface carries IP packets over a Link, and finds its neighbours by itself.
type Interface struct {
	*Link
	above      IPLayer
	settings   Settings
	neighbours inet.Neighbours[Address]
	dhcp       inet.DHCPClient
}

// NewInterface starts an interface with no address.
func NewInterface(c Config, above IPLayer) *Interface {
	i := &Interface{above: above}
	c.Stack.InFabric(func() { i.dhcp.ID = inet.ClientID(uint64(c.Ports[0].GUID(0)), uint32(c.PKey.Base())) })
	i.Link = NewLink(c, Client{Receive: i.input, Changed: i.changed, Lost: i.neighbours.Doubt})
	i.neighbours = inet.Neighbours[Address]{
		Clock: &c.Stack.Clock, Solicit: i.solicit, Transmit: i.transmit, Abandon: i.abandon, Discard: i.Station().Discard,
	}
	return i
}

// Configure replaces the settings, and announces the addresses that are new.
func (i *Interface) Configure(s Settings) {
	old := i.settings.Addresses
	slices.SortStableFunc(s.Routes, func(a, b Route) int { return b.To.Bits() - a.To.Bits() })
	i.settings = s
	groups := slices.Concat(s.Groups, routerGroups)
	for _, a := range s.Addresses {
		if a.Addr().Is6() {
			groups = append(groups, inet.SolicitedNode(a.Addr()))
		}
	}
	i.Listen(groups)
	for _, a := range s.Addresses {
		if !slices.Contains(old, a) {
			i.announce(a.Addr())
		}
	}
}

func (i *Interface) changed() {
	i.neighbours.Clear()
	for _, a := range i.settings.Addresses {
		i.announce(a.Addr())
	}
	i.above.Changed()
}

// Output sends an IP packet.
func (i *Interface) Output(p *netqp.Packet) {
	ip := inet.ParseIP(p.Data)
	if ip == nil || !i.Station().Up() {
		p.Free()
		return
	}
	p.Data = ip
	to, kind := ip.Destination(), ip.Type()
	p = i.dhcp.Out(p)
	if i.isBroadcast(to) {
		to = inet.Broadcast
	} else if !to.IsMulticast() {
		i.neighbours.Send(i.nextHop(to), p)
		return
	}
	inet.Fit(p, i.DatagramMTU(), func(p *netqp.Packet) { i.Multicast(to, kind, p) }, i.refuse)
}

func (i *Interface) transmit(to Address, p *netqp.Packet) {
	kind := inet.IP(p.Data).Type()
	inet.Fit(p, i.MTUTo(to), func(p *netqp.Packet) { i.Send(to, kind, p) }, i.refuse)
}

func (i *Interface) refuse(tooBig *netqp.Packet) {
	if tooBig != nil {
		i.above.Deliver(tooBig)
		return
	}
	i.Station().Discard(netqp.NewPacket(0), "an IP packet that may not be fragmented is longer than the %d bytes of a datagram", i.DatagramMTU())
}

func (i *Interface) abandon(p *netqp.Packet) {
	ip := inet.IP(p.Data)
	if answer := inet.Unreachable(ip); answer != nil {
		i.above.Deliver(answer)
	}
	i.Station().Discard(p, "nothing in partition %#04x answers for the address %v", uint16(i.PKey()), i.nextHop(ip.Destination()))
}

func (i *Interface) nextHop(to netip.Addr) netip.Addr {
	for _, r := range i.settings.Routes {
		if r.To.Contains(to) {
			if r.Via.IsValid() {
				return r.Via
			}
			break
		}
	}
	return to
}

func (i *Interface) isBroadcast(to netip.Addr) bool {
	const pointToPoint = 31
	return to == inet.Broadcast || to.Is4() && slices.ContainsFunc(i.settings.Addresses, func(own netip.Prefix) bool {
		return own.Bits() < pointToPoint && own.Contains(to) && !own.Contains(to.Next())
	})
}

func (i *Interface) input(kind inet.EtherType, _ bool, p *netqp.Packet) {
	if kind == inet.TypeARP {
		i.onARP(p)
		return
	}
	ip := inet.ParseIP(p.Data)
	if ip == nil || ip.Type() != kind {
		i.Station().Discard(p, "an IPoIB message of type %#04x holds no IP packet", uint16(kind))
		return
	}
	if d, ok := inet.InfiniBand.ParseDiscovery(ip); ok {
		i.onDiscovery(d)
		p.Free()
		return
	}
	i.dhcp.In(ip)
	i.above.Deliver(p)
}

// Close ends the interface. There is no callback after it.
func (i *Interface) Close() {
	i.neighbours.Clear()
	i.Link.Close()
}
