package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/plural"
)

func init() {
	registerTop(topicManage, group("sm", "Inspect and steer the subnet manager"))
	register("sm", func() *cobra.Command {
		cmd := &cobra.Command{Use: "status", Short: "List the subnet managers, and say how the master routes"}
		return managersCommand(cmd, ops.ListManagers, noRequest)
	})
	register("sm", func() *cobra.Command {
		cmd := &cobra.Command{Use: "sweep", Short: "Have the master read every port again, and undo what others have set"}
		return managersCommand(cmd, ops.Sweep, noRequest)
	})
	register("sm", newSMStartCommand)
	register("sm", newSMStopCommand)
}

func managersCommand[Req any](cmd *cobra.Command, route api.Route[Req, []ops.ManagerInfo], request func([]string) (Req, error)) *cobra.Command {
	return settledCommand(cmd, route, request, printManagers)
}

func printManagers(p *page, managers []ops.ManagerInfo) {
	if len(managers) == 0 {
		p.linef(`No subnet manager runs. Start one with "softib sm start NODE", or run opensm on a host.`)
		return
	}
	p.row("MANAGER", "GUID", "LID", "PRIORITY", "STATE")
	for _, m := range managers {
		switch {
		case m.State == "stopped" || m.State == "unknown":
			p.row(m.At, m.GUID, m.LID, "", m.State)
		case m.Replicated:
			p.row(m.At, m.GUID, m.LID, m.Priority, m.State+", with the master's state")
		case m.Program:
			p.row(m.At, m.GUID, m.LID, m.Priority, m.State+", as a program")
		default:
			p.row(m.At, m.GUID, m.LID, m.Priority, m.State)
		}
	}
	for _, m := range managers {
		if m.State == "master" && m.Ports > 0 {
			p.linef("")
			p.linef("%s manages %s and %s.", m.At, plural.Count(m.Switches, "switch"), plural.Count(m.Ports, "end port"))
		}
		if m.Why != "" {
			p.linef("Routing: %s.", m.Why)
		}
		if len(m.Drained) > 0 {
			p.linef("Drained: %s.", strings.Join(m.Drained, ", "))
		}
		if m.Problem != "" {
			p.linef("Problem at %s: %s.", m.At, m.Problem)
		}
	}
}

// addRoleFlags adds the flags that give a manager its part in elections.
func addRoleFlags(cmd *cobra.Command, m *ops.NewManager) {
	requestFlag(cmd, m, &m.Priority, "priority", "0 to 15; the highest is the master, and of equals the lowest GUID (default 1)")
	cmd.Flags().BoolVar(&m.Stay, "stay", false, "as the master, do not hand over to a higher priority")
}

func newSMStartCommand() *cobra.Command {
	var m ops.NewManager
	cmd := &cobra.Command{
		Use: "start NODE[:PORT]", Short: "Start a subnet manager on a switch or a host",
		Example: "  softib sm start leaf2 --priority 0    # a standby\n  softib sm start node4 --priority 10   # takes over",
	}
	addRoleFlags(cmd, &m)
	return managersCommand(cmd, ops.StartManager, func(args []string) (ops.NewManager, error) {
		m.At = args[0]
		return m, nil
	})
}

func newSMStopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop [NODE[:PORT]]", Short: "Stop a subnet manager as a crash would; by default the master",
	}
	return managersCommand(cmd, ops.StopManager, func(args []string) (ops.ManagerStop, error) { return ops.ManagerStop(strings.Join(args, "")), nil })
}
