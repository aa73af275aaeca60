package sim

import (
	"math"
	"slices"
	"strings"

	"github.com/softib/softib/internal/sim/scenario"
)

// reportVersion is the version of a Report's JSON.
const reportVersion = 1

// A Report is the result of a scenario. Times are virtual, and bandwidths count payload.
type Report struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Packets, Dropped and Seconds add up those of the runs.
	Packets int     `json:"packets"`
	Dropped int     `json:"dropped"`
	Seconds float64 `json:"seconds"`
	Runs    []Run   `json:"runs"`
	// Curves has one for each traffic and combination of other parameters, if size was swept.
	Curves []Curve `json:"curves,omitempty"`
}

// An Outcome says how a run ended.
type Outcome string

// The outcomes.
const (
	Finished   Outcome = "finished"   // every message was delivered
	TimeUp     Outcome = "time-up"    // it ran for its duration
	Incomplete Outcome = "incomplete" // some messages failed or were lost
	Deadlocked Outcome = "deadlock"
)

// A Run is the result of one simulation.
type Run struct {
	// Label lists the swept parameters, and Settings has them by name.
	Label    string            `json:"label"`
	Settings map[string]string `json:"settings"`
	Fabric   Fabric            `json:"fabric"`
	Host     Host              `json:"host"`
	Seed     uint64            `json:"seed"`
	MTU      int               `json:"mtu"`
	Routing  string            `json:"routing"`
	Outcome  Outcome           `json:"outcome"`
	// Trains is set if packets were simulated together where they met no other traffic.
	Trains bool `json:"trains,omitempty"`
	// Packets counts the data packets delivered, and Dropped any packets lost on the way.
	Packets int     `json:"packets"`
	Dropped int     `json:"dropped"`
	Seconds float64 `json:"seconds"`
	// Marked counts the packets that got a FECN.
	Marked int `json:"marked"`
	// CPU is the share of its time that the busiest host spent sending and receiving.
	CPU     float64   `json:"cpu_percent"`
	Traffic []Traffic `json:"traffic"`
	// Hottest lists the busiest links, and Congestion the largest trees of waiting.
	Hottest    []Link `json:"hottest_links"`
	Congestion []Tree `json:"congestion_trees"`
	// Deadlock names the ports of a credit loop, each waiting for the next.
	Deadlock []string `json:"deadlock,omitempty"`
	// Causes explains the latest drops and failures.
	Causes []string `json:"causes,omitempty"`
	// Warnings tell of settings that could not have the effect that they seem to.
	Warnings []string `json:"warnings,omitempty"`
	// Interval is the time between the points of each traffic's timeline.
	Interval float64 `json:"interval_seconds"`

	settings []scenario.Setting
}

// Traffic is the result of one item of traffic.
type Traffic struct {
	Name    string           `json:"name"`
	Pattern scenario.Pattern `json:"pattern"`
	Size    int              `json:"size"`
	Senders int              `json:"senders"`
	// Messages were delivered. Undelivered were sent, and failed or were still under way.
	Messages    int `json:"messages"`
	Undelivered int `json:"undelivered"`
	Bytes       int `json:"bytes"`
	// Gbps is that of all senders together, and SenderGbps that of each.
	Gbps       float64 `json:"gbps"`
	SenderGbps Spread  `json:"sender_gbps"`
	// Latency is from a program's wish to send a message until the other has all of it.
	Latency Spread `json:"latency_us"`
	// Completion is from the traffic's start until each sender's last delivery.
	Completion Spread    `json:"completion_us"`
	Timeline   []float64 `json:"timeline_gbps"`
	// CollectiveRates are set if all its collectives are of one kind, among the same number of ranks and hosts.
	CollectiveRates
	// Job is set for a workload, a training step, and a collective that runs as in NCCL.
	Job *Job `json:"job,omitempty"`
}

// A Spread describes a set of values.
type Spread struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A Link is one direction of a cable, with the share of the time that it spent sending,
// and that it had packets and no credits.
type Link struct {
	From    string  `json:"from"`
	To      string  `json:"to"`
	Rate    string  `json:"rate"`
	Busy    float64 `json:"busy_percent"`
	Stalled float64 `json:"stalled_percent"`
}

// A Tree is a link, and the links that mostly waited for it.
type Tree struct {
	Link
	// Links counts all that waited, directly or not. Waiting lists the worst few.
	Links   int    `json:"links"`
	Waiting []Tree `json:"waiting,omitempty"`
}

// A Curve is bandwidth and latency against message size.
type Curve struct {
	Label     string    `json:"label"`
	Sizes     []int     `json:"sizes"`
	Gbps      []float64 `json:"gbps"`
	Latencies []float64 `json:"latency_us"`
	// BusBW is in GB/s, and only for a collective.
	BusBW []float64 `json:"busbw,omitempty"`
	// NHalf is the size at which half of the greatest bandwidth is reached, or 0 if the
	// smallest size has more already.
	NHalf float64 `json:"n_half"`
}

func newReport(name string, runs []Run) *Report {
	report := &Report{Version: reportVersion, Name: name, Runs: runs}
	curves := make(map[[2]any]int)
	for _, r := range runs {
		report.Packets += r.Packets
		report.Dropped += r.Dropped
		report.Seconds += r.Seconds
		last := len(r.settings) - 1
		if last < 0 || r.settings[last].Name != "size" {
			continue
		}
		for i, t := range r.Traffic {
			others := describeSettings(r.settings[:last])
			at, ok := curves[[2]any{others, i}]
			if !ok {
				at, curves[[2]any{others, i}] = len(report.Curves), len(report.Curves)
				report.Curves = append(report.Curves, Curve{Label: strings.TrimSpace(t.Name + " " + others)})
			}
			report.Curves[at].add(&t)
		}
	}
	report.Seconds = tidy(report.Seconds)
	for i := range report.Curves {
		report.Curves[i].findHalf()
	}
	return report
}

func (c *Curve) add(t *Traffic) {
	i, _ := slices.BinarySearch(c.Sizes, t.Size)
	c.Sizes, c.Gbps, c.Latencies = slices.Insert(c.Sizes, i, t.Size), slices.Insert(c.Gbps, i, t.Gbps), slices.Insert(c.Latencies, i, t.Latency.P50)
	if _, ok := t.Pattern.Collective(); ok {
		c.BusBW = slices.Insert(c.BusBW, i, t.BusBW)
	}
}

func (c *Curve) findHalf() {
	half := slices.Max(c.Gbps) / 2
	if i := slices.IndexFunc(c.Gbps, func(gbps float64) bool { return gbps >= half }); i > 0 {
		share := (half - c.Gbps[i-1]) / (c.Gbps[i] - c.Gbps[i-1])
		c.NHalf = math.Round(float64(c.Sizes[i-1]) + share*float64(c.Sizes[i]-c.Sizes[i-1]))
	}
}
