package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/sim"
)

// WriteCSV writes a row for each traffic of each run. Swept parameters come first, as sweep_NAME.
func WriteCSV(w io.Writer, r *sim.Report) error {
	swept := slices.Sorted(maps.Keys(r.Runs[0].Settings))
	var headings []string
	for _, name := range swept {
		headings = append(headings, "sweep_"+name)
	}
	rows := [][]string{append(headings, strings.Fields(`traffic pattern outcome seed mtu size senders messages undelivered bytes
		packets dropped marked seconds cpu_percent gbps sender_gbps_min sender_gbps_mean sender_gbps_max latency_us_min
		latency_us_p50 latency_us_p90 latency_us_p99 latency_us_p999 latency_us_max completion_us_p50 completion_us_max
		algbw busbw job_seconds network_percent`)...)}
	for _, run := range r.Runs {
		for _, t := range run.Traffic {
			var row []string
			for _, name := range swept {
				row = append(row, text(run.Settings[name]))
			}
			row = append(row, text(t.Name), string(t.Pattern), string(run.Outcome), strconv.FormatUint(run.Seed, 10))
			for _, n := range []int{run.MTU, t.Size, t.Senders, t.Messages, t.Undelivered, t.Bytes, run.Packets, run.Dropped, run.Marked} {
				row = append(row, strconv.Itoa(n))
			}
			each, l := t.SenderGbps, t.Latency
			row = append(row, numbers(
				run.Seconds, run.CPU, t.Gbps, each.Min, each.Mean, each.Max, l.Min, l.P50, l.P90, l.P99, l.P999, l.Max, t.Completion.P50, t.Completion.Max,
			)...)
			rates, job := make([]string, 2), make([]string, 2)
			if t.AlgBW > 0 {
				rates = numbers(t.AlgBW, t.BusBW)
			}
			if t.Job != nil {
				job = numbers(t.Job.Seconds, t.Job.Network)
			}
			rows = append(rows, slices.Concat(row, rates, job))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func numbers(values ...float64) (cells []string) {
	for _, v := range values {
		cells = append(cells, strconv.FormatFloat(v, 'f', -1, 64))
	}
	return cells
}

// text keeps a spreadsheet from taking a user's words for a formula.
func text(s string) string {
	if _, err := strconv.ParseFloat(s, 64); err != nil && strings.IndexAny(strings.TrimLeft(s, " \t\r\n"), "=+-@") == 0 {
		return "'" + s
	}
	return s
}
