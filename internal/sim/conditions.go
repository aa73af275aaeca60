package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/softib/softib/internal/sim/scenario"
)

// A Fabric says what a run ran on.
type Fabric struct {
	// File is empty for the default fabric, and for one that is written in the scenario.
	File  string `json:"file,omitempty"`
	Hosts int    `json:"hosts"`
	// Ports are the hosts' cabled ones.
	Ports    int `json:"ports"`
	Switches int `json:"switches"`
	Links    int `json:"links"`
	// Rates are those of the links, the most common first.
	Rates []string `json:"rates"`
	// Down is what was down from the start, and Faults what happened later.
	Down   []string `json:"down,omitempty"`
	Faults []string `json:"faults,omitempty"`
}

func (f Fabric) String() string {
	hosts := fmt.Sprint(f.Hosts, " hosts")
	if f.Ports != f.Hosts {
		hosts += fmt.Sprintf(" with %d ports", f.Ports)
	}
	text := fmt.Sprintf("%s, %d switches, %d links at %s", hosts, f.Switches, f.Links, strings.Join(f.Rates, ", "))
	if f.Switches == 1 {
		text = strings.Replace(text, "switches", "switch", 1)
	}
	if f.File != "" {
		text = f.File + ": " + text
	}
	if f.Down != nil {
		text += "; without " + strings.Join(f.Down, ", ")
	}
	return strings.Join(append([]string{text}, f.Faults...), "; ")
}

func (r *run) describeFabric() Fabric {
	f := Fabric{Ports: len(r.hosts.all), Links: len(r.Topology.Links), Down: r.scenario.Down}
	if !r.scenario.HasInlineFabric() {
		f.File = r.scenario.Fabric
	}
	machines, rates := make(map[string]bool), make(map[string]int)
	for _, h := range r.hosts.all {
		machines[h.machine()] = true
	}
	for i := range r.Nodes {
		if r.Switch(i) != nil {
			f.Switches++
		}
	}
	for _, l := range r.Topology.Links {
		rates[l.Rate.String()]++
	}
	f.Hosts = len(machines)
	f.Rates = slices.SortedFunc(maps.Keys(rates), func(a, b string) int { return cmp.Or(rates[b]-rates[a], cmp.Compare(a, b)) })
	for _, fault := range r.scenario.Faults {
		f.Faults = append(f.Faults, fault.String())
	}
	return f
}

// A Host is the profile of a run's hosts. Rates are in MB/s, and 0 is no limit.
type Host struct {
	Profile       string  `json:"profile"`
	Bus           float64 `json:"bus_mbps"`
	Overhead      int64   `json:"overhead_ns"`
	Latency       int64   `json:"latency_ns"`
	NVLink        float64 `json:"nvlink_mbps"`
	NVLinkLatency int64   `json:"nvlink_latency_ns"`
}

func describeHost(h scenario.Host) Host {
	return Host{h.Profile, h.Bus, h.Overhead.Nanoseconds(), h.Latency.Nanoseconds(), h.NVLink, h.NVLinkLatency.Nanoseconds()}
}

func (h Host) String() string {
	if h == (Host{Profile: h.Profile}) {
		return h.Profile + ": no limits or delays"
	}
	rate := func(mbps float64) string {
		if mbps == 0 {
			return "without limit"
		}
		return fmt.Sprintf("%g GB/s", mbps/1000)
	}
	return fmt.Sprintf("%s: bus %s, overhead %d ns, latency %d ns, NVLink %s", h.Profile, rate(h.Bus), h.Overhead, h.Latency, rate(h.NVLink))
}
