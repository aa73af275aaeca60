package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/inspect"
)

func init() { registerTop(topicInspect, newHostsCommand) }

func newHostsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hosts", Short: "List the hosts, with their addresses and devices"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hosts, err := call(cmd, inspect.ListHosts, api.None{})
		if err != nil {
			return err
		}
		return out.print(hosts, func(p *page) {
			p.row("HOST", "ADDRESS", "DEVICES")
			for _, h := range hosts {
				p.row(h.Name, h.Address, strings.Join(h.Devices, " "))
			}
		})
	}
	return cmd
}
