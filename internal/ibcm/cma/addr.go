package cma

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Space is a set of port numbers: the bits of a service identifier above the port.
type Space uint16

// The port spaces.
const (
	SpaceSDP   Space = 0x0001
	SpaceIPoIB Space = 0x0002
	SpaceTCP   Space = 0x0106
	SpaceUDP   Space = 0x0111
	SpaceIB    Space = 0x013F
)

// UDPQKey is the Q_Key of datagram services.
const UDPQKey = 0x01234567

// An Addr is an IP address and a port, or else a GID and a service. The zero Addr is no address.
type Addr struct {
	// IP holds the GID if Native is set.
	IP   netip.Addr
	Port uint16

	// Native marks an AF_IB address. The bits of ServiceID outside ServiceMask are left to us.
	Native                 bool
	PKey                   wire.PKey
	ServiceID, ServiceMask uint64
	// Exact binds to a ServiceID, which is not 0, even if it looks like a request for a free port.
	Exact bool
}

// NativeAddr returns the address of a service at a GID.
func NativeAddr(gid wire.GID, pkey wire.PKey, serviceID uint64) Addr {
	return Addr{IP: netip.AddrFrom16(gid), Port: uint16(serviceID), Native: true, PKey: pkey, ServiceID: serviceID, ServiceMask: ^uint64(0)}
}

// AddrPort returns the IP address and the port.
func (a Addr) AddrPort() netip.AddrPort { return netip.AddrPortFrom(a.IP, a.Port) }

// GID returns the GID of a native address.
func (a Addr) GID() wire.GID { return a.IP.As16() }

func (a Addr) String() string { return a.AddrPort().String() }

func (a Addr) isAny() bool { return a.IP.IsUnspecified() }

// isLoopback reports whether a means "this host". The rest of 127.0.0.0/8 names hosts.
func (a Addr) isLoopback() bool {
	return a.IP == netip.IPv6Loopback() || a.IP.Unmap() == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

func (a Addr) sameFamily(b Addr) bool { return a.Native == b.Native && a.IP.Is4() == b.IP.Is4() }

// wildcard returns the address of a's family that stands for all.
func (a Addr) wildcard() Addr {
	if a.IP.Is4() {
		return Addr{IP: netip.IPv4Unspecified()}
	}
	return Addr{IP: netip.IPv6Unspecified(), Native: a.Native}
}

func (s Space) service(port uint16) uint64 { return uint64(s)<<16 | uint64(port) }

// HeaderSize is how much of a request's private data names the two IP addresses.
const HeaderSize = 36

// A layout says where a request's private data has the addresses.
type layout struct{ version, port, src, dst, size int }

var (
	ipLayout = layout{version: 1, port: 2, src: 4, dst: 20, size: HeaderSize}
	// SDP's hello has them among its own fields, so its user supplies and sees all of it.
	sdpLayout = layout{version: 17, port: 28, src: 32, dst: 48}
)

func (s Space) layout() layout {
	if s == SpaceSDP {
		return sdpLayout
	}
	return ipLayout
}

// wrap returns the private data of a request from src to dst.
func (l layout) wrap(src, dst Addr, private []byte) []byte {
	b := make([]byte, max(l.size+len(private), l.dst+16))
	copy(b[l.size:], private)
	version, skip := byte(6), 0
	if dst.IP.Is4() {
		version, skip = 4, 12
	}
	b[l.version] = b[l.version]&0x0F | version<<4
	binary.BigEndian.PutUint16(b[l.port:], src.Port)
	copy(b[l.src+skip:], src.IP.AsSlice())
	copy(b[l.dst+skip:], dst.IP.AsSlice())
	return b
}

// unwrap undoes wrap on a whole message's private data. It knows no destination port.
func (l layout) unwrap(b []byte) (src, dst Addr, ok bool) {
	skip := 0
	switch b[l.version] >> 4 {
	case 4:
		skip = 12
	case 6:
	default:
		return src, dst, false
	}
	src.IP, _ = netip.AddrFromSlice(b[l.src+skip : l.src+16])
	dst.IP, _ = netip.AddrFromSlice(b[l.dst+skip : l.dst+16])
	src.Port = binary.BigEndian.Uint16(b[l.port:])
	return src, dst, true
}

// GroupName maps an address to a multicast group as IPoIB does (RFC 4391, section 4). Groups
// of the UDP space get a mark, which keeps them apart from IPoIB's own.
func GroupName(a Addr, space Space, pkey wire.PKey) wire.GID {
	ip := a.IP.As16()
	switch {
	case a.isAny():
		return wire.GID{}
	case a.Native, ip[0] == 0xFF && ip[1]>>4 == 1 && ip[2] == 0xA0 && ip[3] == 0x1B: // named by the administrator
		return ip
	}
	g := mad.BroadcastMGID(pkey, mad.ScopeLinkLocal)
	if a.IP.Is4() {
		copy(g[12:], ip[12:])
		g[12] &= 0x0F
	} else {
		g[2] = 0x60
		copy(g[6:], ip[6:])
	}
	if space == SpaceUDP {
		g[3] = 1
	}
	return g
}

var spaceNames = map[Space]string{SpaceTCP: "tcp", SpaceUDP: "udp", SpaceSDP: "sdp", SpaceIB: "ib", SpaceIPoIB: "ipoib"}

// ServiceName returns a service identifier as "tcp:7471" if it is in a port space, and otherwise as a number.
func ServiceName(id uint64) string {
	if name := spaceNames[Space(id>>16)]; name != "" && id>>32 == 0 {
		return fmt.Sprintf("%s:%d", name, uint16(id))
	}
	return fmt.Sprintf("%#016x", id)
}

// LocalPort returns the port that binding to a asks for, or 0 for any.
func (a Addr) LocalPort() uint16 {
	if a.Native {
		return uint16(a.ServiceID & a.ServiceMask)
	}
	return a.Port
}
