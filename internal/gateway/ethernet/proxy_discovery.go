package ethernet

import (
	"net/netip"

	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
)

// Neighbour discovery is forwarded as other IPv6 is, with our own hardware address in place of its
// sender's, as in RFC 4389. Our own solicitations come from a link-local address, and each answer
// to one is announced on the other side.

// subject returns the address whose place a message tells.
func subject(d inet.Discovery) netip.Addr {
	if d.Advertisement {
		return d.Target
	}
	return d.Source
}

// overhear notes the addresses in a frame that a standby sees. The groups that solicitations go to
// in the fabric are joined only by the active gateway.
func (x *proxy) overhear(f ether.Frame) {
	if ip := inet.ParseIP(f.Payload()); ip != nil && f.Type() == inet.TypeIPv6 {
		if d, ok := inet.Ethernet.ParseDiscovery(ip); ok {
			x.note(d.Source, d.Target)
		}
	}
}

// discoveryFromFabric returns what to forward in place of an IPv6 packet, or nil.
func (x *proxy) discoveryFromFabric(p *netqp.Packet) *netqp.Packet {
	d, ok := inet.InfiniBand.ParseDiscovery(p.Data)
	if who := subject(d); ok && d.Hardware != nil && !who.IsUnspecified() {
		x.lan.Forget(who)
		x.fabric.Learn(who, ipoib.Address(d.Hardware))
	}
	return x.retell(p, d, ok, inet.Ethernet, x.gateway.mac[:])
}

// discoveryFromLAN is discoveryFromFabric for the other side.
func (x *proxy) discoveryFromLAN(p *netqp.Packet, sender ether.MAC) *netqp.Packet {
	d, ok := inet.Ethernet.ParseDiscovery(p.Data)
	if who := subject(d); ok && !who.IsUnspecified() {
		if d.Hardware != nil {
			sender = ether.MAC(d.Hardware)
		}
		x.fabric.Forget(who)
		x.lan.Learn(who, sender)
		if d.Router {
			x.router6 = who
		} else if d.Advertisement && who == x.router6 {
			x.router6 = netip.Addr{}
		}
	}
	own := x.link.Address()
	return x.retell(p, d, ok, inet.InfiniBand, own[:])
}

// retell returns p for the other side, where we have the address own. If parsed, d is what p says.
func (x *proxy) retell(p *netqp.Packet, d inet.Discovery, parsed bool, side inet.Hardware, own []byte) *netqp.Packet {
	if parsed {
		x.note(d.Source, d.Target)
	}
	switch {
	case parsed && d.Target == x.self:
		p.Free()
		return nil
	case parsed && d.Advertisement && d.Destination == x.self:
		d.Source, d.Destination, d.Hardware = d.Target, inet.AllNodes, own
		p.Free()
		return side.Discovery(d)
	}
	return side.Retell(p, own)
}

func (x *proxy) solicitation(target netip.Addr, side inet.Hardware, own []byte) (group netip.Addr, _ *netqp.Packet) {
	group = inet.SolicitedNode(target)
	return group, side.Discovery(inet.Discovery{Source: x.self, Destination: group, Target: target, Hardware: own})
}
