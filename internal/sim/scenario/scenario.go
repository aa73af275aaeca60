package scenario

import (
	"fmt"
	"time"

	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/sim/workload"
	"github.com/softib/softib/internal/sim/workload/training"
	"github.com/softib/softib/topology"
)

// formatVersion is the version of scenario files.
const formatVersion = 1

// A Scenario is one simulation, or with a Sweep a set of them. Zero values take defaults.
type Scenario struct {
	Version int    `yaml:"version"`
	Name    string `yaml:"name"`
	// Fabric is the path of a fabric file or, if it has several lines, the text of one.
	Fabric string `yaml:"fabric"`
	// Rate, if set, replaces that of every link.
	Rate topology.Rate `yaml:"rate"`
	Seed uint64        `yaml:"seed"`
	// MTU defaults to the least of any link.
	MTU Size `yaml:"mtu"`
	// Duration ends the run. Bandwidth is measured from Warmup on.
	Duration time.Duration `yaml:"duration"`
	Warmup   time.Duration `yaml:"warmup"`
	// AckTimeout is rounded up to what a QP can be set to.
	AckTimeout time.Duration `yaml:"ack-timeout"`
	// Trains, unless nil, says whether packets that meet no other traffic are simulated together.
	Trains *bool `yaml:"trains"`

	Host       Host       `yaml:"host"`
	Switch     Switch     `yaml:"switch"`
	Congestion Congestion `yaml:"congestion-control"`
	Traffic    []Traffic  `yaml:"traffic"`
	// Down names nodes and cables that are down, and routed around, before the traffic starts.
	Down   []string `yaml:"down"`
	Faults []Fault  `yaml:"faults"`
	// Sweep lists values for parameters that [Scenario.Set] knows. Each combination is a run.
	Sweep map[string][]string `yaml:"sweep"`

	// nvlink is what [Scenario.Set] gave. It is kept apart from Host, so that it outlasts a change of profile.
	nvlink float64
	source
}

// Switch holds what all switches have in common.
type Switch struct {
	// Latency defaults to what is typical of each link's speed.
	Latency time.Duration `yaml:"latency"`
	// Buffer is the receive buffer of each lane, on adapters too.
	Buffer Size `yaml:"buffer"`
	// Lifetime, if set, discards a lane's packets when it has not moved for so long.
	Lifetime time.Duration `yaml:"lifetime"`
	// Adaptive, unless nil, turns adaptive routing on or off, whatever the fabric file says.
	Adaptive *bool `yaml:"adaptive"`
	// CreditLoss is the share of flow control packets that are lost.
	CreditLoss float64 `yaml:"credit-loss"`
}

// Congestion is the settings of congestion control. Its short form is "on" or "off".
type Congestion struct {
	// On is implied by giving any setting in a file.
	On bool
	// Threshold is 1 to 15: the higher, the shorter the queue at which marking starts.
	Threshold int `yaml:"threshold"`
	// MarkingRate is how many packets are spared between two that are marked. Its default depends on the port.
	MarkingRate *int `yaml:"marking-rate"`
	// Increase is the steps up the table for each BECN, and Timer the time between steps down.
	// Timer's default depends on each adapter's rate.
	Increase int           `yaml:"increase"`
	Timer    time.Duration `yaml:"timer"`
	// Limit is the last index of the table, and Slowest how many times slower than its link
	// a flow then sends. The pauses in between grow with the square of the index.
	Limit   int `yaml:"limit"`
	Slowest int `yaml:"slowest"`
}

// UnmarshalText reads the short form.
func (c *Congestion) UnmarshalText(text []byte) (err error) {
	c.On, err = parseSwitch(string(text))
	return err
}

// Traffic is one pattern among some hosts. Its short form is the pattern.
type Traffic struct {
	Name    string  `yaml:"name"`
	Pattern Pattern `yaml:"pattern"`
	// Hosts take part, and default to all. To is the receivers of a stream or an incast.
	Hosts []string `yaml:"hosts"`
	To    []string `yaml:"to"`
	// Size is that of a message, or of the whole vector in a collective. Nil takes the pattern's.
	Size *Size `yaml:"size"`
	// Count is the messages from each sender, or the rounds of a collective.
	Count int `yaml:"count"`
	// Window is the most messages that a sender has unacknowledged.
	Window int `yaml:"window"`
	// Load, if set, sends at random times, at this share of the link's rate on average.
	Load float64 `yaml:"load"`
	// Shift is the distance of the shift pattern. It defaults to half of the hosts.
	Shift int           `yaml:"shift"`
	Start time.Duration `yaml:"start"`
	// SL defaults to the one that the routing engine gives each path.
	SL         *uint8              `yaml:"sl"`
	StaticRate topology.StaticRate `yaml:"static-rate"`
	Transport  Transport           `yaml:"transport"`
	// File is the CSV of the flows pattern, and Flows what Prepare read from it.
	File  string `yaml:"file"`
	Flows []Flow

	// Workload is a GOAL file or a Chakra trace, and Graph what the simulator read from it.
	Workload string `yaml:"workload"`
	Graph    *workload.Graph
	Training training.Model `yaml:"training"`
	// RanksPerHost defaults to one for each port.
	RanksPerHost int       `yaml:"ranks-per-host"`
	Placement    Placement `yaml:"placement"`
	Algorithm    Algorithm `yaml:"algorithm"`
	// EagerLimit is the longest send of a GOAL schedule that does not wait for its receive.
	EagerLimit *Size `yaml:"eager-limit"`
	// TFLOPS is what a GPU sustains, for compute that is given as a number of operations.
	TFLOPS float64 `yaml:"tflops"`
	// Dimensions are the grid of ranks that involved_dim refers to in a Chakra trace.
	Dimensions Dimensions `yaml:"dimensions"`

	// Given has the keys that the user set, of those that only some traffic uses.
	Given map[string]bool
}

// UnmarshalText reads the short form.
func (t *Traffic) UnmarshalText(text []byte) error { return t.Pattern.UnmarshalText(text) }

// A Fault changes links or nodes at an instant. Exactly one of Down, Up and Degrade names
// them: NODE:PORT is one cable, and NODE all of a node's.
type Fault struct {
	At      time.Duration `yaml:"at"`
	Down    string        `yaml:"down"`
	Up      string        `yaml:"up"`
	Degrade string        `yaml:"degrade"`
	// These are for Degrade.
	Rate         topology.Rate `yaml:"rate"`
	BitErrorRate float64       `yaml:"bit-error-rate"`
}

// Target returns what the fault names.
func (f *Fault) Target() string { return f.Down + f.Up + f.Degrade }

func (f *Fault) String() string {
	what := "degraded"
	if f.Down != "" {
		what = "down"
	} else if f.Up != "" {
		what = "up"
	}
	return fmt.Sprintf("%s %s at %v", f.Target(), what, f.At)
}

// Operations returns the changes that the fault makes. Up also repairs a cable.
func (f *Fault) Operations() []ops.Operation {
	cables := ops.Cables{At: []string{f.Target()}}
	switch {
	case f.Down != "":
		return []ops.Operation{ops.Pull{Cables: cables}}
	case f.Up != "":
		return []ops.Operation{ops.Repair{Cables: cables}, ops.Plug{Cables: cables}}
	}
	return []ops.Operation{ops.Degrade(f.Rate, f.BitErrorRate, cables.At...)}
}
