package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicManage, group("mirror", "Copy the packets at a switch's port to an analyser host"))
	register("mirror", newMirrorAddCommand)
	register("mirror", func() *cobra.Command {
		cmd := &cobra.Command{Use: "remove SWITCH:PORT", Short: "Stop mirroring a port"}
		return settledCommand(cmd, ops.RemoveMirror, func(args []string) (ops.MirrorRemoval, error) { return ops.MirrorRemoval{From: args[0]}, nil }, printMirrors)
	})
	register("mirror", func() *cobra.Command {
		return settledCommand(&cobra.Command{Use: "list", Short: "List the mirrors"}, ops.ListMirrors, noRequest, printMirrors)
	})
}

func newMirrorAddCommand() *cobra.Command {
	m := ops.Mirror{Direction: "both"}
	cmd := &cobra.Command{
		Use: "add SWITCH:PORT HOST", Short: "Mirror a port to a host on the same switch",
		Long:    "Mirror a port to a host on the same switch. The copies cross the host's cable, and end at its port.\n\n" + filterHelp,
		Example: "  softib mirror add leaf1:1 node2\n  softib capture --at node2 -w mirrored.pcapng",
	}
	addChoice(cmd, &m.Direction, "direction", "copy what passes the port in this `DIRECTION`: %s", "in", "out", "both")
	cmd.Flags().StringVar(&m.Filter, "filter", "", "copy only the packets that this `FILTER` chooses")
	return settledCommand(cmd, ops.AddMirror, func(args []string) (ops.Mirror, error) {
		m.From, m.To = args[0], args[1]
		return m, nil
	}, printMirrors)
}

func printMirrors(p *page, mirrors []ops.MirrorInfo) {
	if len(mirrors) == 0 {
		p.linef("No port is mirrored.")
		return
	}
	p.row("FROM", "TO", "ANALYSER", "DIRECTION", "COPIED", "MISSED", "FILTER")
	for _, m := range mirrors {
		p.row(m.From, m.To, m.Analyser, m.Direction, m.Copied, m.Missed, m.Filter)
	}
}
