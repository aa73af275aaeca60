package mad

import "github.com/softib/softib/internal/engine/wire"

// Bits of a PathRecord's component mask.
const (
	pathServiceIDHigh uint64 = 1 << iota
	pathServiceIDLow
	PathDGID
	PathSGID
	PathDLID
	PathSLID
	PathRawTraffic
	_
	PathFlowLabel
	PathHopLimit
	PathTClass
	PathReversible
	PathNumbPath
	PathPKey
	PathQoSClass
	PathSL
	PathMTUSelector
	PathMTU
	PathRateSelector
	PathRate
	PathLifeSelector
	PathLife

	PathServiceID = pathServiceIDHigh | pathServiceIDLow
)

// A PathRecord says how to reach one port from another.
type PathRecord struct {
	ServiceID  uint64
	DGID, SGID wire.GID
	DLID, SLID wire.LID
	PathTerms
	Preference uint8
}

// PathTerms are the fields that a PathRecord and a MultiPathRecord share.
type PathTerms struct {
	RawTraffic       bool
	FlowLabel        uint32
	HopLimit, TClass uint8
	Reversible       bool
	NumbPath         uint8
	PKey             wire.PKey
	QoSClass         uint16
	SL               wire.SL

	MTUSelector, RateSelector, LifeSelector Selector

	MTU  wire.MTU
	Rate RateCode
	// PacketLifeTime is the exponent of a span of 4.096 µs × 2^n.
	PacketLifeTime uint8
}

// Fields declares the layout.
func (p *PathRecord) Fields(c *Codec) {
	Uint(c, &p.ServiceID, 64)
	c.Bytes(p.DGID[:])
	c.Bytes(p.SGID[:])
	Uint(c, &p.DLID, 16)
	Uint(c, &p.SLID, 16)
	p.fields(c)
	Uint(c, &p.Preference, 8)
	c.Reserved(48)
}

func (p *PathTerms) fields(c *Codec) {
	c.Bool(&p.RawTraffic)
	c.Reserved(3)
	Uint(c, &p.FlowLabel, 20)
	Uint(c, &p.HopLimit, 8)
	Uint(c, &p.TClass, 8)
	c.Bool(&p.Reversible)
	Uint(c, &p.NumbPath, 7)
	Uint(c, &p.PKey, 16)
	Uint(c, &p.QoSClass, 12)
	Uint(c, &p.SL, 4)
	Uint(c, &p.MTUSelector, 2)
	Uint(c, &p.MTU, 6)
	Uint(c, &p.RateSelector, 2)
	Uint(c, &p.Rate, 6)
	Uint(c, &p.LifeSelector, 2)
	Uint(c, &p.PacketLifeTime, 6)
}

// A MultiPathRecord asks for paths between sets of ports. The GIDs follow it, sources first.
type MultiPathRecord struct {
	PathTerms
	ServiceIDHigh        uint8
	Independence         uint8
	SGIDCount, DGIDCount uint8
	ServiceIDLow         uint64
}

// Fields declares the layout.
func (p *MultiPathRecord) Fields(c *Codec) {
	p.fields(c)
	Uint(c, &p.ServiceIDHigh, 8)
	Uint(c, &p.Independence, 2)
	c.Reserved(6)
	Uint(c, &p.SGIDCount, 8)
	Uint(c, &p.DGIDCount, 8)
	Uint(c, &p.ServiceIDLow, 56)
}

// PathMaskOfMultiPath turns a MultiPathRecord's component mask into a PathRecord's.
func PathMaskOfMultiPath(mask uint64) uint64 {
	const terms, serviceID = 1<<16 - 1, 1<<16 | 1<<21
	path := mask & terms * PathRawTraffic
	if mask&serviceID == serviceID {
		path |= PathServiceID
	}
	return path
}
