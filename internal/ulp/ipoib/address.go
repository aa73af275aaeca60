package ipoib

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// flagConnected, in an address, says that its interface takes RC connections.
const flagConnected = 0x80

// An Address is an interface's address on the link: flags, its UD queue pair and a GID.
type Address [20]byte

func makeAddress(flags byte, qpn wire.QPN, gid wire.GID) (a Address) {
	binary.BigEndian.PutUint32(a[:], uint32(flags)<<24|uint32(qpn))
	copy(a[4:], gid[:])
	return a
}

// QPN returns the number of the UD queue pair.
func (a Address) QPN() wire.QPN { return wire.QPN(binary.BigEndian.Uint32(a[:])) & wire.MulticastQPN }

// GID returns the port's GID.
func (a Address) GID() wire.GID { return wire.GID(a[4:]) }

func (a Address) connected() bool { return a[0]&flagConnected != 0 }

func (a Address) String() string { return net.HardwareAddr(a[:]).String() }

// BroadcastAddress returns the address of all the interfaces on the link.
func (l *Link) BroadcastAddress() Address {
	return makeAddress(0, wire.MulticastQPN, mad.BroadcastMGID(l.config.PKey, cmp.Or(l.config.Scope, mad.ScopeLinkLocal)))
}

// mgid returns the group that carries an IP multicast address.
func (l *Link) mgid(group netip.Addr) wire.GID {
	const signature6, kept6 = 0x60, 10
	mgid, b := l.BroadcastAddress().GID(), group.As16()
	if group.Is4() {
		copy(mgid[12:], b[12:])
		mgid[12] &= 0x0F
	} else {
		mgid[2] = signature6
		copy(mgid[len(b)-kept6:], b[len(b)-kept6:])
	}
	return mgid
}

// LinkLocal returns the IPv6 address that a port has on every link.
func LinkLocal(guid wire.GUID) netip.Addr {
	const linkLocalPrefix, universal = 0xFE80 << 48, 0x02 << 56
	return netip.AddrFrom16(wire.MakeGID(linkLocalPrefix, guid|universal))
}
