package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/plural"
)

func init() {
	register("sm", func() *cobra.Command { return newDrainCommand("undrain", "Let routes cross switches again", true) })
	register("sm", func() *cobra.Command {
		return newDrainCommand("drain", "Move all routes off switches, before they are taken out", false)
	})
	register("sm", newSMRoutingCommand)
	register("sm", newSMReloadCommand)
	register("node", newNodeReplaceCommand)
}

// rehearsalCommand makes cmd send one change, and show its answer and its effect on the routes.
// Result returns what --json prints.
func rehearsalCommand[Req, Answer any](cmd *cobra.Command, route api.Route[Req, routecheck.Rehearsal[Answer]], request func([]string) (Req, error),
	show func(*page, Answer), result func(Answer, []routecheck.SubnetEffect) any,
) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := callAndSettle(cmd, route, request, args)
		if err != nil {
			return err
		}
		return out.print(result(r.Answer, append([]routecheck.SubnetEffect{}, r.Effects...)), func(p *page) {
			show(p, r.Answer)
			for _, e := range r.Effects {
				if e.Before.Routes+e.After.Routes == 0 {
					continue
				}
				if p.linef(""); len(r.Effects) > 1 && e.Master != "" {
					p.linef("In the subnet of %s:", e.Master)
				}
				printEffect(p, e.Effect)
			}
		})
	}
	return cmd
}

func printEffect(p *page, e routing.Effect) {
	was, now := e.Before, e.After
	p.row("Routes moved", fmt.Sprintf("%d of %d", e.Moved, was.Routes))
	if now.Routes != was.Routes {
		p.row("Routes that arrive", fmt.Sprintf("%d, were %d", now.Routes, was.Routes))
	}
	p.row("Busiest link", fmt.Sprintf("%s, was %d", plural.Count(now.Busiest, "route"), was.Busiest))
	p.row("Cables in use", capacityChange(was.CableGbps, now.CableGbps, "between switches"))
	if now.Routes < was.Routes {
		p.row("All-to-all", "not possible: some host ports no longer reach each other")
		return
	}
	p.row("All-to-all", capacityChange(was.AllToAllGbps, now.AllToAllGbps, "for each host port"))
}

func capacityChange(was, now float64, whose string) string {
	text := fmt.Sprintf("%s Gb/s %s", roundGbps(now), whose)
	switch {
	case now < was:
		return fmt.Sprintf("%s, was %s: %.3g %% of capacity lost", text, roundGbps(was), 100*(1-now/was))
	case now > was:
		return fmt.Sprintf("%s, was %s", text, roundGbps(was))
	}
	return text + ": no capacity lost"
}

func roundGbps(gbps float64) string {
	if gbps >= 100 {
		return fmt.Sprintf("%.0f", gbps)
	}
	return fmt.Sprintf("%.3g", gbps)
}

// managersWithEffects gives each master the effect on its subnet.
func managersWithEffects(managers []ops.ManagerInfo, effects []routecheck.SubnetEffect) any {
	type manager struct {
		ops.ManagerInfo
		Effect *routing.Effect `json:"effect,omitempty"`
	}
	list := make([]manager, len(managers))
	for i, m := range managers {
		list[i].ManagerInfo = m
		if k := slices.IndexFunc(effects, func(e routecheck.SubnetEffect) bool { return e.Master == m.At }); k >= 0 {
			list[i].Effect = &effects[k].Effect
		}
	}
	return list
}

func newDrainCommand(name, short string, undo bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " SWITCH...", Short: short,
		Example: "  softib sm drain spine1\n  softib node replace spine1\n  softib sm undrain spine1",
	}
	request := func(args []string) (ops.Drain, error) { return ops.Drain{Switches: args, Undo: undo}, nil }
	return rehearsalCommand(cmd, routecheck.RehearseDrain, request, printManagers, managersWithEffects)
}

func newSMRoutingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "routing ENGINE", Short: "Route afresh with another engine, and show what that changes",
		Long:    "ENGINE is auto, minhop, updown, fattree, lanes, dor or file, or one of OpenSM's, such as ftree or ar_updn.",
		Example: "  softib sm routing updown",
	}
	request := func(args []string) (ops.Reroute, error) { return ops.Reroute{Engine: args[0]}, nil }
	return rehearsalCommand(cmd, routecheck.RehearseRouting, request, printManagers, managersWithEffects)
}

func newSMReloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reload", Short: "Read the fabric file and its OpenSM files again, and show what that changes",
		Long: `The managers get the files' partitions, QoS, routing and subnet settings, in place of those
that they have. Tenants, drains, hosts and cables stay as they are.`,
		Example: "  $EDITOR partitions.conf\n  softib sm reload",
	}
	file := cmd.Flags().StringP("file", "f", "", "read this `FILE`, and not the one that the fabric started from")
	request := func([]string) (ops.Reload, error) {
		if *file == "" {
			status, err := call(cmd, daemon.GetStatus, api.None{})
			if err != nil {
				return ops.Reload{}, err
			} else if *file = status.Path; *file == "" {
				return ops.Reload{}, usagef("the fabric did not start from a file that can be read again: name one with -f")
			}
		}
		f, err := loadFabric(cmd, *file)
		if err != nil {
			return ops.Reload{}, err
		}
		return ops.ReloadOf((*plan.Fabric)(f)), nil
	}
	show := func(p *page, changes []string) {
		for _, change := range changes {
			p.linef("Reloaded: %s.", change)
		}
		if len(changes) == 0 {
			p.linef("The managers already have the policy of %s.", *file)
		}
	}
	return rehearsalCommand(cmd, routecheck.RehearseReload, request, show, func(changes []string, effects []routecheck.SubnetEffect) any {
		return map[string]any{"changes": changes, "subnets": effects}
	})
}

func newNodeReplaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replace NODE", Short: "Put a new switch or adapter in the place of one, and show what that changes",
		Long: `The new unit has the same name and cables, new GUIDs and empty tables, and has power. NODE is
a switch, an adapter, or a host for all its adapters. Partitions and routing roots that name the
old unit by its GUID no longer apply to it, as on a real cluster.`,
		Example: "  softib node replace spine1",
	}
	request := func(args []string) (ops.Replacement, error) { return ops.Replacement{Node: args[0]}, nil }
	show := func(p *page, units []ops.Unit) {
		for _, u := range units {
			p.linef("%s is replaced: its GUID is now %v.", u.Name, u.GUID)
			for _, partition := range u.Left {
				p.linef("Partition %s lists the old GUID, and not the new one.", partition)
			}
		}
	}
	return rehearsalCommand(cmd, routecheck.RehearseReplace, request, show, func(units []ops.Unit, effects []routecheck.SubnetEffect) any {
		return map[string]any{"nodes": units, "subnets": effects}
	})
}
