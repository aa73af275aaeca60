package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/plural"
)

func init() { registerTop(topicInspect, newWhyCommand) }

// followInterval is how often "why --follow" asks.
const followInterval = 300 * time.Millisecond

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [HOST]",
		Short: "Explain recent drops and failed requests, and what programs wait for",
		Long: `Why lists what went wrong lately, the latest last, each with its place and its cause.
Events with one root cause, such as a switch without power, are shown as one. Then it says what
each waiting program waits for: as a "hang" if that will not come, and otherwise as a "wait".
With a host or a switch, it lists what happened there and to packets from or to it.`,
		Example: "  softib why node2\n  softib why --since 30s --kind failure\n  softib why --follow",
	}
	out, flags := newPrinter(cmd), cmd.Flags()
	var query inspect.EventQuery
	addChoice(cmd, &query.Kind, "kind", "list only one `KIND` of event: %s", inspect.EventKinds...)
	flags.IntVarP(&query.Limit, "last", "n", 40, "list only the latest `N` events; 0 lists all")
	since := flags.String("since", "", "list only what happened since `WHEN`: an age such as 30s, or a time such as 12:04:31")
	each := flags.Bool("each", false, "list each event by itself, also those that have one root cause")
	follow := flags.BoolP("follow", "f", false, "go on listing events as they happen, until interrupted")
	forget := flags.Bool("clear", false, "forget all events so far")
	for _, other := range []string{"kind", "last", "since", "each", "follow"} {
		exclusive(cmd, "clear", other)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 0 {
			query.Node = args[0]
		}
		if *forget {
			return clearEvents(out, query.Node)
		}
		if flags.Changed("since") {
			if query.Since, err = parseSince(*since, time.Now()); err != nil {
				return err
			}
		}
		if *follow {
			return followEvents(out, query, *each)
		}
		query.Summary = !out.json && !*each
		events, err := call(cmd, inspect.GetEvents, query)
		if err != nil {
			return err
		}
		return out.print(events, func(p *page) {
			if !slices.ContainsFunc(events, func(e inspect.Event) bool { return e.Kind != inspect.Wait }) {
				p.linef("Nothing has been dropped, refused or failed.")
			}
			printEvents(p, events)
		})
	}
	return cmd
}

// parseSince reads an age, the latest such time of day, or a full time as JSON has it.
func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.DateTime, time.DateOnly + " 15:04"} {
		if t, err := time.ParseInLocation(layout, now.Format(time.DateOnly)+" "+text, now.Location()); err == nil {
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, usagef("--since wants an age such as 30s or 5m, or a time such as 12:04:31 or 2025-03-01T12:04:31Z, not %q", text)
}

func clearEvents(out *printer, node string) error {
	if node != "" {
		return usagef("--clear forgets the events of the whole fabric, so it takes no host")
	}
	n, err := call(out.cmd, inspect.ClearEvents, api.None{})
	if err != nil {
		return err
	}
	return out.print(n, func(p *page) { p.linef("Forgot %s.", plural.Count(n, "event")) })
}

// followEvents prints each event when it is new, and again when it has been repeated. JSON has one event on each line.
func followEvents(out *printer, query inspect.EventQuery, each bool) error {
	ctx, limit := out.cmd.Context(), query.Limit
	query.Limit = 0
	shown := map[string]time.Time{}
	for {
		events, err := call(out.cmd, inspect.GetEvents, query)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		fresh, present := []inspect.Event{}, map[string]time.Time{}
		for _, e := range events {
			key := fmt.Sprint(e.Kind, e.Place, e.Cause, e.From, e.To)
			last, seen := shown[key]
			if present[key] = e.Time; !seen || e.Waiter == nil && !last.Equal(e.Time) {
				fresh = append(fresh, e)
			}
		}
		if !out.json && !each {
			fresh = inspect.Summarise(fresh, limit)
		} else if limit > 0 {
			fresh = fresh[max(len(fresh)-limit, 0):]
		}
		if err := printFresh(out, fresh); err != nil {
			return err
		}
		shown, limit = present, 0
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
	}
}

func printFresh(out *printer, events []inspect.Event) error {
	if !out.json {
		return out.print(events, func(p *page) { printEvents(p, events) })
	}
	lines := json.NewEncoder(out.cmd.OutOrStdout())
	lines.SetEscapeHTML(false)
	for _, e := range events {
		if err := lines.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

func printEvents(p *page, events []inspect.Event) {
	for _, e := range events {
		text := explain(e)
		if e.Root != "" && e.Kind != inspect.Root {
			text += ". Root cause: " + e.Root
		}
		p.row(e.Time.Local().Format(time.TimeOnly+".000"), e.Kind, text)
		for _, example := range e.Examples {
			p.row("", "", fmt.Sprintf("  last %s: %s", example.Kind, explain(example)))
		}
		if e.Waiter != nil {
			printWaiter(p, e.Waiter)
		}
	}
}

// shownFrames is how much of a waiting program's stack is printed. JSON has it all.
const shownFrames = 10

// printWaiter leaves out the frames inside the system's libraries, but for the function that the program called.
func printWaiter(p *page, w *inspect.Waiter) {
	for _, detail := range w.Details {
		p.row("", "", "  "+detail)
	}
	own := slices.IndexFunc(w.Stack, func(f finding.Frame) bool { return !f.IsSystem() })
	if own > 0 && w.Stack[own-1].Function != "" {
		p.row("", "", "    in "+w.Stack[own-1].Function)
	}
	frames := slices.DeleteFunc(slices.Clone(w.Stack), finding.Frame.IsSystem)
	for _, frame := range frames[:min(len(frames), shownFrames)] {
		p.row("", "", "    at "+frame.String())
	}
}

func explain(e inspect.Event) string {
	text := e.Cause
	if e.Place != "" {
		text = e.Place + ": " + text
	}
	if e.Finding != "" {
		text += " [" + e.Finding + "]"
	}
	if e.From != "" && e.To != "" {
		text += fmt.Sprintf(" [%s to %s]", e.From, e.To)
	}
	if e.Count > 1 {
		text += fmt.Sprintf(" (%d times)", e.Count)
	}
	return text
}
