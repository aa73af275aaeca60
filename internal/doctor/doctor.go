package doctor

import (
	"fmt"
	"strings"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/internal/shape"
	"github.com/softib/softib/internal/survey"
	"github.com/softib/softib/topology"
)

// A Finding is one fault.
type Finding struct {
	// Kind is one of those in docs/monitoring.md and docs/cluster.md.
	Kind string `json:"kind"`
	// Node is a switch, an adapter or a host, and Port is 0 if it is the whole node's fault.
	Node     string `json:"node"`
	Port     int    `json:"port"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
	// CountersAt names the ports whose counters are the evidence. The finding stays until those are reset.
	CountersAt []string `json:"counters_at,omitempty"`
	// Ports has the ports that a fault of the cabling concerns. Wrong has the cables that should not be there, and Likely those that should.
	Ports  []string `json:"ports,omitempty"`
	Wrong  []Cable  `json:"wrong,omitempty"`
	Likely []Cable  `json:"likely,omitempty"`
	// Cost says what it does to the routes, and Load how many times their share the worst affected cables carry.
	Cost string  `json:"cost,omitempty"`
	Load float64 `json:"load,omitempty"`
}

// A Cable names both ends of one.
type Cable = compare.Cable

// A Link is a cable as it is now.
type Link struct {
	topology.Link
	// Best is the rate that its ports can reach.
	Best topology.Rate
	// Down says why the link is down, if it is.
	Down string
}

// Live is what was observed of a running fabric.
type Live struct {
	Links  []Link
	Ports  []monitor.Port
	Boards []monitor.Board
	// Managed and Routes have an entry for each subnet. Routes may be nil.
	Managed []bool
	Routes  []*routing.Report
	// Off holds the switches that have no power.
	Off map[int]bool
	// KeyDrops holds the cause of the latest drop for a P_Key at each port.
	KeyDrops map[topology.Endpoint]string
}

type examination struct {
	*topology.Fabric
	index    *topology.Index
	links    []Link
	shape    *shape.Shape
	findings []Finding
}

// Examine returns the faults of a running fabric, the most serious kinds first.
func Examine(f *topology.Fabric, live *Live) []Finding {
	x := newExamination(f)
	x.links = x.checkPower(live)
	x.checkManagers(live.Managed)
	x.checkRoutes(live.Routes)
	x.checkCabling()
	x.checkCounters(live)
	x.checkCongestion(live.Ports)
	x.checkParts(live.Boards)
	return x.findings
}

// ExamineFiles returns the faults that the files of a real cluster show, the most serious kinds first.
func ExamineFiles(c *survey.Cluster) []Finding {
	x := newExamination((*topology.Fabric)(c.Fabric))
	x.links = recordedLinks(c)
	managed := x.checkRecordedManagers(c)
	if c.Routed != nil {
		x.checkRecordedRoutes(c)
	}
	x.checkRecordedPorts(c, managed)
	x.checkCabling()
	x.checkRecordedCounters(c)
	x.checkFirmware(c.Firmware)
	if c.Slurm != nil {
		x.checkSlurm(c.Slurm)
	}
	return x.findings
}

func newExamination(f *topology.Fabric) *examination {
	return &examination{Fabric: f, index: topology.NewIndex(f), findings: []Finding{}}
}

func (x *examination) find(kind string, at topology.Endpoint, remedy, format string, args ...any) {
	x.findings = append(x.findings, Finding{Kind: kind, Node: x.Nodes[at.Node].Name, Port: at.Port, Evidence: fmt.Sprintf(format, args...), Remedy: remedy})
}

// restsOnCounters adds to the latest finding the ports whose counters must be reset to clear it.
func (x *examination) restsOnCounters(ports ...topology.Endpoint) {
	x.resetBy(`"softib counter reset"`, ports)
}

func (x *examination) resetBy(command string, ports []topology.Endpoint) {
	f := &x.findings[len(x.findings)-1]
	for _, e := range ports {
		f.CountersAt = append(f.CountersAt, fmt.Sprintf("%s:%d", x.Nodes[e.Node].Name, e.Port))
	}
	f.Remedy += fmt.Sprintf(" Then reset the counters of %s, with %s.", strings.Join(f.CountersAt, " and "), command)
}

// firstOf returns a node by which to name a subnet.
func firstOf(s topology.Subnet) topology.Endpoint {
	if len(s.Switches) > 0 {
		return topology.Endpoint{Node: s.Switches[0]}
	}
	return s.EndPorts[0]
}
