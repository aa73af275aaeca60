package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/sim/scenario"
)

const maxCauses = 5

// tidy keeps more digits than the model has meaning for, and drops the noise of arithmetic.
func tidy(v float64) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 8, 64), 64) // it reads what it wrote
	return v
}

func gbps(bytes int, span clock.Time) float64 {
	if span <= 0 {
		return 0
	}
	return tidy(float64(bytes) * 8 / 1e9 / span.Seconds())
}

func percent(part, whole clock.Time) float64 {
	return min(math.Round(1e4*float64(part)/float64(max(whole, 1)))/100, 100)
}

func microseconds(t clock.Time) float64 { return float64(t) / float64(clock.Microsecond) }

// spreadOf takes percentiles by the nearest rank.
func spreadOf(values []float64) Spread {
	if len(values) == 0 {
		return Spread{}
	}
	slices.Sort(values)
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	at := func(perMille int) float64 { return tidy(values[max((len(values)*perMille+999)/1000-1, 0)]) }
	return Spread{Min: at(0), Mean: tidy(sum / float64(len(values))), P50: at(500), P90: at(900), P99: at(990), P999: at(999), Max: at(1000)}
}

func (r *run) result() Run {
	r.harvest()
	o := &r.observer
	if r.open > 0 {
		o.survey()
	}
	result := Run{
		Label: describeSettings(r.scenario.Settings), Settings: make(map[string]string), settings: r.scenario.Settings,
		Seed: r.scenario.Seed, MTU: r.mtu.Bytes(), Outcome: r.judge(), Dropped: r.Dropped, Interval: o.interval.Seconds(),
		Fabric: r.describeFabric(), Host: describeHost(r.scenario.Host), Warnings: r.warnings, Trains: r.TimedTrains,
	}
	for _, s := range r.scenario.Settings {
		result.Settings[s.Name] = s.Value
	}
	for _, m := range r.Masters() {
		if m.Subnet == r.hosts.usual[0].subnet {
			result.Routing = m.Status().Why
		}
	}
	end := r.end(result.Outcome)
	result.Seconds = tidy((end - r.origin).Seconds())
	links := r.describeLinks(&result, end)
	for i, t := range r.traffic {
		result.Packets += t.packets
		item := t.result(end, result.Outcome, o.timeline(i, end))
		if t.job != nil {
			if item.Job = t.job.result(links, end); len(item.Job.Collectives) == 1 {
				item.CollectiveRates = item.Job.Collectives[0].CollectiveRates
			}
		} else if result.Outcome == Finished || result.Outcome == TimeUp {
			item.CollectiveRates = t.plainRates(item.Gbps)
		}
		result.Traffic = append(result.Traffic, item)
	}
	for _, h := range r.hosts.all {
		result.CPU = max(result.CPU, percent(h.cpuBusy, end-r.warmAt()))
	}
	for _, c := range o.deadlock {
		result.Deadlock = append(result.Deadlock, fmt.Sprintf("%s VL%d", portName(c.Port), c.VL))
	}
	if result.Dropped > 0 || result.Outcome == Incomplete {
		result.Causes = r.causes()
	}
	return result
}

func (r *run) judge() Outcome {
	switch {
	case r.outcome != "":
		return r.outcome
	case r.open > 0 && r.observer.deadlock != nil && r.scenario.Switch.Lifetime == 0:
		return Deadlocked
	case r.open > 0:
		return TimeUp
	case slices.ContainsFunc(r.traffic, (*traffic).hasUndelivered):
		return Incomplete
	}
	return Finished
}

// end returns the instant up to which the run is measured.
func (r *run) end(outcome Outcome) clock.Time {
	if outcome == TimeUp {
		return r.Clock.Now()
	}
	end := r.origin
	if outcome != Finished {
		end = r.observer.movedAt
	}
	for _, t := range r.traffic {
		for _, s := range t.senders {
			end = max(end, s.last)
		}
		if t.job != nil {
			end = max(end, t.job.end())
		}
	}
	return end
}

func (t *traffic) result(end clock.Time, outcome Outcome, timeline []float64) Traffic {
	result := Traffic{Name: t.Name, Pattern: t.Pattern, Size: t.size, Senders: len(t.senders), Messages: t.messages, Bytes: t.bytes, Timeline: timeline}
	from, until, bytes := max(t.start, t.run.warmAt()), clock.Time(0), 0
	var rates, completions []float64
	for _, s := range t.senders {
		last := s.last
		if s.undelivered > 0 || outcome == TimeUp && t.Count == scenario.Endless {
			last = end
		} else {
			completions = append(completions, microseconds(max(last-t.start, 0)))
		}
		rates = append(rates, gbps(s.bytes-s.warm, last-from))
		result.Undelivered, until, bytes = result.Undelivered+s.undelivered, max(until, last), bytes+s.bytes-s.warm
	}
	latencies := make([]float64, len(t.latencies))
	for i, l := range t.latencies {
		latencies[i] = microseconds(l)
	}
	result.Gbps, result.SenderGbps, result.Latency, result.Completion = gbps(bytes, until-from), spreadOf(rates), spreadOf(latencies), spreadOf(completions)
	return result
}

// timeline returns a traffic's bandwidth in each whole interval up to an instant.
func (o *observer) timeline(item int, end clock.Time) []float64 {
	points, before := []float64{}, 0
	for _, sample := range o.samples[:min(len(o.samples), int((end-o.run.origin)/o.interval))] {
		points, before = append(points, gbps(sample[item]-before, o.interval)), sample[item]
	}
	return points
}

// causes returns the latest explanations. A split of the fabric comes first, and then failures.
func (r *run) causes() (causes []string) {
	events := slices.DeleteFunc(r.Why.Events(), func(e why.Event) bool { return e.Time < r.origin || e.Kind != why.Drop && e.Kind != why.Failure })
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b why.Event) int { return cmp.Compare(b.Kind, a.Kind) })
	if split := r.describeSplit(); split != "" {
		causes = append(causes, split)
	}
	seen := make(map[string]bool)
	for _, e := range events {
		if !seen[e.Cause] && len(causes) < maxCauses {
			seen[e.Cause], causes = true, append(causes, e.String())
		}
	}
	return causes
}
