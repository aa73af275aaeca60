package inet

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/ulp/netqp"
)

// The types of IGMP message.
const (
	igmpQuery    = 0x11
	igmpReportV1 = 0x12
	igmpReportV2 = 0x16
	igmpLeave    = 0x17
	igmpReportV3 = 0x22
	igmpLen      = 8
)

// What a query says of its sender. The interval is in seconds.
const robustness, queryInterval = 2, 125

// IGMPQuery returns a query of version 3, from no address, for all groups. Hosts answer
// within the given tenths of a second, which are fewer than 128.
func IGMPQuery(tenths byte) *netqp.Packet {
	routerAlert := []byte{0x94, 4, 0, 0}
	message := []byte{igmpQuery, tenths, 0, 0, 0, 0, 0, 0, robustness, queryInterval, 0, 0}
	return netqp.PacketOf(control4(protoIGMP, 1, netip.IPv4Unspecified(), AllHosts, routerAlert, message))
}

// The types of MLD message.
const (
	mldQuery    = 130
	mldReportV1 = 131
	mldDone     = 132
	mldReportV2 = 143
	mldLen      = 24
)

// MLDQuery is IGMPQuery for IPv6, in version 2. It must come from a link-local address.
func MLDQuery(from netip.Addr, tenths byte) *netqp.Packet {
	const millisecondsEach = 100
	message := make([]byte, mldLen, mldLen+4)
	message[0] = mldQuery
	be.PutUint16(message[4:], uint16(tenths)*millisecondsEach)
	ip := control6(from, AllNodes, append(message, robustness, queryInterval, 0, 0))
	ip = slices.Insert(ip, ipv6Len, protoICMPv6, 0, 5, 2, 0, 0, 1, 0) // a router alert, and padding
	ip[6], ip[7] = hopByHop, 1
	ip.setLength(len(ip))
	return netqp.PacketOf(ip)
}

// Memberships yields each group in a report of IGMP or MLD, and whether its sender wants any of
// that group's traffic.
func (ip IP) Memberships() iter.Seq2[netip.Addr, bool] {
	return func(yield func(netip.Addr, bool) bool) {
		m, size := ip.report(), ip.Source().BitLen()/8
		report := func(b []byte, wanted bool) bool {
			group, _ := netip.AddrFromSlice(b[:size])
			return !group.IsMulticast() || group.Is4In6() || yield(group, wanted)
		}
		switch v4 := ip.is4(); {
		case len(m) < igmpLen:
		case v4 && (m[0] == igmpReportV1 || m[0] == igmpReportV2 || m[0] == igmpLeave):
			report(m[4:], m[0] != igmpLeave)
		case !v4 && len(m) >= mldLen && (m[0] == mldReportV1 || m[0] == mldDone):
			report(m[8:], m[0] != mldDone)
		case v4 && m[0] == igmpReportV3, !v4 && m[0] == mldReportV2:
			groupRecords(m[igmpLen:], int(be.Uint16(m[6:])), size, report)
		}
	}
}

// report returns the message of IGMP, or of ICMPv6 behind hop-by-hop options, if its checksum is right.
func (ip IP) report() []byte {
	m := ip.payload()
	if ip.is4() {
		if ip.protocol() == protoIGMP && checksum(m) == 0 {
			return m
		}
	} else if ip.protocol() == hopByHop && len(m) >= 2 && m[0] == protoICMPv6 {
		m = m[min(len(m), (int(m[1])+1)*optionUnit):]
		if checksum(ip.addresses(), be.AppendUint16([]byte{0, protoICMPv6}, uint16(len(m))), m) == 0 {
			return m
		}
	}
	return nil
}

// groupRecords reads records whose addresses have a size.
func groupRecords(b []byte, count, size int, report func(group []byte, wanted bool) bool) {
	const headerLen, isExclude, toExclude, block = 4, 2, 4, 6
	for ; count > 0 && len(b) >= headerLen+size; count-- {
		kind, sources := b[0], int(be.Uint16(b[2:]))
		if !report(b[headerLen:], kind == isExclude || kind == toExclude || kind != block && sources > 0) {
			return
		}
		b = b[min(len(b), headerLen+size*(1+sources)+4*int(b[1])):]
	}
}
