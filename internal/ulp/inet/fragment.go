package inet

import "github.com/softib/softib/internal/ulp/netqp"

// Fit passes an IP packet, which has no padding, to send: whole if it fits mtu, or else
// in fragments. If it may not be fragmented, refuse gets the ICMP error for its sender,
// which is nil if none is allowed.
func Fit(p *netqp.Packet, mtu int, send, refuse func(*netqp.Packet)) {
	if len(p.Data) <= mtu {
		send(p)
		return
	}
	defer p.Free()
	ip := IP(p.Data)
	if !ip.is4() || be.Uint16(ip[6:])&dontFragment != 0 || mtu < ip.headerLen()+8 {
		refuse(TooBig(ip, mtu))
		return
	}
	header, field := ip[:ip.headerLen()], be.Uint16(ip[6:])
	for rest, first := ip.payload(), true; len(rest) > 0; first = false {
		n, more := len(rest), uint16(0)
		if room := mtu - len(header); n > room {
			n, more = room&^7, moreFragments
		}
		fragment := netqp.NewPacket(len(header) + n)
		copy(fragment.Data[copy(fragment.Data, header):], rest)
		be.PutUint16(fragment.Data[6:], field|more)
		IP(fragment.Data).setLength(len(fragment.Data))
		send(fragment)
		if rest, field = rest[n:], field+uint16(n/8); first {
			blankUncopied(header[ipv4Len:])
		}
	}
}

// blankUncopied replaces with padding the options that belong only in a first fragment.
func blankUncopied(options []byte) {
	const end, padding, copied = 0, 1, 0x80
	for len(options) >= 2 && options[0] != end {
		n := 1
		if options[0] != padding {
			n = min(max(int(options[1]), 2), len(options))
		}
		if options[0]&copied == 0 {
			for i := range n {
				options[i] = padding
			}
		}
		options = options[n:]
	}
}
