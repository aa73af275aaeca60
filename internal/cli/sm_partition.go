package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/internal/plural"
)

func init() {
	register("sm", group("partition", "List and change partitions while the fabric runs"))
	register("sm partition", func() *cobra.Command {
		cmd := &cobra.Command{Use: "list", Short: "List the partitions, their members and their multicast groups"}
		return settledCommand(cmd, ops.ListPartitions, noRequest, printPartitions)
	})
	register("sm partition", func() *cobra.Command {
		cmd := &cobra.Command{Use: "delete PARTITION", Short: "End a partition, by name or key"}
		return settledCommand(cmd, ops.DeletePartition, func(args []string) (ops.PartitionRemoval, error) { return ops.PartitionRemoval(args[0]), nil }, printPartitions)
	})
	register("sm partition", func() *cobra.Command {
		cmd := &cobra.Command{Use: "remove PARTITION MEMBER...", Short: "Take ports out of a partition"}
		return settledCommand(cmd, ops.SetMembers, func(args []string) (ops.Members, error) {
			return ops.Members{Partition: args[0], Ports: args[1:], Place: "none"}, nil
		}, printPartitions)
	})
	register("sm partition", newPartitionCreateCommand)
	register("sm partition", newPartitionAddCommand)
}

const memberHelp = `A MEMBER is a host, a guest, NODE[:PORT], a port GUID, a range such as node[1-4], or one of
ALL, ALL_CAS, ALL_SWITCHES, ALL_ROUTERS and SELF. Two limited members cannot talk to each other.`

func newPartitionCreateCommand() *cobra.Command {
	var p ops.NewPartition
	cmd := &cobra.Command{
		Use: "create NAME [MEMBER...]", Short: "Make a partition, with these full members",
		Long: "Make a partition, with these full members.\n\n" + memberHelp + `

Ports can still talk in the default partition, while they are its full members.`,
		Example: `  softib sm partition create red node1 node3 --index0
  softib sm partition create blue node2 node4 --index0
  softib sm partition add default ALL_CAS --limited`,
	}
	flags := cmd.Flags()
	requestFlag(cmd, &p, &p.PKey, "pkey", "the `KEY`, from 0x1 to 0x7ffe (default: the lowest that is free)")
	flags.StringArrayVar(&p.Limited, "limited", nil, "a limited `MEMBER`; may be given again")
	flags.BoolVar(&p.Index0, "index0", false, "put the key first in its members' tables, where most programs look")
	flags.BoolVar(&p.IPoIB, "ipoib", false, "make the IPoIB broadcast group")
	requestFlag(cmd, &p, &p.SL, "sl", "the service level of its paths")
	requestFlag(cmd, &p, &p.MTU, "mtu", "the broadcast group's MTU in `BYTES` (default 2048)")
	flags.StringVar(&p.Rate, "rate", "", "the broadcast group's rate in `GBPS` (default 10)")
	return settledCommand(cmd, ops.CreatePartition, func(args []string) (ops.NewPartition, error) {
		p.Name, p.Full = args[0], args[1:]
		return p, nil
	}, printPartitions)
}

func newPartitionAddCommand() *cobra.Command {
	var limited, both bool
	cmd := &cobra.Command{
		Use: "add PARTITION MEMBER...", Short: "Put ports in a partition, or change their membership",
		Long: "Put ports in a partition, or change their membership. They become full members, unless a flag says otherwise.\n\n" + memberHelp,
	}
	cmd.Flags().BoolVar(&limited, "limited", false, "make them limited members")
	cmd.Flags().BoolVar(&both, "both", false, "give them both keys")
	exclusive(cmd, "limited", "both")
	return settledCommand(cmd, ops.SetMembers, func(args []string) (ops.Members, error) {
		req := ops.Members{Partition: args[0], Ports: args[1:], Place: "full"}
		if limited {
			req.Place = "limited"
		} else if both {
			req.Place = "both"
		}
		return req, nil
	}, printPartitions)
}

func printPartitions(p *page, partitions []ops.PartitionInfo) {
	several := slices.ContainsFunc(partitions, func(i ops.PartitionInfo) bool { return i.Manager != partitions[0].Manager })
	if len(partitions) > 0 && partitions[0].Manager == "" {
		p.linef("No subnet manager is the master. The next will apply these partitions.")
		p.linef("")
	}
	for i, info := range partitions {
		if i > 0 {
			p.linef("")
		}
		heading := fmt.Sprintf("%s: P_Key %s, SL %d", cmp.Or(info.Name, "(no name)"), info.PKey, info.SL)
		if info.Tenant != "" {
			heading += ", of a tenant"
		}
		if several {
			heading += ", in the subnet of " + info.Manager
		}
		p.linef("%s", heading)
		p.row("  Full", someOf(info.Full))
		p.row("  Limited", someOf(info.Limited))
		for _, g := range info.Groups {
			p.row("  Group", fmt.Sprintf("%s, LID %#x, MTU %d, %v Gb/s, %s", g.MGID, uint16(g.MLID), g.MTU, g.Gbps, plural.Count(g.Members, "member")))
		}
	}
}

// someOf lists the first names. JSON has them all.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
