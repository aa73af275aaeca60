package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/topology"
)

func init() {
	registerGroup("", "sm", "Inspect and steer the subnet manager")
	register("sm", func() *cobra.Command {
		cmd := &cobra.Command{Use: "status", Short: "List the subnet managers, and say how the master routes"}
		return managersCommand(cmd, daemon.ListManagers, noRequest)
	})
	register("sm", func() *cobra.Command {
		cmd := &cobra.Command{Use: "sweep", Short: "Have the master read every port again, and undo what others have set"}
		return managersCommand(cmd, daemon.Sweep, noRequest)
	})
	register("sm", newSMStartCommand)
	register("sm", newSMStopCommand)
	register("sm", func() *cobra.Command { return newDrainCommand("undrain", "Let routes cross switches again", true) })
	register("sm", func() *cobra.Command {
		return newDrainCommand("drain", "Move all routes off switches, before they are taken out", false)
	})
}

func managersCommand[Req any](cmd *cobra.Command, route api.Route[Req, []daemon.ManagerInfo], request func([]string) (Req, error)) *cobra.Command {
	return settledCommand(cmd, route, request, printManagers)
}

func printManagers(p *page, managers []daemon.ManagerInfo) {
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
			p.linef("%s manages %s and %s.", m.At, count(m.Switches, "switch"), count(m.Ports, "end port"))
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

// roleFlags are a manager's part in elections.
type roleFlags struct {
	priority uint8
	stay     bool
}

func (f *roleFlags) add(cmd *cobra.Command) {
	cmd.Flags().Uint8Var(&f.priority, "priority", 1, "0 to 15; the highest is the master, and of equals the lowest GUID")
	cmd.Flags().BoolVar(&f.stay, "stay", false, "as the master, do not hand over to a higher priority")
}

func (f *roleFlags) manager(cmd *cobra.Command, at string) (topology.Manager, error) {
	const maxPriority = 15
	m := topology.Manager{At: at, Stay: f.stay}
	if f.priority > maxPriority {
		return m, usagef("--priority is from 0 to %d, and not %d", maxPriority, f.priority)
	}
	if cmd.Flags().Changed("priority") {
		m.Priority = &f.priority
	}
	return m, nil
}

func newSMStartCommand() *cobra.Command {
	var role roleFlags
	cmd := &cobra.Command{
		Use: "start NODE[:PORT]", Short: "Start a subnet manager on a switch or a host",
		Example: "  softib sm start leaf2 --priority 0    # a standby\n  softib sm start node4 --priority 10   # takes over",
	}
	role.add(cmd)
	return managersCommand(cmd, daemon.StartManager, func(args []string) (daemon.NewManager, error) {
		m, err := role.manager(cmd, args[0])
		return daemon.NewManager(m), err
	})
}

func newSMStopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "stop [NODE[:PORT]]", Short: "Stop a subnet manager as a crash would; by default the master",
	}
	return managersCommand(cmd, daemon.StopManager, func(args []string) (string, error) { return strings.Join(args, ""), nil })
}

func newDrainCommand(name, short string, undo bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " SWITCH...", Short: short,
		Example: "  softib sm drain spine1\n  softib node down spine1; softib node up spine1\n  softib sm undrain spine1",
	}
	return managersCommand(cmd, daemon.SetDrain, func(args []string) (daemon.Drain, error) { return daemon.Drain{Switches: args, Undo: undo}, nil })
}
