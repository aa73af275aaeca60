package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicServices, group("vnic", "Give hosts and guests Ethernet adapters that go by EoIB"))
	register("vnic", newVNICAddCommand)
	register("vnic", newVNICListCommand)
	register("vnic", newVNICMoveCommand)
	register("vnic", newVNICRemoveCommand)
}

func newVNICAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "add HOST NAME", Short: "Add a virtual Ethernet adapter",
		Long: `Add an interface called NAME to a host's bridge, which EoIB joins to the other hosts
and to the gateways. With --guest it goes to a guest on that host: a machine that has only
Ethernet, is made with its first adapter, and runs programs by "softib exec GUEST".`,
		Example: `  softib vnic add node1 eth0 --vlan 10 --address 192.168.10.1/24
  softib vnic add node2 eth0 --vlan 10 --address 192.168.10.2/24 --guest web`,
	}
	var req ops.VNIC
	out, flags := newPrinter(cmd), cmd.Flags()
	requestFlag(cmd, &req, &req.VLAN, "vlan", "put it in the VLAN `N` (default: untagged)")
	flags.StringVar(&req.MAC, "mac", "", "its Ethernet `ADDRESS` (default: an unused one)")
	requestFlag(cmd, &req, &req.Address, "address", "give it an IP address, as `ADDRESS/BITS`")
	flags.StringVar(&req.Guest, "guest", "", "give it to the guest `NAME`, and not to the host itself")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Host, req.Name = args[0], args[1]
		added, err := call(cmd, ops.AddVNIC, req)
		if err != nil {
			return err
		}
		return out.print(added, func(p *page) { showVNICs(p, added) })
	}
	return cmd
}

func showVNICs(p *page, list ...ops.VNIC) {
	p.row("HOST", "GUEST", "NAME", "VLAN", "MAC", "ADDRESS", "STATE")
	for _, v := range list {
		address := "-"
		if v.Address.IsValid() {
			address = v.Address.String()
		}
		p.row(v.Host, cmp.Or(v.Guest, "-"), v.Name, v.VLAN, v.MAC, address, upOrDown(v.Up))
	}
}

func newVNICListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the virtual Ethernet adapters"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := call(cmd, ops.ListVNICs, api.None{})
		if err != nil {
			return err
		}
		return out.print(list, func(p *page) { showVNICs(p, list...) })
	}
	return cmd
}

func newVNICMoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "move GUEST HOST", Short: "Move a guest to another host, with its adapters and connections"}
	return newVNICChange(cmd, ops.MoveVNICs, func(args []string) ops.VNICMove { return ops.VNICMove{Guest: args[0], Host: args[1]} })
}

func newVNICRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove HOST|GUEST NAME", Short: "Remove a virtual Ethernet adapter"}
	return newVNICChange(cmd, ops.RemoveVNIC, func(args []string) ops.VNICRemoval { return ops.VNICRemoval{Host: args[0], Name: args[1]} })
}

// newVNICChange makes cmd print nothing, or with --json the adapters as they then are.
func newVNICChange[Op any](cmd *cobra.Command, route api.Route[Op, api.None], request func([]string) Op) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := call(cmd, route, request(args)); err != nil || !out.json {
			return err
		}
		list, err := call(cmd, ops.ListVNICs, api.None{})
		if err != nil {
			return err
		}
		return out.print(list, nil)
	}
	return cmd
}
