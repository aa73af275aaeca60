package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/router"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/sim/collective"
	"github.com/softib/softib/internal/sim/scenario"
	"github.com/softib/softib/internal/sim/workload"
)

// A Job is the result of traffic that has ranks.
type Job struct {
	// Source is a workload's file, or a training step's numbers.
	Source string `json:"source,omitempty"`
	Ranks  int    `json:"ranks"`
	Hosts  int    `json:"hosts"`
	// Operations have ended, in all rounds.
	Operations int  `json:"operations"`
	Finished   bool `json:"finished"`
	// Seconds is the time to finish, or else until the last operation that ended.
	Seconds float64 `json:"seconds"`
	// Compute, Network and Host are shares of the critical path, which is as long as Seconds.
	// Host is for messages and collectives that stay in one host, and for the processors' overhead.
	Compute float64 `json:"compute_percent"`
	Network float64 `json:"network_percent"`
	Host    float64 `json:"host_percent"`
	// Idle is the share of the time in which the mean rank computed nothing.
	Idle         float64      `json:"idle_percent"`
	CriticalPath CriticalPath `json:"critical_path"`
	Collectives  []Collective `json:"collectives,omitempty"`
}

// A CriticalPath is the chain of steps that decided when a job finished.
type CriticalPath struct {
	Steps int `json:"steps"`
	// Longest are a few of the steps, in the order of time.
	Longest []Step `json:"longest_steps"`
	// Links are those that it spent the most time on.
	Links []CriticalLink `json:"links"`
}

// A Step is a part of a critical path.
type Step struct {
	Rank      int    `json:"rank"`
	Operation string `json:"operation"`
	// Activity is compute, network or host. From and To are a message's ports, or those of a collective's slowest hop.
	Activity string  `json:"activity"`
	From     string  `json:"from,omitempty"`
	To       string  `json:"to,omitempty"`
	Start    float64 `json:"start_seconds"`
	Seconds  float64 `json:"seconds"`
}

// A CriticalLink is a link, with the time that the critical path's steps over it took.
type CriticalLink struct {
	Link
	Seconds float64 `json:"seconds"`
}

// A Collective describes those of one kind among so many ranks and hosts. Size and Seconds are their means.
type Collective struct {
	Kind    string  `json:"kind"`
	Ranks   int     `json:"ranks"`
	Hosts   int     `json:"hosts"`
	Count   int     `json:"count"`
	Size    int     `json:"size"`
	Seconds float64 `json:"seconds"`
	CollectiveRates
}

// CollectiveRates are in GB/s, as nccl-tests defines them.
type CollectiveRates struct {
	AlgBW float64 `json:"algbw,omitempty"`
	BusBW float64 `json:"busbw,omitempty"`
}

func ratesOf(kind collective.Kind, ranks int, bytesPerSecond float64) CollectiveRates {
	return CollectiveRates{tidy(bytesPerSecond / 1e9), tidy(bytesPerSecond / 1e9 * kind.BusFactor(ranks))}
}

// plainRates returns those of a ring, a tree or an all-to-all that is not a job, from its payload in Gb/s.
func (t *traffic) plainRates(gbps float64) CollectiveRates {
	kind, ok := t.Pattern.Collective()
	if !ok || t.Load != 0 {
		return CollectiveRates{}
	}
	// Sent is the bytes that all hosts send for each byte of the size.
	sent := 2 * float64(t.ranks-1)
	if t.Pattern == scenario.AllToAll {
		sent = float64(t.ranks - 1)
	}
	return ratesOf(kind, t.ranks, gbps*1e9/8/sent)
}

// end returns when the latest operation ended.
func (j *job) end() clock.Time {
	if j.execution == nil {
		return j.run.origin
	}
	_, end := j.execution.CriticalPath()
	return end
}

func (j *job) result(links *forest, runEnd clock.Time) *Job {
	hosts := make(map[int]bool)
	for _, gpu := range j.gpus {
		hosts[gpu.Host] = true
	}
	result := &Job{Source: j.source, Ranks: len(j.gpus), Hosts: len(hosts)}
	if j.execution == nil {
		return result
	}
	path, end := j.execution.CriticalPath()
	span := end - j.start
	result.Operations, result.Finished, result.Seconds = j.execution.Ended(), j.execution.Finished(), tidy(span.Seconds())
	result.Compute, result.Network, result.Host = percent(path.Time[workload.Computing], span), percent(path.Time[workload.OnNetwork], span), percent(path.Time[workload.InHost], span)
	if !result.Finished {
		span = runEnd - j.start
	}
	result.Idle = percent(max(span-j.execution.Computed(), 0), span)
	result.CriticalPath = CriticalPath{Steps: path.Steps, Longest: j.describeSteps(path.Longest), Links: j.criticalLinks(path, links)}
	for _, t := range j.tallies {
		count := float64(t.count)
		result.Collectives = append(result.Collectives, Collective{
			t.kind.String(), t.ranks, t.hosts, t.count, int(t.bytes / count), tidy(t.time.Seconds() / count), ratesOf(t.kind, t.ranks, t.bytes/t.time.Seconds()),
		})
	}
	return result
}

func (j *job) describeSteps(steps []workload.Step) []Step {
	described := []Step{}
	for _, s := range steps {
		step := Step{
			Rank: j.graph.Rank(s.Op), Operation: j.graph.Describe(s.Op), Activity: s.Activity.String(),
			Start: tidy((s.Start - j.start).Seconds()), Seconds: tidy((s.End - s.Start).Seconds()),
		}
		if s.Activity == workload.OnNetwork {
			step.From, step.To = j.run.hosts.all[s.Hop.From.ID].String(), j.run.hosts.all[s.Hop.To.ID].String()
		}
		described = append(described, step)
	}
	return described
}

func (j *job) criticalLinks(path *workload.Path, links *forest) []CriticalLink {
	times := make(map[int]clock.Time)
	for hop, time := range path.Hops {
		for _, i := range links.route(j.run.hosts.all[hop.From.ID], j.run.hosts.all[hop.To.ID]) {
			times[i] += time
		}
	}
	order := slices.SortedFunc(maps.Keys(times), func(a, b int) int {
		return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(links.links[b].Busy, links.links[a].Busy), a-b)
	})
	critical := []CriticalLink{}
	for _, i := range order[:min(len(order), maxHottest)] {
		critical = append(critical, CriticalLink{links.named(i), tidy(times[i].Seconds())})
	}
	return critical
}

// route returns the links from one host to another, as the switches' tables now have them.
func (f *forest) route(from, to *host) (links []int) {
	out, lid := from.port, from.nextPort(to).LID
	for out != nil {
		i, cabled := f.index[&out.Port]
		if !cabled || slices.Contains(links, i) {
			break
		}
		// The two ends of a cable are next to each other among the run's ports.
		links, out = append(links, i), nil
		switch far := f.run.ports[i^1].Node.Self.(type) {
		case *switches.Switch:
			if number := int(far.Route(lid)); number < len(far.Ports) {
				out = far.Ports[number]
			}
		case *router.Router:
			if out, lid = far.Route(to.port.Prefix), to.port.LID; out != nil && out.Prefix != to.port.Prefix {
				out = nil // the way on depends on the next subnet's administrator
			}
		}
	}
	return links
}
