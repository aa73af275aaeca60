package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/inspect"
)

func init() { register("", newTraceCommand) }

func newTraceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "trace FROM TO", Short: "Show the cables that the switches' tables send a packet over",
		Example: "  softib trace node1 node3",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := call(cmd, inspect.TraceRoute, inspect.TraceEnds{From: args[0], To: args[1]})
		if err != nil {
			return err
		}
		err = out.print(t, func(p *page) {
			p.row("OUT", "IN", "RATE", "STATE")
			for _, hop := range t.Hops {
				p.row(hop.A, hop.B, hop.Rate, hop.State)
			}
		})
		if err == nil && t.Problem != "" {
			return errors.New(t.Problem)
		}
		return err
	}
	return cmd
}
