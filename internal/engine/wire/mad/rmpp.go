package mad

// RMPPHeaderEnd is the length of the common and RMPP headers together.
const RMPPHeaderEnd = 36

// RMPPVersion is the only version of the reliable multi-packet protocol.
const RMPPVersion = 1

// An RMPPType is the kind of an RMPP packet.
type RMPPType uint8

// The kinds of RMPP packet.
const (
	RMPPData RMPPType = iota + 1
	RMPPAck
	RMPPStop
	RMPPAbort
)

// RMPPNoResponseTime in ResponseTime means that the sender gives none.
const RMPPNoResponseTime = 0x1F

// The reasons to stop or abort a transfer.
const (
	RMPPResourcesExhausted = 1
	RMPPTotalTimeTooLong   = 118
	RMPPBadLength          = 119
	RMPPBadSegment         = 120
	RMPPBadType            = 121
	RMPPWindowTooSmall     = 122
	RMPPSegmentTooBig      = 123
	RMPPBadStatus          = 124
	RMPPBadVersion         = 125
	RMPPTooManyRetries     = 126
)

// RMPP is the header that carries a long message as numbered segments.
type RMPP struct {
	Version             uint8
	Type                RMPPType
	ResponseTime        uint8
	Last, First, Active bool
	Status              uint8
	Segment             uint32
	// Length is PayloadLength in data, and NewWindowLast in an acknowledgement.
	Length uint32
}

// Fields declares the layout.
func (r *RMPP) Fields(c *Codec) {
	Uint(c, &r.Version, 8)
	Uint(c, &r.Type, 8)
	Uint(c, &r.ResponseTime, 5)
	c.Bool(&r.Last)
	c.Bool(&r.First)
	c.Bool(&r.Active)
	Uint(c, &r.Status, 8)
	Uint(c, &r.Segment, 32)
	Uint(c, &r.Length, 32)
}

// RMPP returns the RMPP header of a MAD whose class has one.
func (m MAD) RMPP() (r RMPP) {
	Decode(m[HeaderSize:], &r)
	return r
}

// SetRMPP writes the RMPP header. To send a message of any length in segments,
// it is enough to set Active.
func (m MAD) SetRMPP(r RMPP) { Encode(m[HeaderSize:], &r) }

// IsRMPP reports whether m is part, or all, of an RMPP transfer.
func (m MAD) IsRMPP() bool { return m.Class().HasRMPP() && m.RMPP().Active }
