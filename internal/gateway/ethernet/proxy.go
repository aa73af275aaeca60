package ethernet

import (
	"net/netip"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
)

// A proxy makes one IP subnet of a partition's IPoIB and a VLAN. Their addresses differ
// in length, so it cannot bridge frames: on each side it answers for the hosts of the other,
// and forwards by IP address.
type proxy struct {
	gateway *Gateway
	link    *ipoib.Link
	port    *ether.Port
	router  netip.Prefix
	active  bool
	// self is our own IPv6 address, and router6 that of the LAN's router, if one has been heard of.
	self, router6 netip.Addr

	fabric inet.Neighbours[ipoib.Address]
	lan    inet.Neighbours[ether.MAC]
	// heard has the addresses that ARP and neighbour discovery have spoken of, active or not.
	heard   map[netip.Addr]struct{}
	finding clock.Timer
	snoop   snooper
}

func newProxy(g *Gateway, n Network) *proxy {
	x := &proxy{gateway: g, router: n.Router, self: ipoib.LinkLocal(g.guid), heard: map[netip.Addr]struct{}{}}
	x.link = ipoib.NewLink(
		ipoib.Config{Stack: g.Stack, CM: g.CM, Ports: g.CM.Ports, PKey: n.PKey, Scope: n.Scope, Connected: true},
		ipoib.Client{Receive: x.fromFabric, Changed: x.linkChanged, Lost: x.fabric.Doubt})
	discard := x.link.Station().Discard
	abandon := func(p *netqp.Packet) {
		discard(p, "the gateway dropped a packet for %v, because nothing on its other side answers", inet.IP(p.Data).Destination())
	}
	x.fabric = inet.Neighbours[ipoib.Address]{Clock: &g.Stack.Clock, Transmit: x.toFabric, Abandon: abandon, Discard: discard, Solicit: x.probeFabric}
	x.lan = inet.Neighbours[ether.MAC]{Clock: &g.Stack.Clock, Transmit: x.toLAN, Abandon: abandon, Discard: discard, Solicit: x.probeLAN}
	x.port = g.bridge.Access(n.VLAN, x.fromLAN)
	x.snoop.init(&g.Stack.Clock, x.self, x.link.Listen, func(query *netqp.Packet) { x.toLAN(groupMAC(inet.IP(query.Data).Destination()), query) })
	if g.role == Active {
		x.start()
	}
	return x
}

func (x *proxy) start() {
	x.active = true
	x.snoop.start()
	x.findAll()
}

func (x *proxy) stop() {
	x.active = false
	x.gateway.Stack.Clock.Stop(&x.finding)
	x.snoop.stop()
	x.fabric.Clear()
	x.lan.Clear()
}

// linkChanged tells the hosts of our new address.
func (x *proxy) linkChanged() {
	if x.active && x.link.Station().Up() {
		x.findAll()
	}
}

func (x *proxy) frame(p *netqp.Packet, to ether.MAC, kind inet.EtherType) {
	x.port.Input(ether.Wrap(p, to, x.gateway.mac, kind))
}

func groupMAC(group netip.Addr) ether.MAC {
	b := group.As16()
	if group.Is4() {
		return ether.MAC{0x01, 0x00, 0x5E, b[13] & 0x7F, b[14], b[15]}
	}
	return ether.MAC{0x33, 0x33, b[12], b[13], b[14], b[15]}
}

// trim cuts p down to the IP packet in it, and reports whether there is one. If not, it frees p.
func trim(kind inet.EtherType, p *netqp.Packet) bool {
	ip := inet.ParseIP(p.Data)
	if ip == nil || ip.Type() != kind {
		p.Free()
		return false
	}
	p.Data = ip
	return true
}

func (x *proxy) fromFabric(kind inet.EtherType, toGroup bool, p *netqp.Packet) {
	switch {
	case kind == inet.TypeARP:
		x.arpFromFabric(p)
		return
	case !trim(kind, p):
		return
	case !x.active || inet.IP(p.Data).IsMembershipNews():
		p.Free()
		return
	case kind == inet.TypeIPv6:
		if p = x.discoveryFromFabric(p); p == nil {
			return
		}
	}
	switch to := inet.IP(p.Data).Destination(); {
	case to.IsMulticast():
		x.toLAN(groupMAC(to), p)
	case toGroup:
		x.toLAN(ether.Broadcast, p)
	default:
		x.lan.Send(x.nextHop(to), p)
	}
}

func (x *proxy) nextHop(to netip.Addr) netip.Addr {
	router, near := x.router.Addr(), x.router.Contains(to)
	if to.Is6() {
		router, near = x.router6, to.IsLinkLocalUnicast()
	}
	if near || !router.IsValid() {
		return to
	}
	if _, known := x.lan.Lookup(to); known {
		return to
	}
	return router
}

func (x *proxy) fromLAN(p *netqp.Packet) {
	f := ether.Frame(p.Data)
	sender, receiver, kind := f.Source(), f.Destination(), f.Type()
	switch p.Pull(ether.HeaderLen); {
	case !x.active || receiver != x.gateway.mac && !receiver.IsGroup():
		p.Free()
		return
	case kind == inet.TypeARP:
		x.arpFromLAN(p)
		return
	case !trim(kind, p):
		return
	case inet.IP(p.Data).IsMembershipNews():
		x.snoop.hear(p.Data)
		p.Free()
		return
	case kind == inet.TypeIPv6:
		if p = x.discoveryFromLAN(p, sender); p == nil {
			return
		}
	}
	switch to := inet.IP(p.Data).Destination(); {
	case to.IsMulticast():
		x.toGroup(to, p)
	case receiver.IsGroup():
		x.toGroup(inet.Broadcast, p)
	default:
		x.fabric.Send(to, p)
	}
}

func typeOf(p *netqp.Packet) inet.EtherType { return inet.IP(p.Data).Type() }

func (x *proxy) toLAN(to ether.MAC, p *netqp.Packet) {
	inet.Fit(p, x.gateway.Uplink.MTU, func(p *netqp.Packet) { x.frame(p, to, typeOf(p)) }, x.refuseToFabric)
}

func (x *proxy) toFabric(to ipoib.Address, p *netqp.Packet) {
	inet.Fit(p, x.link.MTUTo(to), func(p *netqp.Packet) { x.link.Send(to, typeOf(p), p) }, x.refuseToLAN)
}

func (x *proxy) toGroup(group netip.Addr, p *netqp.Packet) {
	inet.Fit(p, x.link.DatagramMTU(), func(p *netqp.Packet) { x.link.Multicast(group, typeOf(p), p) }, x.refuseToLAN)
}

// refuseToLAN sends "too big" back. Its receiver may be beyond the router.
func (x *proxy) refuseToLAN(tooBig *netqp.Packet) {
	if x.mayRefuse(tooBig) {
		x.lan.Send(x.nextHop(inet.IP(tooBig.Data).Destination()), tooBig)
	}
}

func (x *proxy) refuseToFabric(tooBig *netqp.Packet) {
	if x.mayRefuse(tooBig) {
		x.fabric.Send(inet.IP(tooBig.Data).Destination(), tooBig)
	}
}

func (x *proxy) mayRefuse(tooBig *netqp.Packet) bool {
	if tooBig == nil {
		x.link.Station().Discard(netqp.NewPacket(0), "an IP packet that may not be fragmented is too long for the gateway's other side")
	}
	return tooBig != nil
}
