package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/monitoring"
)

func init() {
	register("node", newPartsCommand)
	register("node", func() *cobra.Command {
		return newPartCommand("fail", "Make a fan, a power supply or the cooling fail", true)
	})
	register("node", func() *cobra.Command { return newPartCommand("mend", "Mend a part that has failed", false) })
}

func describePart(part monitoring.BoardPart) string {
	if part.Failed {
		return fmt.Sprintf("%s FAILED (%d %s)", part.Name, part.Reading, part.Unit)
	}
	return fmt.Sprintf("%s %d %s", part.Name, part.Reading, part.Unit)
}

func newPartsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "parts [NODE...]", Short: "Read inventory, power supplies, fans and temperatures by MAD"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		boards, err := call(cmd, monitoring.MonitorBoards, api.None{})
		if err != nil {
			return err
		}
		boards = slices.DeleteFunc(boards, func(b monitoring.BoardInfo) bool {
			host, _, _ := strings.Cut(b.Node, "/")
			return len(names) > 0 && !slices.Contains(names, b.Node) && !slices.Contains(names, host)
		})
		if len(boards) == 0 {
			return fmt.Errorf("no switch or host with a cable is named %s", strings.Join(names, " or "))
		}
		return out.print(boards, func(p *page) {
			p.row("NODE", "MODEL", "SERIAL", "PARTS")
			for _, b := range boards {
				var parts []string
				for _, part := range b.Parts {
					parts = append(parts, describePart(part))
				}
				if !b.Answers {
					parts = []string{"unknown: the node does not answer"}
				}
				p.row(b.Node, b.Model, b.SerialNumber, strings.Join(parts, ", "))
			}
		})
	}
	return cmd
}

func newPartCommand(name, short string, failed bool) *cobra.Command {
	cmd := &cobra.Command{Use: name + " NODE PART", Short: short, Example: "  softib node " + name + " leaf1 fan2"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		part, err := call(cmd, monitoring.SetPart, monitoring.PartChange{Node: args[0], Part: args[1], Failed: failed})
		if err != nil {
			return err
		}
		return out.print(part, func(p *page) { p.linef("%s: %s", args[0], describePart(part)) })
	}
	return cmd
}
