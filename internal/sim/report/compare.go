package report

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/scenario"
)

// A Row is one traffic of one run, in a table that puts runs side by side. Its cells are empty where they do not apply.
type Row struct {
	Number  int
	Run     *sim.Run
	Traffic *sim.Traffic
	// Seconds is the time that the traffic took to finish, or 0 if it did not.
	Seconds float64
	// Time is Seconds in words, and Change compares it with the first run of the same sizes.
	// If that run had another number of ranks or senders, Change has this run's too.
	Time, Change string
	// Network is the share of the critical path that waited for it.
	Network      string
	AlgBW, BusBW string
}

// Compare returns a row for each traffic of each run.
func Compare(r *sim.Report) (rows []Row) {
	first := make(map[[2]int]Row)
	for i := range r.Runs {
		run := &r.Runs[i]
		for k := range run.Traffic {
			t := &run.Traffic[k]
			row := Row{Number: i + 1, Run: run, Traffic: t, Seconds: timeToFinish(run, t)}
			base, hasBase := first[[2]int{k, t.Size}]
			if !hasBase {
				first[[2]int{k, t.Size}] = row
			}
			if row.Seconds > 0 {
				row.Time = Seconds(row.Seconds)
			}
			if row.Seconds > 0 && base.Seconds > 0 {
				row.Change = fmt.Sprintf("%+.1f %%", 100*(row.Seconds/base.Seconds-1))
				if takingPart(t) != takingPart(base.Traffic) {
					row.Change += " with " + takingPart(t)
				}
			}
			if t.Job != nil && (t.Job.Finished || run.Outcome == sim.TimeUp && t.Job.Seconds > 0) {
				row.Network = fmt.Sprintf("%.1f %%", t.Job.Network)
			}
			if t.AlgBW > 0 {
				row.AlgBW, row.BusBW = Figure(t.AlgBW), Figure(t.BusBW)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func takingPart(t *sim.Traffic) string {
	if t.Job != nil {
		return fmt.Sprint(t.Job.Ranks, " ranks")
	}
	return fmt.Sprint(t.Senders, " senders")
}

func timeToFinish(run *sim.Run, t *sim.Traffic) float64 {
	switch {
	case t.Job != nil && t.Job.Finished:
		return t.Job.Seconds
	case t.Job == nil && run.Outcome == sim.Finished:
		return t.Completion.Max / 1e6
	}
	return 0
}

// HasJobs reports whether any traffic is a job or a collective. Its time then matters more than its messages' latencies.
func HasJobs(r *sim.Report) bool {
	return slices.ContainsFunc(r.Runs, func(run sim.Run) bool {
		return slices.ContainsFunc(run.Traffic, func(t sim.Traffic) bool { return t.Job != nil || t.AlgBW > 0 })
	})
}

// Conditions say what runs ran on.
type Conditions struct{ Fabric, Host string }

// Shared returns the conditions that all runs have in common.
func Shared(r *sim.Report) Conditions {
	c := Conditions{r.Runs[0].Fabric.String(), r.Runs[0].Host.String()}
	for _, run := range r.Runs {
		if run.Fabric.String() != c.Fabric {
			c.Fabric = ""
		}
		if run.Host.String() != c.Host {
			c.Host = ""
		}
	}
	return c
}

// Size formats a traffic's size, or returns nothing if its messages have sizes of their own.
func Size(t *sim.Traffic) string {
	if t.Pattern == scenario.Flows || t.Pattern == scenario.Workload || t.Pattern == scenario.Training {
		return ""
	}
	return scenario.Size(t.Size).String()
}
