package node

import "github.com/softib/softib/internal/engine/wire"

// An Address is an address vector: the way from a port to another.
type Address struct {
	DLID wire.LID
	SL   wire.SL
	// PathBits chooses among the sending port's LIDs.
	PathBits uint8
	// StaticRate is the architecture's code for the most to send at, or 0 for no limit.
	StaticRate uint8

	// Global adds a GRH, with the fields below.
	Global                 bool
	SGIDIndex              uint8
	HopLimit, TrafficClass uint8
	FlowLabel              uint32
	DGID                   wire.GID
}

// Route fills in the route headers, but for the lane, of a packet that p sends to a.
func (p *Port) Route(h *wire.Header, a *Address) {
	h.LRH = wire.LRH{}
	h.DLID, h.SLID, h.SL, h.Next = a.DLID, p.LID|wire.LID(p.PathBits(wire.LID(a.PathBits))), a.SL&15, wire.NextBTH
	if a.Global {
		h.Next = wire.NextGRH
		h.GRH = wire.GRH{
			SGID: p.GID(int(a.SGIDIndex)), DGID: a.DGID,
			FlowLabel: a.FlowLabel, TrafficClass: a.TrafficClass, HopLimit: a.HopLimit,
		}
	}
}

// maxHopLimit is the hop limit of an answer, whose way back may be longer.
const maxHopLimit = 255

// Return returns the way back to the sender of a packet that came to p.
func (p *Port) Return(h *wire.Header) Address {
	a := Address{DLID: h.SLID, SL: h.SL, PathBits: p.PathBits(h.DLID)}
	if h.HasGRH() {
		a.Global, a.DGID, a.SGIDIndex = true, h.SGID, uint8(max(p.IndexOfGID(h.DGID), 0))
		a.HopLimit, a.TrafficClass, a.FlowLabel = maxHopLimit, h.TrafficClass, h.FlowLabel
	}
	return a
}

// IsNamedBy reports whether a packet's GRH names p. QP1 also answers to the subnet
// administrator's well-known GID.
func (p *Port) IsNamedBy(h *wire.Header) bool {
	return p.IndexOfGID(h.DGID) >= 0 || h.DestQP == wire.QP1 && h.DGID.GUID() == wire.SAGUID && h.DGID.Prefix() == p.Prefix
}
