package node

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// A Port is a link port with what the subnet manager gives it.
type Port struct {
	// What each packet needs is at the start of link.Port, and in the fields before it.
	laneMaps []LaneMap
	// These make a switch's port check P_Keys, or discard raw packets.
	EnforceInbound, EnforceOutbound     bool
	FilterRawInbound, FilterRawOutbound bool
	link.Port
	Node *Base

	// The addresses count on end ports: those of adapters and routers, and a switch's port 0.
	LID, SMLID wire.LID
	LMC        uint8
	SMSL       wire.SL
	Prefix     uint64
	// SubnetTimeout and Capabilities are the PortInfo fields that verbs report. The agent keeps them.
	SubnetTimeout uint8
	Capabilities  uint32
	// PKeyViolations and QKeyViolations stop at their greatest value.
	PKeyViolations, QKeyViolations uint16

	// Firewall keeps the programs at an end port from changing the fabric. See madport.Screen.
	Firewall bool
	// Adaptive makes an end port mark the packets of its reliable connections for adaptive routing.
	Adaptive bool
	// hwCounts is made when the first is counted.
	hwCounts *[HWCounters]uint64

	trunk    *Port
	guid     wire.GUID
	aliases  []wire.GUID
	pkeys    []wire.PKey
	watchers []*func(Change)
	// This makes a port whole cache lines, so that the start of each in a block takes as few as it can.
	_ [40]byte
}

// EndPort returns the port that holds p's addresses: port 0 on a switch, else p.
func (p *Port) EndPort() *Port {
	if zero := p.Node.Ports[0]; zero != nil {
		return zero
	}
	return p
}

// HasLID reports whether lid is in the port's range.
func (p *Port) HasLID(lid wire.LID) bool { return p.LID != 0 && lid>>p.LMC == p.LID>>p.LMC }

// PathBits returns which of the port's LIDs lid is.
func (p *Port) PathBits(lid wire.LID) uint8 { return uint8(lid) & (1<<p.LMC - 1) }

// A Change is news of an end port that its users need.
type Change uint8

// The changes. The node announces the first two, and the agent the others.
const (
	BecameActive Change = iota
	BecameInactive
	LIDChanged
	PKeysChanged
	GUIDsChanged
	ManagerChanged
	Reregister
)

// Watch has f called on each change, until stop is called.
func (p *Port) Watch(f func(Change)) (stop func()) {
	p.watchers = append(slices.Clip(p.watchers), &f)
	return func() {
		p.watchers = slices.DeleteFunc(slices.Clone(p.watchers), func(w *func(Change)) bool { return w == &f })
	}
}

// Announce tells the port's watchers of a change.
func (p *Port) Announce(c Change) {
	for _, w := range p.watchers {
		(*w)(c)
	}
}
