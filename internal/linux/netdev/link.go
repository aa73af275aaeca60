//go:build linux

package netdev

import (
	"encoding/hex"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// operDormant is IF_OPER_DORMANT. It and IF_OPER_UP, which follows it, are the states that have a carrier.
const operDormant = 5

// A Link is the state of one interface.
type Link struct {
	Index     int
	Name      string
	Type      uint16
	Flags     uint32
	MTU       int
	Address   net.HardwareAddr
	Broadcast net.HardwareAddr
	Addresses []netip.Prefix
	Routes    []Route
	// Operational is set once the kernel has acted on the carrier. Until then it drops what it would send.
	Operational bool
	// statistics is struct rtnl_link_stats64.
	statistics []byte
}

// A Route leads through a link. Via is the zero Addr if it needs no router.
type Route struct {
	To  netip.Prefix
	Via netip.Addr
}

// Up reports whether the interface has been brought up.
func (l *Link) Up() bool { return l != nil && l.Flags&unix.IFF_UP != 0 }

func number(b []byte) int {
	if len(b) < 4 {
		return 0
	}
	return int(native.Uint32(b))
}

// Links returns the interfaces, by index.
func (n *Namespace) Links() (map[int]*Link, error) {
	links := map[int]*Link{}
	return links, errors.Join(
		dump(n, unix.RTM_GETLINK, func(m unix.IfInfomsg, a map[uint16][]byte) {
			links[int(m.Index)] = &Link{
				Index: int(m.Index), Name: unix.ByteSliceToString(a[unix.IFLA_IFNAME]), Type: m.Type, Flags: m.Flags,
				MTU: number(a[unix.IFLA_MTU]), Address: a[unix.IFLA_ADDRESS], Broadcast: a[unix.IFLA_BROADCAST],
				Operational: len(a[unix.IFLA_OPERSTATE]) == 1 && a[unix.IFLA_OPERSTATE][0] >= operDormant,
				statistics:  a[unix.IFLA_STATS64],
			}
		}),
		dump(n, unix.RTM_GETADDR, func(m unix.IfAddrmsg, a map[uint16][]byte) {
			own, ok := netip.AddrFromSlice(a[unix.IFA_LOCAL])
			if !ok {
				own, ok = netip.AddrFromSlice(a[unix.IFA_ADDRESS])
			}
			if l := links[int(m.Index)]; ok && l != nil {
				l.Addresses = append(l.Addresses, netip.PrefixFrom(own, int(m.Prefixlen)))
			}
		}),
		dump(n, unix.RTM_GETROUTE, func(m unix.RtMsg, a map[uint16][]byte) {
			if l := links[number(a[unix.RTA_OIF])]; l != nil && m.Type == unix.RTN_UNICAST {
				l.Routes = append(l.Routes, routeOf(m, a))
			}
		}))
}

func routeOf(m unix.RtMsg, a map[uint16][]byte) Route {
	to, ok := netip.AddrFromSlice(a[unix.RTA_DST])
	if !ok {
		if to = netip.IPv6Unspecified(); m.Family == unix.AF_INET {
			to = netip.IPv4Unspecified()
		}
	}
	via, _ := netip.AddrFromSlice(a[unix.RTA_GATEWAY])
	return Route{netip.PrefixFrom(to, int(m.Dst_len)), via}
}

// Groups returns the multicast groups that each interface has joined, by its index.
func (n *Namespace) Groups() map[int][]netip.Addr {
	return parseGroups(n.readProc("igmp"), n.readProc("igmp6"))
}

func parseGroups(igmp, igmp6 string) map[int][]netip.Addr {
	groups, index := map[int][]netip.Addr{}, 0
	for line := range strings.Lines(igmp) {
		fields := append(strings.Fields(line), "")
		if line[0] != '\t' { // an interface, whose groups follow, indented
			index, _ = strconv.Atoi(fields[0])
		} else if word, err := strconv.ParseUint(fields[0], 16, 32); err == nil {
			groups[index] = append(groups[index], netip.AddrFrom4([4]byte(native.AppendUint32(nil, uint32(word)))))
		}
	}
	for line := range strings.Lines(igmp6) {
		fields := append(strings.Fields(line), "", "", "")
		index, _ = strconv.Atoi(fields[0])
		b, _ := hex.DecodeString(fields[2])
		if group, ok := netip.AddrFromSlice(b); ok && !group.IsInterfaceLocalMulticast() {
			groups[index] = append(groups[index], group)
		}
	}
	return groups
}
