package ethernet

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
)

// Each ARP message is repeated on the other side, with our own hardware address as its
// sender's. So we answer for a host only if it has just answered itself.

const (
	// maxHeard bounds the addresses that a takeover looks for.
	maxHeard = 1 << 14
	// findAll asks for findBatch addresses in each findPause, so as not to overrun a send queue.
	findBatch, findPause = 64, 5 * clock.Millisecond
)

func (x *proxy) note(addresses ...netip.Addr) {
	for _, ip := range addresses {
		if !ip.IsUnspecified() && ip != x.self && len(x.heard) < maxHeard {
			x.heard[ip] = struct{}{}
		}
	}
}

func (x *proxy) arpFromFabric(p *netqp.Packet) {
	defer p.Free()
	a, ok := inet.InfiniBand.ParseARP(p.Data)
	if !ok {
		return
	}
	if x.note(a.Sender, a.Target); !x.active {
		return
	}
	if !a.Sender.IsUnspecified() {
		x.lan.Forget(a.Sender)
		x.fabric.Learn(a.Sender, ipoib.Address(a.SenderHardware))
	}
	if to, known := x.lan.Lookup(a.Target); a.Reply && known {
		a.SenderHardware, a.TargetHardware = x.gateway.mac[:], to[:]
		x.frame(inet.Ethernet.ARP(a), to, inet.TypeARP)
	} else {
		x.askLAN(asked(a), a.Sender)
	}
}

func (x *proxy) arpFromLAN(p *netqp.Packet) {
	defer p.Free()
	a, ok := inet.Ethernet.ParseARP(p.Data)
	if !ok {
		return
	}
	if x.note(a.Sender, a.Target); !a.Sender.IsUnspecified() {
		x.fabric.Forget(a.Sender)
		x.lan.Learn(a.Sender, ether.MAC(a.SenderHardware))
	}
	if to, known := x.fabric.Lookup(a.Target); a.Reply && known {
		own := x.link.Address()
		a.SenderHardware, a.TargetHardware = own[:], to[:]
		x.link.Send(to, inet.TypeARP, inet.InfiniBand.ARP(a))
	} else {
		x.askFabric(asked(a), a.Sender)
	}
}

// asked returns the target of the request that repeats a. A reply that is for nobody we
// know, as that to a probe is, becomes an announcement of its sender.
func asked(a inet.ARP) netip.Addr {
	if a.Reply {
		return a.Sender
	}
	return a.Target
}

func (x *proxy) askLAN(target, sender netip.Addr) {
	x.frame(inet.Ethernet.ARP(inet.ARP{SenderHardware: x.gateway.mac[:], Sender: sender, Target: target}), ether.Broadcast, inet.TypeARP)
}

func (x *proxy) askFabric(target, sender netip.Addr) {
	if x.gateway.Seeking != nil {
		x.gateway.Seeking(target)
	}
	own := x.link.Address()
	x.link.Multicast(inet.Broadcast, inet.TypeARP, inet.InfiniBand.ARP(inet.ARP{SenderHardware: own[:], Sender: sender, Target: target}))
}

// A probe for IPv4 asks from no address, since the gateway has none.
func (x *proxy) probeLAN(target, _ netip.Addr) {
	if target.Is4() {
		x.askLAN(target, netip.IPv4Unspecified())
		return
	}
	group, p := x.solicitation(target, inet.Ethernet, x.gateway.mac[:])
	x.toLAN(groupMAC(group), p)
}

func (x *proxy) probeFabric(target, _ netip.Addr) {
	if target.Is4() {
		x.askFabric(target, netip.IPv4Unspecified())
		return
	}
	own := x.link.Address()
	x.toGroup(x.solicitation(target, inet.InfiniBand, own[:]))
}

// findAll probes both sides for each address in use. Each answer is announced on the other
// side, which moves the hosts there over to us.
func (x *proxy) findAll() {
	left := slices.SortedFunc(maps.Keys(x.heard), netip.Addr.Compare)
	x.finding.Fire = func() {
		n := min(len(left), findBatch)
		for _, ip := range left[:n] {
			x.probeLAN(ip, ip)
			x.probeFabric(ip, ip)
		}
		if left = left[n:]; len(left) > 0 {
			x.gateway.Stack.Clock.After(&x.finding, findPause)
		}
	}
	x.gateway.Stack.Clock.After(&x.finding, 0)
}
