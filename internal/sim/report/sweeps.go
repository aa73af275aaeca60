package report

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/sim"
)

// sweepPictures plots the runs against the quantity that was swept, if there is one.
func sweepPictures(r *sim.Report) []picture {
	var bandwidth, latency chart
	if r.Curves != nil {
		bandwidth, latency = bySize(r)
	} else if name := numericParameter(r.Runs); name != "" {
		bandwidth, latency = byParameter(r, name)
	}
	bandwidth.y, latency.y = "Gb/s", "µs"
	return latency.appendTo(bandwidth.appendTo(busBandwidthBySize(r).appendTo(nil)))
}

// busBandwidthBySize is the curve that nccl-tests prints.
func busBandwidthBySize(r *sim.Report) *chart {
	c := &chart{title: "Bus bandwidth by size", x: "bytes", y: "GB/s", sizes: true}
	for _, curve := range r.Curves {
		c.add(curve.Label, len(curve.BusBW), func(i int) (x, y float64) { return float64(curve.Sizes[i]), curve.BusBW[i] })
	}
	return c
}

func bySize(r *sim.Report) (bandwidth, latency chart) {
	bandwidth = chart{title: "Bandwidth by message size", x: "bytes", sizes: true}
	latency = chart{title: "Median latency by message size", x: "bytes", sizes: true}
	for _, c := range r.Curves {
		bandwidth.add(c.Label, len(c.Sizes), func(i int) (x, y float64) { return float64(c.Sizes[i]), c.Gbps[i] })
		latency.add(c.Label, len(c.Sizes), func(i int) (x, y float64) { return float64(c.Sizes[i]), c.Latencies[i] })
	}
	return bandwidth, latency
}

// numericParameter returns the swept quantity that takes the most values, if that is enough for a curve.
func numericParameter(runs []sim.Run) (best string) {
	most := 2
	for _, name := range slices.Sorted(maps.Keys(runs[0].Settings)) {
		values, numeric := map[string]bool{}, name != "seed"
		for _, run := range runs {
			_, err := strconv.ParseFloat(run.Settings[name], 64)
			values[run.Settings[name]], numeric = true, numeric && err == nil
		}
		if numeric && len(values) > most {
			best, most = name, len(values)
		}
	}
	return best
}

// byParameter has a line for each traffic and each choice of the other parameters. Seeds are averaged.
func byParameter(r *sim.Report, name string) (bandwidth, latency chart) {
	type sum struct{ runs, gbps, p99 float64 }
	var labels []string
	lines := map[string]map[float64]sum{}
	for _, run := range r.Runs {
		x, _ := strconv.ParseFloat(run.Settings[name], 64) // numericParameter has read it
		others := slices.DeleteFunc(strings.Fields(run.Label), func(s string) bool {
			return strings.HasPrefix(s, name+"=") || strings.HasPrefix(s, "seed=")
		})
		for _, t := range run.Traffic {
			label := strings.Join(append([]string{t.Name}, others...), " ")
			if lines[label] == nil {
				lines[label], labels = map[float64]sum{}, append(labels, label)
			}
			s := lines[label][x]
			lines[label][x] = sum{s.runs + 1, s.gbps + t.Gbps, s.p99 + t.Latency.P99}
		}
	}
	by := " by " + name
	if _, seeded := r.Runs[0].Settings["seed"]; seeded {
		by += ", mean of the seeds"
	}
	bandwidth, latency = chart{title: "Bandwidth" + by, x: name}, chart{title: "99th percentile of latency" + by, x: name}
	for _, label := range labels {
		line := lines[label]
		xs := slices.Sorted(maps.Keys(line))
		bandwidth.add(label, len(xs), func(i int) (x, y float64) { return xs[i], line[xs[i]].gbps / line[xs[i]].runs })
		latency.add(label, len(xs), func(i int) (x, y float64) { return xs[i], line[xs[i]].p99 / line[xs[i]].runs })
	}
	return bandwidth, latency
}
