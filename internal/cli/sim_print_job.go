package cli

import (
	"cmp"
	"fmt"

	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/report"
	"github.com/softib/softib/internal/sim/scenario"
)

// printJobs puts the runs of jobs and collectives side by side.
func printJobs(p *page, r *sim.Report) {
	p.row("RUN", "TRAFFIC", "TIME", "CHANGE", "ON NETWORK", "ALGBW GB/s", "BUSBW GB/s", "DROPPED", "OUTCOME")
	for _, row := range report.Compare(r) {
		p.row(row.Run.Label, row.Traffic.Name, cmp.Or(row.Time, "-"), cmp.Or(row.Change, "-"), cmp.Or(row.Network, "-"),
			cmp.Or(row.AlgBW, "-"), cmp.Or(row.BusBW, "-"), row.Run.Dropped, row.Run.Outcome)
	}
}

func describeJob(t *sim.Traffic) string {
	return fmt.Sprintf("%s on %s; %s", plural.Count(t.Job.Ranks, "rank"), plural.Count(t.Job.Hosts, "host"), cmp.Or(t.Job.Source, "size "+report.Size(t)))
}

func printJob(p *page, t *sim.Traffic) {
	j := t.Job
	p.row(t.Name, describeJob(t))
	if j.Finished {
		p.row("  Time to finish", report.Seconds(j.Seconds))
	} else {
		p.row("  Not finished", fmt.Sprintf("%s ended, the last after %s", plural.Count(j.Operations, "operation"), report.Seconds(j.Seconds)))
	}
	if j.Source != "" && j.Seconds > 0 {
		p.row("  Critical path", fmt.Sprintf("%s waiting for the network, %s computing, %s inside hosts", share(j.Network), share(j.Compute), share(j.Host)))
		p.row("  Idle", share(j.Idle)+" of the mean rank's time")
	}
	for _, c := range j.Collectives {
		p.row("  "+c.Kind, fmt.Sprintf("%s; %d of size %v among %s on %s, %s each",
			describeRates(c.CollectiveRates), c.Count, scenario.Size(c.Size), plural.Count(c.Ranks, "rank"), plural.Count(c.Hosts, "host"), report.Seconds(c.Seconds)))
	}
	p.row("  On the fabric", describeMessages(t))
}

func describeRates(r sim.CollectiveRates) string {
	return fmt.Sprintf("algbw %s GB/s, busbw %s GB/s", report.Figure(r.AlgBW), report.Figure(r.BusBW))
}

func printCriticalPath(p *page, t *sim.Traffic) {
	path := t.Job.CriticalPath
	if path.Steps > 1 {
		p.linef("")
		p.linef("The critical path of %s has %d steps. The longest:", t.Name, path.Steps)
		p.row("START", "TIME", "SPENT ON", "RANK", "OPERATION")
		for _, s := range path.Longest {
			p.row(report.Seconds(s.Start), report.Seconds(s.Seconds), s.Activity, s.Rank, s.Operation)
		}
	}
	if len(path.Links) > 0 {
		p.linef("")
		p.row("CRITICAL LINKS", "TO", "RATE", "BUSY", "NO CREDITS", "ON THE PATH FOR")
		for _, l := range path.Links[:min(len(path.Links), shownLinks)] {
			p.row(l.From, l.To, l.Rate, share(l.Busy), share(l.Stalled), report.Seconds(l.Seconds))
		}
	}
}
