package wire

import "encoding/binary"

// LRHLen is the length of a local route header.
const LRHLen = 8

// A NextHeader says what follows the local route header.
type NextHeader uint8

// The values of LRH:LNH.
const (
	NextRaw NextHeader = iota
	NextIPv6
	NextBTH
	NextGRH
)

// An LRH is a local route header. Its packet length is worked out when it is written.
type LRH struct {
	DLID, SLID LID
	VL         VL
	SL         SL
	Next       NextHeader
}

const packetWordsMask = 0x7FF

func (h *LRH) append(b []byte, words int) []byte {
	b = append(b, byte(h.VL)<<4, byte(h.SL)<<4|byte(h.Next))
	b = binary.BigEndian.AppendUint16(b, uint16(h.DLID))
	b = binary.BigEndian.AppendUint16(b, uint16(words))
	return binary.BigEndian.AppendUint16(b, uint16(h.SLID))
}

// parse returns the packet's length in 4-byte words, up to its VCRC.
func (h *LRH) parse(b []byte) (words int) {
	h.VL, h.SL, h.Next = VL(b[0]>>4), SL(b[1]>>4), NextHeader(b[1]&3)
	h.DLID = LID(binary.BigEndian.Uint16(b[2:]))
	h.SLID = LID(binary.BigEndian.Uint16(b[6:]))
	return int(binary.BigEndian.Uint16(b[4:]) & packetWordsMask)
}
