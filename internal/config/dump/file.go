package dump

import (
	"time"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// A Format is a kind of file. Of two formats that have cables, the later one says more about nodes.
type Format int

// The formats.
const (
	Perfquery Format = iota + 1
	Ibqueryerrors
	SlurmTopology
	PortList
	LinkList
	Iblinkinfo
	NetDump
	Ibnetdiscover
	Database
	SnapshotFile
	FabricFile
)

var formatNames = [...]string{
	Perfquery: "the output of perfquery", Ibqueryerrors: "the output of ibqueryerrors", SlurmTopology: "Slurm's topology.conf",
	PortList: "the output of ibnetdiscover -p", LinkList: "a .lst file", Iblinkinfo: "the output of iblinkinfo",
	NetDump: "a .net_dump file", Ibnetdiscover: "the output of ibnetdiscover", Database: "a .db_csv file",
	SnapshotFile: "a snapshot", FabricFile: "a fabric file",
}

func (f Format) String() string { return formatNames[f] }

// A File is all that one file says about a cluster.
type File struct {
	Name   string
	Format Format
	// Fabric is nil if the file has no cables.
	Fabric *plan.Fabric
	// AllCables is indexed like Fabric.Nodes. It says that a node has no cable but those of Fabric.
	AllCables []bool
	// Taken is zero if the file does not say when it was written.
	Taken time.Time
	Ports []Port
	Nodes []Node
	// Managers is nil if the file does not say which there are.
	Managers []Manager
	Warnings []textfile.Warning
	// Other is a second dump in the same text, as in a log of both ibnetdiscover and iblinkinfo. It is mostly nil.
	Other *File
}

// A Port is what one place in a file says about the state or the counters of a port.
type Port struct {
	Line int
	// GUID is the port's, which on a switch is that of port 0. If it is 0, LID finds the port.
	GUID   ib.GUID
	LID    int
	Number int
	State  PortState
	// Best is the fastest rate that both ends of its link support, or zero.
	Best     ib.Rate
	Counters []Counter
	// ReadAt is when the counters were read, or zero.
	ReadAt time.Time
}

// A Counter has the name that the file gives it.
type Counter struct {
	Name  string
	Value uint64
}

// A PortState joins a port's logical and physical states. It is empty if they are not known.
type PortState string

// The states. In the first three, the link is down.
const (
	Polling  PortState = "polling"
	Disabled PortState = "disabled"
	Training PortState = "training"
	Init     PortState = "init"
	Armed    PortState = "armed"
	Active   PortState = "active"
)

// IsDown reports whether the port is known to have no link.
func (s PortState) IsDown() bool { return s == Polling || s == Disabled || s == Training }

// StateOf returns the state for the PortState and PortPhysicalState of PortInfo.
func StateOf(logical, physical int) PortState {
	const down, active, disabled, training, recovery = 1, 4, 3, 4, 6
	switch {
	case logical < down || logical > active:
		return ""
	case logical > down:
		return [...]PortState{Init, Armed, Active}[logical-down-1]
	case physical == disabled:
		return Disabled
	case physical == training || physical == recovery:
		return Training
	}
	return Polling
}

// A Node is what a file says about a node, besides its cables.
type Node struct {
	// GUID is that of the node, or of one of its ports.
	GUID ib.GUID
	// Firmware is a version such as 20.39.3560, and Board is the PSID that it was built for.
	Firmware, Board string
	// Table is a switch's linear forwarding table: the output port for each LID.
	Table []byte
}

// A Manager is a subnet manager.
type Manager struct {
	// GUID is that of its port.
	GUID ib.GUID `json:"guid"`
	// State is one of ManagerStates, or empty if it did not answer.
	State    string `json:"state,omitempty"`
	Priority int    `json:"priority"`
}

// Master is the state of the manager that runs the subnet.
const Master = "master"

// ManagerStates is indexed by the SMState of SMInfo.
var ManagerStates = [...]string{"not-active", "discovering", "standby", Master}
