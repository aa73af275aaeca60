package wire

import "encoding/binary"

// BTHLen is the length of a base transport header.
const BTHLen = 12

// A BTH is a base transport header. Its pad count is worked out when it is written.
type BTH struct {
	DestQP QPN
	PSN    PSN
	PKey   PKey
	Opcode Opcode

	Solicited bool
	// MigReq is set unless the sender has an alternate path loaded.
	MigReq bool
	AckReq bool
	// FECN and BECN report congestion, forwards and backwards.
	FECN, BECN bool
	// Adaptive lets switches route a connection's packet adaptively, and tells the receiver that it
	// may come out of order. The architecture has no such bit: it is the reserved one after AckReq.
	Adaptive bool
}

const low24 = 1<<24 - 1

func bit(set bool, position uint) uint32 {
	if set {
		return 1 << position
	}
	return 0
}

func (h *BTH) append(b []byte, pad int) []byte {
	b = append(b, byte(h.Opcode), byte(bit(h.Solicited, 7)|bit(h.MigReq, 6))|byte(pad)<<4)
	b = binary.BigEndian.AppendUint16(b, uint16(h.PKey))
	b = binary.BigEndian.AppendUint32(b, bit(h.FECN, 31)|bit(h.BECN, 30)|uint32(h.DestQP)&low24)
	return binary.BigEndian.AppendUint32(b, bit(h.AckReq, 31)|bit(h.Adaptive, 30)|uint32(h.PSN)&low24)
}

func (h *BTH) parse(b []byte) (pad int) {
	h.Opcode, h.Solicited, h.MigReq = Opcode(b[0]), b[1]&0x80 != 0, b[1]&0x40 != 0
	h.PKey = PKey(binary.BigEndian.Uint16(b[2:]))
	h.FECN, h.BECN, h.DestQP = b[4]&0x80 != 0, b[4]&0x40 != 0, QPN(binary.BigEndian.Uint32(b[4:])&low24)
	h.AckReq, h.Adaptive, h.PSN = b[8]&0x80 != 0, b[8]&0x40 != 0, PSN(binary.BigEndian.Uint32(b[8:])&low24)
	return int(b[1] >> 4 & 3)
}
