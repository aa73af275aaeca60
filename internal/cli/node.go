package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicBreak, group("node", "Take switches and adapters out of the fabric, and put them back"))
	register("node", func() *cobra.Command { return newPowerCommand("down", "Take nodes out of the fabric", false) })
	register("node", func() *cobra.Command { return newPowerCommand("up", "Put nodes back in the fabric", true) })
}

func newPowerCommand(name, short string, on bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " NODE...", Short: short,
		Long: short + `, with all their links. NODE is a switch, a GUID, or a host for
all its adapters. A node keeps its tables while it is out, and a host keeps its programs.`,
		Example: "  softib node " + name + " spine1",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		shown := startProgress(cmd, "Waiting for the subnet manager")
		names, err := call(cmd, ops.SetPower, ops.Power{Nodes: args, On: on})
		shown.stop()
		if err != nil {
			return err
		}
		return out.print(names, func(p *page) {
			for _, node := range names {
				p.linef("%s is %s.", node, name)
			}
		})
	}
	return cmd
}
