package ipoib

import (
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

func (i *Interface) owns(a netip.Addr) bool {
	return slices.ContainsFunc(i.settings.Addresses, func(own netip.Prefix) bool { return own.Addr() == a })
}

// sourceFor returns our address from which to ask for target: best the packet's own source.
func (i *Interface) sourceFor(target, source netip.Addr) netip.Addr {
	if source.Is4() == target.Is4() && i.owns(source) {
		return source
	}
	best := netip.IPv4Unspecified()
	for _, own := range i.settings.Addresses {
		if own.Contains(target) {
			return own.Addr()
		}
		if own.Addr().Is4() == target.Is4() {
			best = own.Addr()
		}
	}
	return best
}

func (i *Interface) solicit(target, source netip.Addr) {
	if i.above.Seeking != nil {
		i.above.Seeking(target)
	}
	own := i.Address()
	switch source = i.sourceFor(target, source); {
	case target.Is4():
		i.Multicast(inet.Broadcast, inet.TypeARP, inet.InfiniBand.ARP(inet.ARP{SenderHardware: own[:], Sender: source, Target: target}))
	case source.Is6():
		d := inet.Discovery{Source: source, Destination: inet.SolicitedNode(target), Target: target, Hardware: own[:]}
		i.Multicast(d.Destination, inet.TypeIPv6, inet.InfiniBand.Discovery(d))
	}
}

// announce tells all who know an address of ours where it is now.
func (i *Interface) announce(a netip.Addr) {
	own := i.Address()
	if a.Is4() {
		i.Multicast(inet.Broadcast, inet.TypeARP, inet.InfiniBand.ARP(inet.ARP{SenderHardware: own[:], Sender: a, Target: a}))
		return
	}
	d := inet.Discovery{Advertisement: true, Source: a, Destination: inet.AllNodes, Target: a, Hardware: own[:]}
	i.Multicast(d.Destination, inet.TypeIPv6, inet.InfiniBand.Discovery(d))
}

func (i *Interface) onARP(p *netqp.Packet) {
	defer p.Free()
	a, ok := inet.InfiniBand.ParseARP(p.Data)
	if !ok {
		return
	}
	sender := Address(a.SenderHardware)
	if i.neighbours.Update(a.Sender, sender); a.Reply || !i.owns(a.Target) {
		return
	}
	if !a.Sender.IsUnspecified() {
		i.neighbours.Learn(a.Sender, sender)
	}
	own := i.Address()
	i.Send(sender, inet.TypeARP, inet.InfiniBand.ARP(inet.ARP{
		Reply: true, SenderHardware: own[:], Sender: a.Target, TargetHardware: sender[:], Target: a.Sender,
	}))
}

func (i *Interface) onDiscovery(d inet.Discovery) {
	switch {
	case d.Advertisement && d.Hardware != nil:
		i.neighbours.Update(d.Target, Address(d.Hardware))
	case d.Advertisement || !i.owns(d.Target):
	case d.Source.IsUnspecified(): // somebody checks that the address is free
		i.announce(d.Target)
	default:
		if d.Hardware != nil {
			i.neighbours.Learn(d.Source, Address(d.Hardware))
		}
		own := i.Address()
		i.neighbours.Send(d.Source, inet.InfiniBand.Discovery(inet.Discovery{
			Advertisement: true, Source: d.Target, Destination: d.Source, Target: d.Target, Hardware: own[:],
		}))
	}
}
