package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicManage, group("host", "Add hosts to the running fabric, and remove them"))
	register("host", func() *cobra.Command {
		cmd := &cobra.Command{
			Use: "add NAME SWITCH[:PORT]", Short: "Cable a new host to a free port of a switch",
			Example: "  softib host add node5 leaf1",
		}
		out := newPrinter(cmd)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return changeLinks(cmd, out, ops.AddHost, ops.NewHost{Name: args[0], At: args[1]})
		}
		return cmd
	})
	register("host", func() *cobra.Command {
		var name ops.HostRemoval
		cmd := &cobra.Command{Use: "remove HOST", Short: "Take away a host and its cables; its programs lose their links"}
		return settledCommand(cmd, ops.RemoveHost, func(args []string) (ops.HostRemoval, error) {
			name.Host = args[0]
			return name, nil
		}, func(p *page, _ api.None) { p.linef("%s is removed.", name.Host) })
	})
}
