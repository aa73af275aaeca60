package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/design"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

func init() {
	register("design", newRailCommand)
	register("design", newTorusCommand)
	register("design", newDragonflyCommand)
}

// newShapeCommand returns a command that lays out a fabric of one shape.
func newShapeCommand(use, short, example string, nodeUnits int, layOut func(design.Site) (*design.Layout, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "  softib design " + example}
	return asDesigner(cmd, nodeUnits, func(site design.Site) (designed, error) {
		d, err := layOut(site)
		return designed{d, d, func(p *page) {
			p.row("Nodes", fmt.Sprintf("%d with %s at %v", d.Nodes, plural.Count(d.Adapters, "adapter"), d.Rate))
			p.row("Switches", withDetails(fmt.Sprintf("%d of %d ports", d.Switches, d.Ports), d.Tiers()))
			p.row("Cables", withDetails(d.Cables, cableKinds(d)))
		}}, err
	})
}

func newRailCommand() *cobra.Command {
	var g topology.Rail
	var blocking string
	const example = `rail --nodes 512 --rails 8 --ports 64 --rate NDR --blocking 2:1
  softib design rail --nodes 560 --ports 40 --hosts-per-pod 140 --rate HDR --host-names 'luna-[0001-0560]' --device-names 'mlx5_[0-3,6-9]'`
	cmd := newShapeCommand("rail --nodes N", "Size a rail-optimised fabric", example, 8, func(site design.Site) (_ *design.Layout, err error) {
		if blocking != "" {
			if g.Blocking, err = design.ParseBlocking(blocking); err != nil {
				return nil, usageError{err}
			}
		}
		return design.Rail(g, site)
	})
	cmd.Flags().IntVar(&g.Hosts, "nodes", 0, "the number of hosts")
	cmd.Flags().IntVar(&g.Rails, "rails", 8, "the adapters of each host")
	cmd.Flags().IntVar(&g.Ports, "ports", 64, "the ports of each switch")
	cmd.Flags().IntVar(&g.HostsPerLeaf, "hosts-per-leaf", 0, "the hosts that share a set of leaves (default: as many as the blocking allows)")
	cmd.Flags().StringVar(&blocking, "blocking", "", "the most hosts for each uplink of a leaf, as a `RATIO` such as 2 or 2:1 (default 1)")
	cmd.Flags().IntVar(&g.HostsPerPod, "hosts-per-pod", 0, "use three levels, with this many hosts under one set of spines (default: three only if two are too few)")
	cmd.Flags().StringVar(&g.HostNames, "host-names", "", "name the hosts by a `LIST` such as 'gpu[001-512]' (default: node1 and so on)")
	cmd.Flags().StringVar(&g.DeviceNames, "device-names", "", "name each host's adapters by a `LIST` such as 'mlx5_[0-3,6-9]'")
	return cmd
}

func newTorusCommand() *cobra.Command {
	var g topology.Torus
	var size string
	const example = "torus --size 4x4x4 --hosts-per-switch 2"
	cmd := newShapeCommand("torus --size 4x4x4", "Size a torus, a mesh or a ring", example, 1, func(site design.Site) (*design.Layout, error) {
		for part := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(size), ",", "x"), "x") {
			n, err := strconv.Atoi(strings.TrimSpace(part))
			if err != nil {
				return nil, usagef("%q is not a size: want the switches along each dimension, as in --size 4x4x4", size)
			}
			g.Size = append(g.Size, n)
		}
		return design.Torus(g, site)
	})
	cmd.Flags().StringVar(&size, "size", "", "the `SIZE` in switches along each dimension, such as 4x4x4")
	cmd.Flags().IntVar(&g.HostsPerSwitch, "hosts-per-switch", 1, "the hosts on each switch")
	cmd.Flags().IntVar(&g.Cables, "cables", 1, "the cables between neighbours")
	cmd.Flags().BoolVar(&g.Open, "open", false, "leave the rings open, for a mesh")
	return cmd
}

func newDragonflyCommand() *cobra.Command {
	var g topology.Dragonfly
	cmd := newShapeCommand("dragonfly --switches-per-group N", "Size a dragonfly", "dragonfly --switches-per-group 8", 1,
		func(site design.Site) (*design.Layout, error) { return design.Dragonfly(g, site) })
	cmd.Flags().IntVar(&g.SwitchesPerGroup, "switches-per-group", 0, "the switches of a group")
	cmd.Flags().IntVar(&g.Groups, "groups", 0, "the number of groups (default: the most that fit)")
	cmd.Flags().IntVar(&g.HostsPerSwitch, "hosts-per-switch", 0, "the hosts on each switch (default: half the switches of a group)")
	cmd.Flags().IntVar(&g.GlobalLinks, "global-links", 0, "each switch's ports to other groups (default: half the switches of a group)")
	return cmd
}
