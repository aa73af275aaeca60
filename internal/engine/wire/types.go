package wire

import (
	"encoding/binary"
	"net/netip"

	"github.com/softib/softib/internal/ib"
)

// The identifiers that packets share with the rest of softib.
type (
	// A LID addresses a port, or a multicast group, within one subnet.
	LID = ib.LID
	// A GUID is the 64-bit identity of a node or a port.
	GUID = ib.GUID
	// A PKey names a partition. Its top bit marks full membership.
	PKey = ib.PKey
)

// The parts of the LID space. LID 0 is reserved.
const (
	MaxUnicastLID   = ib.MaxUnicastLID
	MinMulticastLID = ib.MinMulticastLID
	PermissiveLID   = ib.PermissiveLID
)

// A QPN is the 24-bit number of a queue pair.
type QPN uint32

// The queue pair numbers with a fixed meaning.
const (
	QP0          QPN = 0
	QP1          QPN = 1
	MulticastQPN QPN = 0xFFFFFF
)

// SAGUID makes, with a subnet's prefix, the well-known GID of its administrator.
const SAGUID GUID = 0x0200_0000_0000_0002

// GSIQKey is the well-known Q_Key of QP1.
const GSIQKey uint32 = 0x80010000

// A PSN is a 24-bit packet sequence number. It wraps.
type PSN uint32

// PSNMask keeps the bits of a PSN.
const PSNMask = 1<<24 - 1

// Add returns the PSN n packets after p; n may be negative.
func (p PSN) Add(n int) PSN { return PSN(int(p)+n) & PSNMask }

// Since returns how many packets p lies after q, going forward only.
func (p PSN) Since(q PSN) int { return int((p - q) & PSNMask) }

// Sub returns the signed distance from q to p, by the shorter way round.
func (p PSN) Sub(q PSN) int { return int(int32((p-q)<<8) >> 8) }

// A GID is a subnet prefix and a GUID, or the name of a multicast group.
type GID [16]byte

// DefaultPrefix is the link-local subnet prefix.
const DefaultPrefix uint64 = 0xFE80 << 48

// MakeGID joins a subnet prefix and a port GUID.
func MakeGID(prefix uint64, guid GUID) (g GID) {
	binary.BigEndian.PutUint64(g[:], prefix)
	binary.BigEndian.PutUint64(g[8:], uint64(guid))
	return g
}

// Prefix returns the upper half of g.
func (g GID) Prefix() uint64 { return binary.BigEndian.Uint64(g[:]) }

// GUID returns the lower half of g.
func (g GID) GUID() GUID { return GUID(binary.BigEndian.Uint64(g[8:])) }

// IsMulticast reports whether g names a multicast group.
func (g GID) IsMulticast() bool { return g[0] == 0xFF }

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// DefaultPKey is full membership of the default partition.
const DefaultPKey PKey = 0xFFFF

// An SL is a service level, 0 to 15.
type SL uint8

// A VL is a virtual lane, 0 to 15.
type VL uint8

// VL15 carries subnet management packets, without flow control.
const VL15 VL = 15

// An MTU is the architecture's code for the largest payload of a packet.
type MTU uint8

// The MTUs.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
)

// Valid reports whether m is one of the five codes.
func (m MTU) Valid() bool { return m >= MTU256 && m <= MTU4096 }

// MTUOf returns the code of a payload size, or 0 if that has none.
func MTUOf(bytes int) MTU {
	for m := MTU256; m.Valid(); m++ {
		if m.Bytes() == bytes {
			return m
		}
	}
	return 0
}

// Bytes returns the payload size that m stands for.
func (m MTU) Bytes() int { return 128 << m }
