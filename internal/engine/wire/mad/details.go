package mad

import "github.com/softib/softib/internal/engine/wire"

// The attributes of performance management that are rows of like counters.
const (
	AttrPortOpRcvCounters             AttrID = 0x0017
	AttrPortFlowCtlCounters           AttrID = 0x0018
	AttrPortVLOpPackets               AttrID = 0x0019
	AttrPortVLOpData                  AttrID = 0x001A
	AttrPortVLXmitFlowCtlUpdateErrors AttrID = 0x001B
	AttrPortVLXmitWaitCounters        AttrID = 0x001C
	AttrPortExtendedSpeedsCounters    AttrID = 0x001F
	AttrSwPortVLCongestion            AttrID = 0x0030
	AttrPortRcvConCtrl                AttrID = 0x0031
	AttrPortSLRcvFECN                 AttrID = 0x0032
	AttrPortSLRcvBECN                 AttrID = 0x0033
	AttrPortXmitConCtrl               AttrID = 0x0034
	AttrPortVLXmitTimeCong            AttrID = 0x0035
	AttrPortXmitDataSL                AttrID = 0x0036
	AttrPortRcvDataSL                 AttrID = 0x0037
)

// rowShapes has the number of counters in each, and their width.
var rowShapes = map[AttrID]struct{ count, bits uint }{
	AttrPortOpRcvCounters: {2, 32}, AttrPortFlowCtlCounters: {2, 32}, AttrPortVLOpPackets: {16, 16}, AttrPortVLOpData: {16, 32},
	AttrPortVLXmitFlowCtlUpdateErrors: {16, 2}, AttrPortVLXmitWaitCounters: {16, 16}, AttrPortExtendedSpeedsCounters: {12, 16},
	AttrSwPortVLCongestion: {16, 16}, AttrPortRcvConCtrl: {2, 32}, AttrPortSLRcvFECN: {16, 32}, AttrPortSLRcvBECN: {16, 32},
	AttrPortXmitConCtrl: {1, 32}, AttrPortVLXmitTimeCong: {15, 32}, AttrPortXmitDataSL: {16, 32}, AttrPortRcvDataSL: {16, 32},
}

// A CounterRow is any of those attributes. Of PortExtendedSpeedsCounters it has the
// ErrorDetectionCounter of each lane. A value too great for its field is written as all ones.
type CounterRow struct {
	Attr AttrID
	// Opcode counts only in the attributes that are by opcode.
	Opcode     wire.Opcode
	PortSelect uint8
	// CounterSelect has a bit for each counter that a Set clears. Use Selects.
	CounterSelect uint64
	Values        [16]uint64
}

// beforeLanes is how many counters of PortExtendedSpeedsCounters come before those of the lanes.
const beforeLanes = 2

// Len returns how many of Values the attribute has.
func (r *CounterRow) Len() int { return int(rowShapes[r.Attr].count) }

// Selects reports whether a Set of r clears one of Values.
func (r *CounterRow) Selects(i int) bool {
	if r.Attr == AttrPortExtendedSpeedsCounters {
		i += beforeLanes
	}
	return r.CounterSelect>>i&1 != 0
}

// Fields declares the layout.
func (r *CounterRow) Fields(c *Codec) {
	Uint(c, &r.Opcode, 8)
	Uint(c, &r.PortSelect, 8)
	if r.Attr == AttrPortExtendedSpeedsCounters {
		c.Reserved(48)
		Uint(c, &r.CounterSelect, 64)
		c.Reserved(beforeLanes * 16)
	} else {
		Uint(c, &r.CounterSelect, 16)
	}
	shape := rowShapes[r.Attr]
	for i := range shape.count {
		v := min(r.Values[i], ones(shape.bits))
		if Uint(c, &v, shape.bits); !c.Writing() {
			r.Values[i] = v
		}
	}
}
