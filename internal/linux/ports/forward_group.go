//go:build linux

package ports

import (
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

// A wildcard UDP socket gets broadcasts, and the datagrams of every IPv4 multicast group that any
// socket on the machine has joined. Once we have moved it to its host's address it does not, so
// forwarders listen at those addresses too, and give each host a copy.

// maxGroups bounds the forwarders of one port. Linux lets one socket join 20 groups.
const maxGroups = 64

// noteJoin looks at a setsockopt, which the kernel then carries out.
func (t *Table) noteJoin(c *supervisor.Call) {
	if c.Arg(1) != unix.IPPROTO_IP {
		return
	}
	at := c.Arg(3)
	switch c.Arg(2) {
	case unix.IP_ADD_MEMBERSHIP, unix.IP_ADD_SOURCE_MEMBERSHIP:
	case unix.MCAST_JOIN_GROUP, unix.MCAST_JOIN_SOURCE_GROUP:
		at += 8 + 4 // past the interface, to the address in a struct sockaddr_in
	default:
		return
	}
	var bytes [4]byte
	if c.Process.Read(bytes[:], at) != nil || !netip.AddrFrom4(bytes).IsMulticast() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if group := netip.AddrFrom4(bytes); !slices.Contains(t.groups, group) {
		t.groups = append(t.groups[max(0, len(t.groups)+1-maxGroups):], group)
		for key := range t.ports {
			t.updateForwarders(key)
		}
	}
}

// groupAddresses lists the multicast and broadcast addresses at which a port needs forwarders.
func (t *Table) groupAddresses(key portKey) []netip.Addr {
	if len(t.members(key)) == 0 {
		return nil
	}
	return slices.Concat(t.groups, t.machine.broadcasts())
}

// members returns the real addresses of the sockets that are to get a port's multicasts and broadcasts.
func (t *Table) members(key portKey) (all []netip.AddrPort) {
	for _, b := range t.bindings(key) {
		if b.udp && !b.client && b.name.Addr().IsUnspecified() && b.actual.Addr().Is4() && b.moved() && !slices.Contains(all, b.actual) {
			all = append(all, b.actual)
		}
	}
	return all
}
