//go:build linux

package ports

import (
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

// A wildcard UDP socket gets broadcasts, and the datagrams of every multicast group that any
// socket on the machine has joined. Once we have moved it to its host's address it does not, so
// forwarders listen at those addresses too, and give each host a copy.

// maxGroups bounds the forwarders of one port. Linux lets one socket join 20 groups.
const maxGroups = 64

// noteJoin looks at a setsockopt, which the kernel then carries out.
func (t *Table) noteJoin(c *supervisor.Call) {
	group := joinedGroup(c)
	if !group.IsMulticast() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.groups, group) {
		t.groups = append(t.groups[max(0, len(t.groups)+1-maxGroups):], group)
		for key := range t.ports {
			t.updateForwarders(key)
		}
	}
}

// joinedGroup returns the group that a setsockopt joins, or the zero Addr.
func joinedGroup(c *supervisor.Call) netip.Addr {
	const sockaddrInGroupReq, inSockaddr, inSockaddr6 = 8, 4, 8 // offsets
	level, option, at := c.Arg(1), c.Arg(2), c.Arg(3)
	ofEitherFamily := option == unix.MCAST_JOIN_GROUP || option == unix.MCAST_JOIN_SOURCE_GROUP
	var bytes []byte
	switch {
	case level == unix.IPPROTO_IP && ofEitherFamily:
		bytes, at = make([]byte, net.IPv4len), at+sockaddrInGroupReq+inSockaddr
	case level == unix.IPPROTO_IP && (option == unix.IP_ADD_MEMBERSHIP || option == unix.IP_ADD_SOURCE_MEMBERSHIP):
		bytes = make([]byte, net.IPv4len)
	case level == unix.IPPROTO_IPV6 && ofEitherFamily:
		bytes, at = make([]byte, net.IPv6len), at+sockaddrInGroupReq+inSockaddr6
	case level == unix.IPPROTO_IPV6 && option == unix.IPV6_JOIN_GROUP:
		bytes = make([]byte, net.IPv6len)
	}
	if c.Process.Read(bytes, at) != nil {
		return netip.Addr{}
	}
	group, _ := netip.AddrFromSlice(bytes)
	return group
}

// groupAddresses lists the multicast and broadcast addresses at which a port needs forwarders.
func (t *Table) groupAddresses(key portKey) (addrs []netip.Addr) {
	if len(t.members(key, false)) == 0 {
		return nil
	}
	dual := len(t.members(key, true)) > 0
	for _, group := range slices.Concat(t.groups, t.machine.broadcasts(), []netip.Addr{netip.IPv6LinkLocalAllNodes()}) {
		switch {
		case group.Is6() && !dual:
		case group.Is6() && (group.IsLinkLocalMulticast() || group.IsInterfaceLocalMulticast()):
			for _, zone := range t.machine.zones() { // such a group can be bound only on one interface
				addrs = append(addrs, group.WithZone(zone))
			}
		default:
			addrs = append(addrs, group)
		}
	}
	return addrs
}

// members returns the real addresses of the sockets that are to get a port's multicasts and broadcasts,
// of IPv6 if v6 is set.
func (t *Table) members(key portKey, v6 bool) (all []netip.AddrPort) {
	for _, b := range t.bindings(key) {
		if b.udp && !b.client && b.name.Addr().IsUnspecified() && b.actual.Addr().Is4() && b.moved() && (b.dual || !v6) && !slices.Contains(all, b.actual) {
			all = append(all, b.actual)
		}
	}
	return all
}
