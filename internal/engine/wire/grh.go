package wire

import "encoding/binary"

// GRHLen is the length of a global route header.
const GRHLen = 40

const (
	grhVersion    = 6
	grhNextBTH    = 0x1B
	flowLabelMask = 1<<20 - 1
)

// A GRH is a global route header. Its payload length is worked out when it is written.
type GRH struct {
	SGID, DGID   GID
	FlowLabel    uint32
	TrafficClass uint8
	HopLimit     uint8
}

// Append adds the header to b. Length counts what follows it, through the ICRC.
func (h *GRH) Append(b []byte, length int) []byte {
	b = binary.BigEndian.AppendUint32(b, grhVersion<<28|uint32(h.TrafficClass)<<20|h.FlowLabel&flowLabelMask)
	b = binary.BigEndian.AppendUint16(b, uint16(length))
	b = append(b, grhNextBTH, h.HopLimit)
	b = append(b, h.SGID[:]...)
	return append(b, h.DGID[:]...)
}

// Parse reads the header from the first GRHLen bytes of b.
func (h *GRH) Parse(b []byte) {
	word := binary.BigEndian.Uint32(b)
	h.TrafficClass, h.FlowLabel, h.HopLimit = uint8(word>>20), word&flowLabelMask, b[7]
	h.SGID, h.DGID = GID(b[8:]), GID(b[24:])
}
