package link

// A Counter names one of a port's counters.
type Counter uint8

// The counters. XmitData and RcvData count octets divided by 4, from LRH to ICRC.
const (
	XmitData Counter = iota
	XmitPackets
	RcvData
	RcvPackets
	MulticastXmitPackets
	MulticastRcvPackets
	XmitWait
	SymbolErrors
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

	// Uncounted is for a drop that the architecture has no counter for.
	Uncounted

	// The details each count one cause of an error, which its total counts too.
	LocalPhysicalErrors
	MalformedPackets
	DLIDMappingErrors
	LoopingErrors
	InactiveDiscards
	NeighborMTUDiscards
	HOQLifetimeDiscards
	SwitchLifetimeDiscards
	// Retrainings counts the times that the link went down only to take a new limit on its rate.
	// The architecture has no such counter. It lets diagnosis tell a repair from a flap.
	Retrainings
	endOfDetails
)

var totals = [endOfDetails]Counter{
	LocalPhysicalErrors: RcvErrors, MalformedPackets: RcvErrors,
	DLIDMappingErrors: RcvSwitchRelayErrors, LoopingErrors: RcvSwitchRelayErrors,
	InactiveDiscards: XmitDiscards, NeighborMTUDiscards: XmitDiscards, HOQLifetimeDiscards: XmitDiscards,
	SwitchLifetimeDiscards: XmitDiscards, Retrainings: LinkDowned,
}

type details [endOfDetails - LocalPhysicalErrors]uint64

// Counter returns where a counter or a detail is kept. A port's details are made on first use.
func (p *Port) Counter(c Counter) *uint64 {
	if c < Uncounted {
		return &p.Counters[c]
	}
	if p.details == nil {
		p.details = new(details)
	}
	return &p.details[c-LocalPhysicalErrors]
}

// Retrainings returns that detail, without making the port's details.
func (p *Port) Retrainings() uint64 {
	if p.details == nil {
		return 0
	}
	return *p.Counter(Retrainings)
}

// NoteRetraining says that the link is about to go down only to take a new limit on its rate.
func (p *Port) NoteRetraining() {
	if p.State != Down {
		*p.Counter(Retrainings)++
	}
}

func (p *Port) count(c Counter, packets int) {
	if c > Uncounted {
		p.Counters[totals[c]] += uint64(packets)
	}
	if c != Uncounted {
		*p.Counter(c) += uint64(packets)
	}
}

// Counters holds a port's counters at full width. Agents saturate what they report.
type Counters [Uncounted]uint64

// String returns the counter's name as perfquery prints it.
func (c Counter) String() string {
	return [...]string{
		"PortXmitData", "PortXmitPkts", "PortRcvData", "PortRcvPkts", "PortMulticastXmitPkts", "PortMulticastRcvPkts",
		"PortXmitWait", "SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter", "PortRcvErrors",
		"PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors", "PortXmitDiscards", "PortXmitConstraintErrors",
		"PortRcvConstraintErrors", "LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped", "none",
		"PortLocalPhysicalErrors", "PortMalformedPktErrors", "PortDLIDMappingErrors", "PortLoopingErrors",
		"PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwHOQLifetimeLimitDiscards", "PortSwLifetimeLimitDiscards",
		"Retrainings",
	}[c]
}
