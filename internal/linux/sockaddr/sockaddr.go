//go:build linux

package sockaddr

import (
	"encoding/binary"
	"net/netip"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/supervisor"
)

// Offsets in struct sockaddr_in and sockaddr_in6.
const offPort, offIn, offIn6, offZone = 2, 4, 8, 24

// Read reads a socket address from the caller. v6 says which struct it was in.
func Read(c *supervisor.Call, at, size uint64) (a netip.AddrPort, v6 bool, err error) {
	b := make([]byte, min(uint32(size), unix.SizeofSockaddrInet6))
	if len(b) < unix.SizeofSockaddrInet4 {
		return a, false, unix.EINVAL
	}
	if err := c.Process.Read(b, at); err != nil {
		return a, false, err
	}
	port := binary.BigEndian.Uint16(b[offPort:])
	switch family := binary.NativeEndian.Uint16(b); {
	case family == unix.AF_INET || family == supervisor.FamilySDP:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(b[offIn:])), port), false, nil
	case (family == unix.AF_INET6 || family == supervisor.FamilySDP6) && len(b) >= offIn6+16:
		addr := netip.AddrFrom16([16]byte(b[offIn6:])).Unmap()
		if ofLink := addr.IsLinkLocalUnicast() || addr.IsMulticast(); ofLink && len(b) == unix.SizeofSockaddrInet6 {
			addr = addr.WithZone(strconv.Itoa(int(binary.NativeEndian.Uint32(b[offZone:]))))
		}
		return netip.AddrPortFrom(addr, port), true, nil
	}
	return a, false, unix.EAFNOSUPPORT
}

// Encode returns a as a struct sockaddr_in6 if v6 is set, and otherwise as a struct sockaddr_in.
func Encode(a netip.AddrPort, v6 bool) []byte {
	b, family, ip := make([]byte, unix.SizeofSockaddrInet6), uint16(unix.AF_INET6), a.Addr().As16()
	if v6 {
		copy(b[offIn6:], ip[:])
	} else {
		b, family = b[:unix.SizeofSockaddrInet4], unix.AF_INET
		copy(b[offIn:], ip[12:])
	}
	binary.NativeEndian.PutUint16(b, family)
	binary.BigEndian.PutUint16(b[offPort:], a.Port())
	return b
}

// Give writes a value to the caller's buffer at addr, whose size is at sizeAt. It then sets that to
// the value's whole size, as for an address, or else to what was written, as for an option.
func Give(c *supervisor.Call, addr, sizeAt uint64, value []byte, whole bool) error {
	var size [4]byte
	if err := c.Process.Read(size[:], sizeAt); err != nil {
		return err
	}
	n := min(int(binary.NativeEndian.Uint32(size[:])), len(value))
	if err := c.Process.Write(value[:n], addr); err != nil {
		return err
	}
	if whole {
		n = len(value)
	}
	return c.Process.Write(binary.NativeEndian.AppendUint32(nil, uint32(n)), sizeAt)
}

// From converts an IP socket address. Any other gives the zero AddrPort.
func From(sa unix.Sockaddr) (a netip.AddrPort, v6 bool) {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port)), false
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(sa.Addr).Unmap(), uint16(sa.Port)), true
	}
	return a, false
}

// Local returns the address that the kernel has for one of our sockets.
func Local(fd int) (a netip.AddrPort, v6 bool) {
	sa, _ := unix.Getsockname(fd) // then it has no name
	return From(sa)
}

// Peer returns the address to which one of our sockets is connected, or the zero AddrPort.
func Peer(fd int) netip.AddrPort {
	sa, _ := unix.Getpeername(fd) // then it is not connected
	a, _ := From(sa)
	return a
}

// To converts a for an AF_INET6 socket if v6 is set, and otherwise for an AF_INET one.
// A zone is the index of an interface.
func To(a netip.AddrPort, v6 bool) unix.Sockaddr {
	if v6 {
		zone, _ := strconv.ParseUint(a.Addr().Zone(), 10, 32) // 0 stands for none
		return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port()), ZoneId: uint32(zone)}
	}
	return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
}
