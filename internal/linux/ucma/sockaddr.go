//go:build linux

package ucma

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm/cma"
)

// The sizes of struct sockaddr_in, sockaddr_in6 and sockaddr_ib.
const sizeIn, sizeIn6, sizeIB = 16, 28, 48

// Offsets in those structs. The second field is the port, or the P_Key.
const offPort, offIn, offIn6, offServiceID, offServiceMask = 2, 4, 8, 24, 32

// parseAddr reads a socket address. It returns the zero Addr if b holds none.
func parseAddr(b []byte) cma.Addr {
	if len(b) < sizeIn {
		return cma.Addr{}
	}
	family, port := binary.NativeEndian.Uint16(b), binary.BigEndian.Uint16(b[offPort:])
	switch {
	case family == unix.AF_INET:
		return cma.Addr{IP: netip.AddrFrom4([4]byte(b[offIn:])), Port: port}
	case family == unix.AF_INET6 && len(b) >= sizeIn6:
		return cma.Addr{IP: netip.AddrFrom16([16]byte(b[offIn6:])), Port: port}
	case family == unix.AF_IB && len(b) >= sizeIB:
		a := cma.NativeAddr(wire.GID(b[offIn6:]), wire.PKey(port), binary.BigEndian.Uint64(b[offServiceID:]))
		a.ServiceMask = binary.BigEndian.Uint64(b[offServiceMask:])
		return a
	}
	return cma.Addr{}
}

// putAddr writes a to b, which is zeroed, and returns its size: 0 if there is no address or no room.
func putAddr(b []byte, a cma.Addr) uint16 {
	family, size, second, at := uint16(unix.AF_INET6), sizeIn6, a.Port, offIn6
	switch {
	case !a.IP.IsValid(), a.Native && len(b) < sizeIB:
		return 0
	case a.Native:
		family, size, second = unix.AF_IB, sizeIB, uint16(a.PKey)
		binary.BigEndian.PutUint64(b[offServiceID:], a.ServiceID)
		binary.BigEndian.PutUint64(b[offServiceMask:], a.ServiceMask)
	case a.IP.Is4():
		family, size, at = unix.AF_INET, sizeIn, offIn
	}
	binary.NativeEndian.PutUint16(b, family)
	binary.BigEndian.PutUint16(b[offPort:], second)
	copy(b[at:], a.IP.AsSlice())
	return uint16(size)
}

// sized returns the part of a sockaddr_storage that its command says is in use.
func sized(b []byte, size uint16) []byte { return b[:min(int(size), len(b))] }
