package mad

// The attributes of performance management.
const (
	AttrPortSamplesControl     AttrID = 0x0010
	AttrPortSamplesResult      AttrID = 0x0011
	AttrPortCounters           AttrID = 0x0012
	AttrPortRcvErrorDetails    AttrID = 0x0015
	AttrPortXmitDiscardDetails AttrID = 0x0016
	AttrPortCountersExtended   AttrID = 0x001D
)

// AllPorts in PortSelect asks for the sum over a switch's ports.
const AllPorts = 0xFF

// Bits of a performance agent's ClassPortInfo.CapabilityMask.
const (
	PerfCapAllPorts      uint16 = 1 << 8
	PerfCapExtendedWidth uint16 = 1 << 9
	PerfCapXmitWait      uint16 = 1 << 12
	PerfCapQP1Dropped    uint16 = 1 << 15
)

// PerfCap2ExtendedErrors in CapabilityMask2 says that PortCountersExtended has the error counters too.
const PerfCap2ExtendedErrors uint32 = 1 << 1

// A Counter names one of a port's counters.
type Counter uint8

// The counters. Data counters are in units of 4 bytes.
const (
	SymbolErrors Counter = iota
	LinkErrorRecoveries
	LinkDowned
	RcvErrors
	RcvRemotePhysicalErrors
	RcvSwitchRelayErrors
	XmitDiscards
	XmitConstraintErrors
	RcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverruns
	VL15Dropped
	XmitData
	RcvData
	XmitPackets
	RcvPackets
	XmitWait
	QP1Dropped
	UnicastXmitPackets
	UnicastRcvPackets
	MulticastXmitPackets
	MulticastRcvPackets

	LocalPhysicalErrors
	MalformedPackets
	BufferOverruns
	DLIDMappingErrors
	VLMappingErrors
	LoopingErrors

	InactiveDiscards
	NeighborMTUDiscards
	SwitchLifetimeDiscards
	HOQLifetimeDiscards

	NumCounters
)

var counterNames = [NumCounters]string{
	"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
	"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards",
	"PortXmitConstraintErrors", "PortRcvConstraintErrors", "LocalLinkIntegrityErrors",
	"ExcessiveBufferOverrunErrors", "VL15Dropped", "PortXmitData", "PortRcvData", "PortXmitPkts",
	"PortRcvPkts", "PortXmitWait", "QP1Dropped", "PortUnicastXmitPkts", "PortUnicastRcvPkts",
	"PortMulticastXmitPkts", "PortMulticastRcvPkts",
	"PortLocalPhysicalErrors", "PortMalformedPktErrors", "PortBufferOverrunErrors",
	"PortDLIDMappingErrors", "PortVLMappingErrors", "PortLoopingErrors",
	"PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards",
	"PortSwHOQLifetimeLimitDiscards",
}

// String returns the name that perfquery prints.
func (c Counter) String() string { return counterNames[c] }

// Counters is any of the counter attributes. Attr says which, and so which of
// Values are on the wire; one too great for its field is written as all ones.
type Counters struct {
	Attr       AttrID
	PortSelect uint8
	// CounterSelect and CounterSelect2 choose what a Set clears.
	CounterSelect  uint16
	CounterSelect2 uint32
	Values         [NumCounters]uint64
}

// A counterField is a counter's place in an attribute.
type counterField struct {
	Counter Counter
	Bits    uint
	// Select is the counter's bit in CounterSelect, or from 16 up in CounterSelect2.
	Select uint
}

// counterSelect2 marks the place of that field among the counters.
const counterSelect2 = NumCounters

var counterLayouts = map[AttrID][]counterField{
	AttrPortCounters: {
		{SymbolErrors, 16, 0}, {LinkErrorRecoveries, 8, 1}, {LinkDowned, 8, 2}, {RcvErrors, 16, 3},
		{RcvRemotePhysicalErrors, 16, 4}, {RcvSwitchRelayErrors, 16, 5}, {XmitDiscards, 16, 6},
		{XmitConstraintErrors, 8, 7}, {RcvConstraintErrors, 8, 8}, {Counter: counterSelect2, Bits: 8},
		{LocalLinkIntegrityErrors, 4, 9}, {ExcessiveBufferOverruns, 4, 10}, {QP1Dropped, 16, 17},
		{VL15Dropped, 16, 11}, {XmitData, 32, 12}, {RcvData, 32, 13}, {XmitPackets, 32, 14},
		{RcvPackets, 32, 15}, {XmitWait, 32, 16},
	},
	AttrPortCountersExtended: {
		{Counter: counterSelect2, Bits: 32},
		{XmitData, 64, 0}, {RcvData, 64, 1}, {XmitPackets, 64, 2}, {RcvPackets, 64, 3},
		{UnicastXmitPackets, 64, 4}, {UnicastRcvPackets, 64, 5},
		{MulticastXmitPackets, 64, 6}, {MulticastRcvPackets, 64, 7},
		{SymbolErrors, 64, 16}, {LinkErrorRecoveries, 64, 17}, {LinkDowned, 64, 18}, {RcvErrors, 64, 19},
		{RcvRemotePhysicalErrors, 64, 20}, {RcvSwitchRelayErrors, 64, 21}, {XmitDiscards, 64, 22},
		{XmitConstraintErrors, 64, 23}, {RcvConstraintErrors, 64, 24}, {LocalLinkIntegrityErrors, 64, 25},
		{ExcessiveBufferOverruns, 64, 26}, {VL15Dropped, 64, 27}, {XmitWait, 64, 28}, {QP1Dropped, 64, 29},
	},
	AttrPortRcvErrorDetails: {
		{LocalPhysicalErrors, 16, 0}, {MalformedPackets, 16, 1}, {BufferOverruns, 16, 2},
		{DLIDMappingErrors, 16, 3}, {VLMappingErrors, 16, 4}, {LoopingErrors, 16, 5},
	},
	AttrPortXmitDiscardDetails: {
		{InactiveDiscards, 16, 0}, {NeighborMTUDiscards, 16, 1},
		{SwitchLifetimeDiscards, 16, 2}, {HOQLifetimeDiscards, 16, 3},
	},
}

// IsCounters reports whether Counters can stand for the attribute.
func IsCounters(attr AttrID) bool { return counterLayouts[attr] != nil }

// Fields declares the layout.
func (p *Counters) Fields(c *Codec) {
	c.Reserved(8)
	Uint(c, &p.PortSelect, 8)
	Uint(c, &p.CounterSelect, 16)
	for _, f := range counterLayouts[p.Attr] {
		if f.Counter == counterSelect2 {
			Uint(c, &p.CounterSelect2, f.Bits)
			continue
		}
		v := min(p.Values[f.Counter], ones(f.Bits))
		Uint(c, &v, f.Bits)
		if !c.Writing() {
			p.Values[f.Counter] = v
		}
	}
}

// Present yields the counters that p's attribute has.
func (p *Counters) Present(yield func(Counter) bool) {
	for _, f := range counterLayouts[p.Attr] {
		if f.Counter != counterSelect2 && !yield(f.Counter) {
			return
		}
	}
}

// Selected yields the counters that a Set of p clears.
func (p *Counters) Selected(yield func(Counter) bool) {
	selected := uint64(p.CounterSelect) | uint64(p.CounterSelect2)<<16
	for _, f := range counterLayouts[p.Attr] {
		if f.Counter != counterSelect2 && selected>>f.Select&1 != 0 && !yield(f.Counter) {
			return
		}
	}
}
