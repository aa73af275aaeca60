package ether

import (
	"bytes"
	"encoding/binary"
	"net"

	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	// HeaderLen is two addresses and a type.
	HeaderLen = 14
	// TagLen is what a tag adds to that.
	TagLen = 4
	// MaxVLAN is the highest identifier that a VLAN can have.
	MaxVLAN = 4094

	addressesLen = 12
	minFrame     = 60

	typeRARP inet.EtherType = 0x8035
	typeVLAN inet.EtherType = 0x8100
)

// A VLAN is the identifier in a tag. 0 stands for the frames that have none.
type VLAN uint16

// A MAC is an Ethernet address.
type MAC [6]byte

// Broadcast is the address of every station.
var Broadcast = MAC{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}

// LocalMAC returns a locally administered address that ends in the low 40 bits of n.
func LocalMAC(n uint64) MAC {
	return MAC{0x02, byte(n >> 32), byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}
}

// IsGroup reports whether m is a multicast or the broadcast address.
func (m MAC) IsGroup() bool { return m[0]&1 != 0 }

func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// A Frame is a view of at least HeaderLen bytes, with no checksum at the end.
type Frame []byte

// Destination returns the receiver's address.
func (f Frame) Destination() MAC { return MAC(f) }

// Source returns the sender's address.
func (f Frame) Source() MAC { return MAC(f[len(MAC{}):]) }

// Type says what the payload is.
func (f Frame) Type() inet.EtherType {
	return inet.EtherType(binary.BigEndian.Uint16(f[addressesLen:]))
}

// Payload returns what follows the header.
func (f Frame) Payload() []byte { return f[HeaderLen:] }

// Wrap makes a packet into a frame, padded to the least size, and returns it.
func Wrap(p *netqp.Packet, to, from MAC, kind inet.EtherType) *netqp.Packet {
	if short := minFrame - HeaderLen - len(p.Data); short > 0 {
		p.Data = append(p.Data, make([]byte, short)...)
	}
	header := p.Push(HeaderLen)
	copy(header[copy(header, to[:]):], from[:])
	binary.BigEndian.PutUint16(header[addressesLen:], uint16(kind))
	return p
}

// Tag adds a tag to a frame, unless vlan is 0.
func Tag(p *netqp.Packet, vlan VLAN) {
	if vlan != 0 {
		p.Push(TagLen)
		copy(p.Data, p.Data[TagLen:TagLen+addressesLen])
		binary.BigEndian.PutUint32(p.Data[addressesLen:], uint32(typeVLAN)<<16|uint32(vlan))
	}
}

// Untag removes a frame's tag, if it has one. It refuses what is too short for a frame,
// and a frame with two tags, whose second could take it into another VLAN.
func Untag(p *netqp.Packet) (vlan VLAN, ok bool) {
	const idMask = 0x0FFF
	if len(p.Data) >= HeaderLen+TagLen && Frame(p.Data).Type() == typeVLAN {
		vlan = VLAN(binary.BigEndian.Uint16(p.Data[HeaderLen:]) & idMask)
		copy(p.Data[TagLen:], p.Data[:addressesLen])
		p.Pull(TagLen)
	}
	return vlan, len(p.Data) >= HeaderLen && Frame(p.Data).Type() != typeVLAN
}

// Announcement returns a frame that only teaches bridges where a station is: a reverse
// ARP request, as hypervisors send for a guest that has moved.
func Announcement(m MAC) *netqp.Packet {
	request := []byte{0, 1, 8, 0, 6, 4, 0, 3}
	for range 2 {
		request = append(append(request, m[:]...), 0, 0, 0, 0)
	}
	return Wrap(netqp.PacketOf(request), Broadcast, m, typeRARP)
}

// The spanning tree protocol's topology change notification, and where it is sent.
var (
	changeNotice = []byte{0x42, 0x42, 0x03, 0, 0, 0, 0x80}
	allBridges   = MAC{0x01, 0x80, 0xC2}
)

// TopologyChange returns a frame that makes bridges forget where stations are.
func TopologyChange(from MAC) *netqp.Packet {
	return Wrap(netqp.PacketOf(changeNotice), allBridges, from, inet.EtherType(len(changeNotice)))
}

// IsTopologyChange reports whether f is such a frame.
func (f Frame) IsTopologyChange() bool {
	return f.Destination() == allBridges && bytes.HasPrefix(f.Payload(), changeNotice)
}
