package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxPacketLen is more than the length of any packet.
const MaxPacketLen = 4096 + 128

// rawHeaderLen is the length of the raw header: two reserved bytes and an Ethertype.
const rawHeaderLen = 4

// A Header is all the headers of one packet. LRH.Next and BTH.Opcode say which parts count.
type Header struct {
	LRH
	BTH
	Extended
	GRH
	// Ethertype is the raw header's, when Next is NextRaw.
	Ethertype uint16
}

// HasGRH reports whether the packet has a global route header.
func (h *Header) HasGRH() bool { return h.Next == NextGRH }

// IsRaw reports whether the packet is a raw datagram, which has no BTH and no ICRC.
func (h *Header) IsRaw() bool { return h.Next < NextBTH }

// Overhead returns the bytes of headers and ICRC in a packet like h with this opcode.
func (h *Header) Overhead(op Opcode) int {
	switch h.Next {
	case NextRaw:
		return LRHLen + rawHeaderLen
	case NextIPv6:
		return LRHLen
	case NextGRH:
		return LRHLen + GRHLen + BTHLen + int(opcodes[op].length) + ICRCLen
	}
	return LRHLen + BTHLen + int(opcodes[op].length) + ICRCLen
}

// Padded returns the space that n bytes of payload take in a packet.
func Padded(n int) int { return (n + 3) &^ 3 }

// AppendPacket adds the whole packet to b: headers, payload, padding and CRCs.
func (h *Header) AppendPacket(b, payload []byte) []byte {
	start, pad := len(b), Padded(len(payload))-len(payload)
	length := h.Overhead(h.Opcode) + len(payload) + pad
	b = h.LRH.append(b, length/4)
	switch h.Next {
	case NextRaw:
		b = binary.BigEndian.AppendUint32(b, uint32(h.Ethertype))
	case NextGRH:
		b = h.GRH.Append(b, length-LRHLen-GRHLen) //nolint:staticcheck // it names the header
	}
	if !h.IsRaw() {
		b = h.Extended.append(h.BTH.append(b, pad), opcodes[h.Opcode].traits)
	}
	b = append(append(b, payload...), make([]byte, pad)...)
	if !h.IsRaw() {
		return appendCRCs(b, start)
	}
	return binary.LittleEndian.AppendUint16(b, vcrc(b[start:]))
}

var errShort = errors.New("packet is shorter than its headers")

// ParsePacket reads a whole packet into h, and returns its payload, which is part of b.
// It does not check the CRCs.
func (h *Header) ParsePacket(b []byte) (payload []byte, err error) {
	*h = Header{}
	if len(b) < LRHLen {
		return nil, errShort
	}
	if want := 4*h.LRH.parse(b) + VCRCLen; want != len(b) {
		return nil, fmt.Errorf("packet has %d bytes, but its LRH says %d", len(b), want)
	}
	b = b[:len(b)-VCRCLen]
	if len(b) < h.Overhead(SendMiddle) {
		return nil, errShort
	}
	b = b[LRHLen:]
	switch h.Next {
	case NextRaw:
		h.Ethertype = binary.BigEndian.Uint16(b[2:])
		return b[rawHeaderLen:], nil
	case NextIPv6:
		return b, nil
	case NextGRH:
		h.GRH.Parse(b) //nolint:staticcheck // it names the header
		b = b[GRHLen:]
	}
	return h.parseTransport(b[:len(b)-ICRCLen])
}

func (h *Header) parseTransport(b []byte) (payload []byte, err error) {
	pad := h.BTH.parse(b)
	if !h.Opcode.Valid() {
		return nil, fmt.Errorf("packet has unknown %v", h.Opcode)
	}
	start := BTHLen + int(opcodes[h.Opcode].length)
	if len(b) < start+pad {
		return nil, errShort
	}
	h.Extended.parse(b[BTHLen:], opcodes[h.Opcode].traits)
	return b[start : len(b)-pad], nil
}
