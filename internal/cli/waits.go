package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cli/job"
	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/daemon/programs"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/ops"
)

const (
	// statusTimeout is what timeout(1) exits with.
	statusTimeout = 124
	// explainPatience is how long an interrupt is held back while the programs are looked at.
	explainPatience = 10 * time.Second
	// shownQPs bounds the table of QPs after an interrupt.
	shownQPs = 24
)

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", 0, "after this `TIME`, say what the programs wait for, end them, and exit with 124")
}

// runExplainingWaits is runJob, but says what programs wait for before an interrupt or a timeout ends them.
func runExplainingWaits(cmd *cobra.Command, j *job.Job, dir string) error {
	if j.Timeout < 0 {
		return usagef("--timeout must not be negative")
	}
	client, started := control.NewClient(dir), time.Now()
	j.OnInterrupt = func() { explainWaits(cmd, client, started, func(inspect.Event) bool { return true }) }
	exit, err := j.Run(cmd.Context(), dir)
	if errors.Is(err, job.ErrTimeout) {
		return statusError{fmt.Errorf("%s was ended after %v", j.Argv[0], j.Timeout), statusTimeout}
	}
	if exit == (programs.Exit{Status: statusTimeout}) || exit.Signal == syscall.SIGALRM {
		// The job's own timeout has killed the program, but the fabric may have seen it hang.
		explainWaits(cmd, client, started, func(e inspect.Event) bool { return slices.Contains(finding.Hangs, finding.Named(e.Finding)) })
	}
	return jobError(j, exit, err)
}

// explainWaits prints the chosen ones of the events since a time, and the QPs of the programs that wait.
func explainWaits(cmd *cobra.Command, client *api.Client, since time.Time, chosen func(inspect.Event) bool) {
	const latest = 5
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), explainPatience)
	defer cancel()
	events, _ := inspect.GetEvents.Call(ctx, client, inspect.EventQuery{Since: since, Limit: latest, Summary: true}) // the fabric may have ended
	if events = slices.DeleteFunc(events, func(e inspect.Event) bool { return !chosen(e) }); len(events) == 0 {
		return
	}
	qps := waitingQPs(ctx, client, events)
	_ = printPage(cmd.ErrOrStderr(), func(p *page) { // there is nowhere else to say it
		p.linef("")
		p.linef(`softib: this is what "softib why" says:`)
		printEvents(p, events)
		if p.linef(""); len(qps) > 0 {
			printQPs(p, qps[:min(len(qps), shownQPs)])
		}
		if len(qps) > shownQPs {
			p.linef("and %d more", len(qps)-shownQPs)
		}
	})
}

// waitingQPs returns the QPs of the programs that wait, those with sends outstanding first.
func waitingQPs(ctx context.Context, client *api.Client, events []inspect.Event) (list []ops.QPInfo) {
	pids := map[string][]int{}
	for _, e := range events {
		if e.Waiter != nil {
			pids[e.Host] = append(pids[e.Host], e.Waiter.PID)
		}
	}
	for _, host := range slices.SortedFunc(maps.Keys(pids), hostlist.Compare) {
		qps, _ := ops.ListQPs.Call(ctx, client, ops.QPSelection{Node: host}) // as above
		list = append(list, slices.DeleteFunc(qps, func(qp ops.QPInfo) bool { return !slices.Contains(pids[host], qp.PID) })...)
	}
	slices.SortStableFunc(list, func(a, b ops.QPInfo) int { return min(b.Sends, 1) - min(a.Sends, 1) })
	return list
}
