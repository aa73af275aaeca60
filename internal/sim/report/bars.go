package report

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/sim"
)

// maxBars is the most that are worth drawing. The table has all runs.
const maxBars = 64

// A barChart is drawn by the page itself, so that each bar has its label and its value as text.
type barChart struct {
	Title string
	Bars  []bar
	// Split says that some bars are split by what their critical path was spent on.
	Split bool
}

type bar struct {
	Label, Text string
	// Length is a percentage of the longest.
	Length float64
	Job    *sim.Job
}

// barCharts compares runs that no curve can, since they differ in no one quantity.
func barCharts(r *sim.Report) (charts []barChart) {
	rows := Compare(r)
	if len(r.Runs) < 2 || len(rows) > maxBars || r.Curves != nil {
		return nil
	}
	times := barsOf("Time to finish", rows, func(row *Row) (float64, string) {
		if row.Change != "" {
			return row.Seconds, row.Time + " (" + row.Change + ")"
		}
		return row.Seconds, cmp.Or(row.Time, string(row.Run.Outcome))
	})
	for i, row := range rows {
		if job := row.Traffic.Job; job != nil && job.Source != "" {
			times.Bars[i].Job, times.Split = job, true
		}
	}
	if slices.ContainsFunc(rows, func(row Row) bool { return row.Seconds > 0 }) {
		charts = append(charts, times)
	}
	if HasJobs(r) || numericParameter(r.Runs) != "" {
		return charts
	}
	return append(charts,
		barsOf("Bandwidth", rows, func(row *Row) (float64, string) { return row.Traffic.Gbps, Figure(row.Traffic.Gbps) + " Gb/s" }),
		barsOf("99th percentile of latency", rows, func(row *Row) (float64, string) {
			return row.Traffic.Latency.P99, Figure(row.Traffic.Latency.P99) + " µs"
		}))
}

func barsOf(title string, rows []Row, measure func(*Row) (value float64, text string)) barChart {
	c, longest := barChart{Title: title}, 0.0
	for i := range rows {
		row := &rows[i]
		b := bar{Label: row.Run.Label}
		if len(row.Run.Traffic) > 1 {
			b.Label = row.Traffic.Name + ": " + b.Label
		}
		b.Length, b.Text = measure(row)
		c.Bars, longest = append(c.Bars, b), max(longest, b.Length)
	}
	for i := range c.Bars {
		c.Bars[i].Length *= 100 / cmp.Or(longest, 1)
	}
	return c
}
