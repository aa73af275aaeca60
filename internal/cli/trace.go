package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/inspect"
)

func init() { registerTop(topicInspect, newTraceCommand) }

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
		notePortChoice(cmd, args[0], t.From, t.FromPorts)
		notePortChoice(cmd, args[1], t.To, t.ToPorts)
		err = out.print(t, func(p *page) {
			p.row("OUT", "IN", "RATE", "STATE")
			for _, hop := range t.Hops {
				p.row(hop.A, hop.B, rateOf(hop), hop.State)
			}
		})
		if err == nil && t.Problem != "" {
			return errors.New(t.Problem)
		}
		return err
	}
	return cmd
}

// notePortChoice says which port was traced, if a name stands for several.
func notePortChoice(cmd *cobra.Command, name, traced string, ports []string) {
	if len(ports) > 1 {
		others := slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return port == traced })
		warnf(cmd, "%s has %d ports, and this is the route of %s; to trace another, name it: %s", name, len(ports), traced, strings.Join(others, ", "))
	}
}
