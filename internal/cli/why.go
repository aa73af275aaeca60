package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/inspect"
)

func init() { registerTop(topicInspect, newWhyCommand) }

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [HOST]",
		Short: "Explain recent drops, NAKs and failed requests",
		Long: `Why lists what went wrong lately, the latest last, each with its place and its cause.
With a host or a switch, it lists what happened there and to packets from or to it.`,
		Example: "  softib why node2",
	}
	out := newPrinter(cmd)
	var query inspect.EventQuery
	addChoice(cmd, &query.Kind, "kind", "list only one `KIND` of event: %s", inspect.EventKinds...)
	cmd.Flags().IntVarP(&query.Limit, "last", "n", 40, "list only the latest `N` events; 0 lists all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			query.Node = args[0]
		}
		events, err := call(cmd, inspect.GetEvents, query)
		if err != nil {
			return err
		}
		return out.print(events, func(p *page) {
			if len(events) == 0 {
				p.linef("Nothing has been dropped, refused or failed.")
			}
			for _, e := range events {
				p.row(e.Time.Local().Format(time.TimeOnly+".000"), e.Kind, explain(e))
			}
		})
	}
	return cmd
}

func explain(e inspect.Event) string {
	text := e.Place + ": " + e.Cause
	if e.From != "" && e.To != "" {
		text += fmt.Sprintf(" [%s to %s]", e.From, e.To)
	}
	if e.Count > 1 {
		text += fmt.Sprintf(" (%d times)", e.Count)
	}
	return text
}
