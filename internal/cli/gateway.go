package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/networks"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicServices, group("gateway", "Show the Ethernet gateways, and pull their cables to the LAN"))
	register("gateway", newGatewayListCommand)
	register("gateway", func() *cobra.Command { return newUplinkCommand("unplug", "Pull a gateway's cables to the LAN", false) })
	register("gateway", func() *cobra.Command { return newUplinkCommand("plug", "Put back a gateway's cables to the LAN", true) })
}

func newGatewayListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the gateways, with their cables and VLANs"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := call(cmd, networks.ListGateways, api.None{})
		if err != nil {
			return err
		}
		return out.print(list, func(p *page) { showGateways(p, list) })
	}
	return cmd
}

func showGateways(p *page, list []networks.GatewayInfo) {
	if len(list) == 0 {
		p.linef(`The fabric has no gateway. The section "gateways" of a fabric file adds them.`)
	}
	for i, g := range list {
		if i > 0 {
			p.linef("")
		}
		p.linef("%s is %s, with the address %s.", g.Name, g.Role, g.MAC)
		p.row("  CABLE", "STATE", "FRAMES SENT", "RECEIVED")
		for n, u := range g.Uplinks {
			p.row("  "+strconv.Itoa(n+1), upOrDown(u.Up), u.Sent, u.Received)
		}
		p.row("  VLAN", "STATE", "PARTITION", "CARRIES")
		for _, v := range g.VLANs {
			carries := "EoIB"
			if v.IPoIB {
				carries += ", IPoIB"
			}
			p.row("  "+strconv.Itoa(int(v.VLAN)), v.State, v.PKey, carries)
		}
	}
}

func newUplinkCommand(name, short string, up bool) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " GATEWAY[:CABLE]", Short: short,
		Long: short + `: one, or else all. For its cables into the fabric, use "softib link".`,
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		gateway, cable, one := strings.Cut(args[0], ":")
		req := ops.Uplink{Gateway: gateway, Up: up}
		if req.Cable, err = strconv.Atoi(cable); one && (err != nil || req.Cable < 1) {
			return usagef("%q is not the number of a cable: they count from 1", cable)
		}
		list, err := call(cmd, networks.SetUplink, req)
		if err != nil {
			return err
		}
		return out.print(list, func(p *page) { showGateways(p, list) })
	}
	return cmd
}
