package cli

import (
	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicManage, group("tenant", "Provision a partition with its guests, virtual NICs and VLAN in one step"))
	register("tenant", newTenantCreateCommand)
	register("tenant", func() *cobra.Command {
		cmd := &cobra.Command{Use: "delete NAME", Short: "End a tenant, with all that was made for it"}
		return settledCommand(cmd, ops.DeleteTenant, func(args []string) (ops.TenantRemoval, error) { return ops.TenantRemoval{Name: args[0]}, nil }, printTenants)
	})
	register("tenant", func() *cobra.Command {
		return settledCommand(&cobra.Command{Use: "list", Short: "List the tenants"}, ops.ListTenants, noRequest, printTenants)
	})
}

func newTenantCreateCommand() *cobra.Command {
	var t ops.NewTenant
	cmd := &cobra.Command{
		Use: "create NAME [HOST...]", Short: "Make a tenant: all of it, or if a step fails none",
		Example: "  softib tenant create red node1 node3 --exclusive\n  softib tenant create blue --guest-on node2,node4 --vlan 20 --subnet 192.168.20.0/24",
	}
	flags := cmd.Flags()
	requestFlag(cmd, &t, &t.PKey, "pkey", "the partition's `KEY` (default: the lowest that is free)")
	flags.StringSliceVar(&t.GuestsOn, "guest-on", nil, "make a guest with a virtual adapter on each of these `HOSTS`")
	flags.BoolVar(&t.Exclusive, "exclusive", false, "put the key first in the members' tables, and limit them in the default partition")
	requestFlag(cmd, &t, &t.VLAN, "vlan", "give each member a virtual NIC in this `VLAN`, which the gateways carry; needs --isolate")
	requestFlag(cmd, &t, &t.Subnet, "subnet", "number the virtual NICs from this `SUBNET`")
	return settledCommand(cmd, ops.CreateTenant, func(args []string) (ops.NewTenant, error) {
		t.Name, t.Hosts = args[0], args[1:]
		return t, nil
	}, printTenants)
}

func printTenants(p *page, tenants []ops.TenantInfo) {
	if len(tenants) == 0 {
		p.linef("There are no tenants.")
		return
	}
	p.row("TENANT", "P_KEY", "HOSTS", "GUESTS", "VIRTUAL NICS")
	for _, t := range tenants {
		var nics []string
		for _, v := range t.VNICs {
			nic := v.Host + "/" + v.Name
			if v.Address.IsValid() {
				nic += " " + v.Address.String()
			}
			nics = append(nics, nic)
		}
		p.row(t.Name, t.PKey, someOf(t.Hosts), someOf(t.Guests), someOf(nics))
	}
}
