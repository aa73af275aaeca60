package routing

import (
	"strings"

	"github.com/softib/softib/internal/engine/wire"
)

// A Graph is one subnet, as a manager has discovered it.
type Graph struct {
	Switches []Switch
	Ends     []End
	Cables   []Cable
}

// A Switch forwards packets, and is itself a destination if it has a LID.
type Switch struct {
	GUID wire.GUID
	Name string
	LID  wire.LID
	LMC  uint8
	// Drained asks that no route cross the switch, unless nothing else joins its two ends.
	Drained bool
}

// An End is a port of an adapter or a router that is cabled to a switch.
type End struct {
	GUID wire.GUID
	Name string
	LID  wire.LID // 0 leaves it unrouted
	LMC  uint8
	At   Port // the switch's end of the cable
	// Gbps is the data rate of its link, or 0 if that is not known.
	Gbps float64
	// Service marks an end that is part of its switch. It is routed like any other, but
	// counts for neither load nor the shape of the fabric. See [IsService].
	Service bool
}

// IsService reports whether a node description is that of a switch's aggregation node.
func IsService(description string) bool { return strings.Contains(description, "Aggregation Node") }

// A Port is one port of one switch.
type Port struct {
	Switch int // index into Graph.Switches
	Number uint8
}

// A Cable joins two switches. Each is listed once.
type Cable struct {
	A, B Port
	// Gbps is the data rate. Only ratios matter, and 0 counts as 1.
	Gbps float64
}

// maxLID returns the highest LID in use.
func (g *Graph) maxLID() int {
	top := 0
	for i := range g.Switches {
		top = max(top, int(g.Switches[i].LID)+1<<g.Switches[i].LMC-1)
	}
	for i := range g.Ends {
		top = max(top, int(g.Ends[i].LID)+1<<g.Ends[i].LMC-1)
	}
	return top
}
