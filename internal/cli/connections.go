package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/inspect"
	"github.com/softib/softib/internal/lookup"
)

func init() { registerTop(topicInspect, newConnectionsCommand) }

func newConnectionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "connections HOST", Short: "List a host's rdma_cm listeners and connections",
		Example: "  until softib connections node2 | grep -q 'tcp:7174 *listening'; do sleep 0.1; done",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, err := call(cmd, inspect.ListConnections, lookup.HostName{Host: args[0]})
		if err != nil {
			return err
		}
		return out.print(list, func(p *page) {
			p.row("SERVICE", "STATE", "QP", "PEER LID", "PEER QP")
			for _, c := range list {
				if c.PeerLID == 0 {
					p.row(c.Service, c.State, "-", "-", "-")
				} else {
					p.row(c.Service, c.State, fmt.Sprintf("%#x", uint32(c.QP)), c.PeerLID, fmt.Sprintf("%#x", uint32(c.PeerQP)))
				}
			}
		})
	}
	return cmd
}
