package plan

import (
	"fmt"
	"strconv"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A Hex is a key or an identifier that is written in hexadecimal. It is also read in
// decimal, if it has no 0x.
type Hex uint64

// String returns the number with 0x.
func (h Hex) String() string { return fmt.Sprintf("%#x", uint64(h)) }

// A Kind says what a node is. The values are those of NodeInfo:NodeType.
type Kind uint8

// The kinds of node.
const (
	Adapter Kind = 1
	Switch  Kind = 2
	Router  Kind = 3
)

// String returns "adapter", "switch" or "router".
func (k Kind) String() string {
	switch k {
	case Adapter:
		return "adapter"
	case Switch:
		return "switch"
	case Router:
		return "router"
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// Limits of the architecture.
const (
	// MaxPorts is the most external ports that one node can have.
	MaxPorts = 254
	// MaxLIDs is the number of unicast LIDs in one subnet.
	MaxLIDs = 0xbfff
	// maxDescription is the size of NodeDescription in bytes.
	maxDescription = 64
	// MaxLMC is the greatest LID mask control.
	MaxLMC = 7
	// MaxDataLanes is the number of virtual lanes that can carry data.
	MaxDataLanes = 15
)

// Limits of one fabric, over all its subnets.
const (
	MaxNodes       = 250_000
	MaxFabricPorts = 4_000_000
)

// The errors of a fabric that is past those limits.
var (
	ErrTooManyNodes = fmt.Errorf("the fabric has more than the limit of %d nodes", MaxNodes)
	ErrTooManyPorts = fmt.Errorf("the fabric has more than the limit of %d ports", MaxFabricPorts)
)

// A Fabric is a set of nodes and the cables between them.
type Fabric struct {
	Nodes []Node
	Links []Link
	Sections
	// Warnings are what the reader of a file had to say. Show them to the user.
	Warnings []textfile.Warning
}

// A Node is one adapter, switch or router.
type Node struct {
	Kind Kind
	// Name is unique in the fabric. An adapter of a host is named "host/device".
	Name string
	// Host and Device place an adapter in a machine that runs programs. Both are
	// empty for other nodes, such as a switch's aggregation node.
	Host, Device string
	// Description is the text of NodeDescription, as it was given.
	Description string

	GUID, SystemGUID ib.GUID
	VendorID         uint32
	DeviceID         uint16
	// Model is that of a host's adapter. SetModel sets the ids with it.
	Model Model

	// Ports is the number of external ports. They are numbered from 1.
	Ports int
	// PortGUIDs is indexed by port number. A switch has only entry 0; other nodes
	// have Ports+1 entries, and entry 0 is unused.
	PortGUIDs []ib.GUID

	// EnhancedPort0 is true for a switch whose management port is an enhanced one.
	EnhancedPort0 bool
	// LIDs holds the base LIDs that a dump recorded, indexed like PortGUIDs, and LMC
	// their mask. They describe the real cluster; a manager assigns its own. LIDs is
	// nil if none were recorded, and an entry is 0 where none was valid.
	LIDs []uint16
	LMC  uint8
}

// PortGUID returns the GUID of a port. All ports of a switch share that of port 0.
func (n *Node) PortGUID(port int) ib.GUID {
	if n.Kind == Switch {
		port = 0
	}
	if port < 0 || port >= len(n.PortGUIDs) {
		return 0
	}
	return n.PortGUIDs[port]
}

// RecordedLID returns the base LID that a dump recorded for a port, or 0.
func RecordedLID(n *Node, port int) uint16 {
	if n.Kind == Switch {
		port = 0
	}
	if port < 0 || port >= len(n.LIDs) {
		return 0
	}
	return n.LIDs[port]
}

// EndPortSlots returns the length of PortGUIDs and LIDs.
func EndPortSlots(n *Node) int {
	if n.Kind == Switch {
		return 1
	}
	return n.Ports + 1
}

// FirstEndPort returns the first entry of PortGUIDs and LIDs that is used.
func FirstEndPort(n *Node) int { return min(len(n.PortGUIDs)-1, 1) }

// An Endpoint is one port of one node.
type Endpoint struct {
	Node int // index into Fabric.Nodes
	Port int
}

// A Link is a cable.
type Link struct {
	A, B Endpoint
	Rate ib.Rate
	// MTU, in bytes, and Lanes, the number of data virtual lanes, limit what the two
	// ports are capable of. Zero means no limit but the architecture's.
	MTU, Lanes int
	// Cable is what the link is made of, as far as that is known.
	Cable Cable
	// State says whether it is pulled or degraded.
	State LinkState
}

// Other returns the end of the link that is not e.
func (l *Link) Other(e Endpoint) Endpoint {
	if l.A == e {
		return l.B
	}
	return l.A
}

// PortName returns an endpoint as commands take it, such as "leaf1:3".
func (f *Fabric) PortName(e Endpoint) string {
	return f.Nodes[e.Node].Name + ":" + strconv.Itoa(e.Port)
}

// Count returns the number of nodes of one kind.
func (f *Fabric) Count(kind Kind) int {
	count := 0
	for i := range f.Nodes {
		if f.Nodes[i].Kind == kind {
			count++
		}
	}
	return count
}
