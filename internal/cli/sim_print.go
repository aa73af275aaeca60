package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/internal/sim"
	"github.com/softib/softib/internal/sim/report"
	"github.com/softib/softib/internal/sim/scenario"
)

const shownLinks = 5

func printSimulation(p *page, r *sim.Report) {
	if r.Name != "" {
		p.linef("%s", r.Name)
		p.linef("")
	}
	if len(r.Runs) == 1 {
		printRun(p, &r.Runs[0])
		return
	}
	printConditions(p, r)
	if report.HasJobs(r) {
		printJobs(p, r)
	} else {
		printBandwidths(p, r)
	}
	for _, c := range r.Curves {
		if c.NHalf > 0 {
			p.linef("N/2 of %s: %s bytes", c.Label, report.Figure(c.NHalf))
		}
	}
	for _, run := range r.Runs {
		if run.Deadlock != nil {
			p.linef("%s: %s", run.Label, describeDeadlock(run.Deadlock))
		}
		if run.Outcome == sim.Incomplete && run.Causes != nil {
			p.linef("%s: %s", run.Label, run.Causes[0])
		}
		for _, warning := range run.Warnings {
			p.linef("%s: warning: %s", run.Label, warning)
		}
	}
}

// printConditions states the fabrics, the hosts and the sizes, each once.
func printConditions(p *page, r *sim.Report) {
	var fabrics, hosts, sizes []string
	add := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	for _, run := range r.Runs {
		if _, swept := run.Settings["down"]; swept {
			run.Fabric.Down = nil // the run's label has it
		}
		add(&fabrics, run.Fabric.String())
		add(&hosts, run.Host.String())
		for _, t := range run.Traffic {
			if size := report.Size(&t); size != "" && r.Curves == nil {
				add(&sizes, t.Name+": "+size)
			} else if t.Job != nil && t.Job.Source != "" {
				add(&sizes, t.Name+": "+describeJob(&t))
			}
		}
	}
	for i, lines := range [][]string{fabrics, hosts, sizes} {
		for _, line := range lines {
			p.row([]string{"Fabric", "Hosts", "Traffic"}[i], line)
		}
	}
	p.linef("")
}

func printBandwidths(p *page, r *sim.Report) {
	p.row("RUN", "TRAFFIC", "Gb/s", "MB/s EACH", "p50 µs", "p99 µs", "TIME", "CPU", "DROPPED", "OUTCOME")
	for _, run := range r.Runs {
		for _, t := range run.Traffic {
			p.row(run.Label, t.Name, report.Figure(t.Gbps), report.Figure(megabytes(t.SenderGbps.Mean)), report.Figure(t.Latency.P50),
				report.Figure(t.Latency.P99), report.Seconds(run.Seconds), share(run.CPU), run.Dropped, run.Outcome)
		}
	}
}

func megabytes(gbps float64) float64 { return gbps * 1000 / 8 }

func share(percent float64) string { return fmt.Sprintf("%.1f %%", percent) }

func describeDeadlock(loop []string) string {
	return "deadlock in the credit loop " + strings.Join(loop, " > ") + " > " + loop[0]
}

func printRun(p *page, r *sim.Run) {
	p.row("Outcome", fmt.Sprintf("%s, after %s", r.Outcome, report.Seconds(r.Seconds)))
	if r.Deadlock != nil {
		p.row("", describeDeadlock(r.Deadlock))
	}
	p.row("Packets", fmt.Sprintf("%d delivered, %d dropped, %d marked as congested; MTU %d", r.Packets, r.Dropped, r.Marked, r.MTU))
	if r.Trains {
		p.row("", "simulated in trains where they met no other traffic; --set trains=off goes packet by packet")
	}
	for _, cause := range r.Causes {
		p.row("", cause)
	}
	for _, warning := range r.Warnings {
		p.row("Warning", warning)
	}
	p.row("Fabric", r.Fabric)
	p.row("Hosts", r.Host)
	if r.Routing != "" {
		p.row("Routing", r.Routing)
	}
	p.row("CPU overhead", share(r.CPU)+" on the busiest host")
	for i := range r.Traffic {
		p.linef("")
		if t := &r.Traffic[i]; t.Job == nil {
			printTraffic(p, t)
		} else {
			printJob(p, t)
			printCriticalPath(p, t)
		}
	}
	if len(r.Hottest) > 0 {
		p.linef("")
		p.row("HOTTEST LINKS", "TO", "RATE", "BUSY", "NO CREDITS")
	}
	for _, l := range r.Hottest[:min(len(r.Hottest), shownLinks)] {
		p.row(l.From, l.To, l.Rate, share(l.Busy), share(l.Stalled))
	}
	if len(r.Congestion) > 0 {
		p.linef("")
		p.row("CONGESTION TREE", "TO", "BUSY", "NO CREDITS", "LINKS BEHIND")
		printTree(p, &r.Congestion[0], "")
	}
}

func describeMessages(t *sim.Traffic) string {
	what := fmt.Sprintf("%s from %s", plural.Count(t.Messages, "message"), plural.Count(t.Senders, "sender"))
	if t.Pattern != scenario.Flows && t.Job == nil {
		what += fmt.Sprintf(", size %v", scenario.Size(t.Size))
	}
	if t.Undelivered > 0 {
		what += fmt.Sprintf("; %d more not delivered", t.Undelivered)
	}
	return what
}

func printTraffic(p *page, t *sim.Traffic) {
	f := report.Figure
	p.row(t.Name, describeMessages(t))
	if t.AlgBW > 0 {
		p.row("  Collective", describeRates(t.CollectiveRates))
	}
	each, l, done := t.SenderGbps, t.Latency, t.Completion
	p.row("  Bandwidth", fmt.Sprintf("%s Gb/s in all; each sender %s Gb/s (%s MB/s), from %s to %s", f(t.Gbps), f(each.Mean), f(megabytes(each.Mean)), f(each.Min), f(each.Max)))
	if t.Messages > 0 {
		p.row("  Latency, µs", fmt.Sprintf("least %s, p50 %s, p90 %s, p99 %s, p99.9 %s, most %s", f(l.Min), f(l.P50), f(l.P90), f(l.P99), f(l.P999), f(l.Max)))
	}
	if done.Max > 0 {
		p.row("  Completion, µs", fmt.Sprintf("first %s, median %s, last %s", f(done.Min), f(done.P50), f(done.Max)))
	}
}

func printTree(p *page, t *sim.Tree, indent string) {
	const deepest = "      "
	p.row(indent+t.From, t.To, share(t.Busy), share(t.Stalled), t.Links)
	for i := 0; i < len(t.Waiting) && indent != deepest; i++ {
		printTree(p, &t.Waiting[i], indent+"  ")
	}
}
