package inet

import (
	"net/netip"

	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	routerSolicitation = 133
	solicitation       = 135
	advertisement      = 136
	redirect           = 137
	discoveryLen       = 24 // up to the options

	flagRouter    = 0x80
	flagSolicited = 0x40
	flagOverride  = 0x20

	optionSource = 1
	optionTarget = 2
	optionUnit   = 8
)

// Discovery is a neighbour solicitation or advertisement.
type Discovery struct {
	Advertisement bool
	// Router is an advertisement's word that its target is one.
	Router              bool
	Source, Destination netip.Addr
	Target              netip.Addr
	// Hardware is the sender's address on the link. It may be nil.
	Hardware []byte
}

// optionLen returns the size of an option that ends in an address. For InfiniBand, two
// bytes of padding come before that.
func (h Hardware) optionLen() int { return (2 + h.Len + optionUnit - 1) / optionUnit * optionUnit }

// ParseDiscovery reads ip, if it is a valid solicitation or advertisement. The result refers to ip.
func (h Hardware) ParseDiscovery(ip IP) (d Discovery, ok bool) {
	m := ip.payload()
	if ip.is4() || ip.protocol() != protoICMPv6 || len(m) < discoveryLen || m[0] != solicitation && m[0] != advertisement ||
		m[1] != 0 || ip[7] != maxHops || ip.icmp6Checksum() != 0 {
		return d, false
	}
	d = Discovery{Advertisement: m[0] == advertisement, Source: ip.Source(), Destination: ip.Destination(), Target: netip.AddrFrom16([16]byte(m[8:]))}
	d.Router = d.Advertisement && m[4]&flagRouter != 0
	for options := m[discoveryLen:]; len(options) >= 2; {
		n := int(options[1]) * optionUnit
		if n == 0 || n > len(options) {
			return d, false
		}
		if options[0] == d.option() && n == h.optionLen() {
			d.Hardware = options[n-h.Len : n]
		}
		options = options[n:]
	}
	return d, !d.Target.IsMulticast()
}

func (d Discovery) option() byte {
	if d.Advertisement {
		return optionTarget
	}
	return optionSource
}

// Discovery returns the packet for a message.
func (h Hardware) Discovery(d Discovery) *netqp.Packet {
	m := make([]byte, discoveryLen)
	m[0] = solicitation
	if d.Advertisement {
		if m[0], m[4] = advertisement, flagOverride; !d.Destination.IsMulticast() {
			m[4] |= flagSolicited
		}
		if d.Router {
			m[4] |= flagRouter
		}
	}
	copy(m[8:], d.Target.AsSlice())
	return netqp.PacketOf(control6(d.Source, d.Destination, h.appendOption(m, d.option(), d.Hardware)))
}

func (h Hardware) appendOption(m []byte, kind byte, address []byte) []byte {
	option := make([]byte, h.optionLen())
	option[0], option[1] = kind, byte(len(option)/optionUnit)
	copy(option[len(option)-h.Len:], address)
	return append(m, option...)
}

// Retell takes over an IPv6 packet, and returns it for this kind of link: a message of neighbour or
// router discovery gets address in place of its sender's. It returns nil for a redirect, whose advice
// does not hold here, and for a message that is not valid.
func (h Hardware) Retell(p *netqp.Packet, address []byte) *netqp.Packet {
	const longest = 1280
	ip := IP(p.Data)
	m := ip.payload()
	if ip.protocol() != protoICMPv6 || len(m) == 0 || m[0] < routerSolicitation || m[0] > redirect {
		return p
	}
	defer p.Free()
	fixed := [...]int{8, 16, discoveryLen, discoveryLen, 0}[m[0]-routerSolicitation]
	if m[0] == redirect || len(m) < fixed || len(ip) > longest || ip[7] != maxHops || ip.icmp6Checksum() != 0 {
		return nil
	}
	told := append([]byte{m[0], m[1], 0, 0}, m[4:fixed]...)
	for options := m[fixed:]; len(options) >= 2; {
		n := int(options[1]) * optionUnit
		switch {
		case n == 0 || n > len(options):
			return nil
		case options[0] == optionSource || options[0] == optionTarget:
			told = h.appendOption(told, options[0], address)
		default:
			told = append(told, options[:n]...)
		}
		options = options[n:]
	}
	return netqp.PacketOf(control6(ip.Source(), ip.Destination(), told))
}

// SolicitedNode returns the group that solicitations for an IPv6 address are sent to.
func SolicitedNode(a netip.Addr) netip.Addr {
	b := a.As16()
	return netip.AddrFrom16([16]byte{0: 0xFF, 1: 0x02, 11: 0x01, 12: 0xFF, 13: b[13], 14: b[14], 15: b[15]})
}
