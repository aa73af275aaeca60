package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicManage, group("guest", "Add, move and remove hosts that own a virtual function"))
	register("guest", newGuestAddCommand)
	register("guest", func() *cobra.Command {
		return newGuestChange(ops.MoveGuest, func(args []string) ops.GuestMove { return ops.GuestMove{Name: args[0], At: args[1]} }, &cobra.Command{
			Use: "move NAME HOST[:PORT]", Short: "Move a guest to another host",
			Long: `Move a guest to another host. It keeps its name, address and GID, and takes the new
host's LID. Its programs get a fatal device event, and must make their QPs again.`,
		})
	})
	register("guest", func() *cobra.Command {
		return newGuestChange(ops.RemoveGuest, func(args []string) ops.GuestRemoval { return ops.GuestRemoval{Name: args[0]} }, &cobra.Command{
			Use: "remove NAME", Short: "Remove a guest; programs that still run on it lose their device",
		})
	})
	register("guest", newGuestListCommand)
}

func newGuestAddCommand() *cobra.Command {
	var req ops.NewGuest
	request := func(args []string) ops.NewGuest {
		req.Name, req.At = args[0], args[1]
		return req
	}
	cmd := newGuestChange(ops.AddGuest, request, &cobra.Command{
		Use: "add NAME HOST[:PORT]", Short: "Add a guest with a virtual function of a host's adapter",
		Example: "  softib guest add vm1 node1 --qps 64\n  softib exec vm1 -- ibv_devinfo",
	})
	requestFlag(cmd, &req, &req.GUID, "guid", "the guest's port `GUID` (by default one that follows from its name)")
	requestFlag(cmd, &req, &req.QPs, "qps", "allow at most `N` queue pairs")
	requestFlag(cmd, &req, &req.CQs, "cqs", "allow at most `N` completion queues")
	requestFlag(cmd, &req, &req.Regions, "regions", "allow at most `N` memory regions")
	return cmd
}

func newGuestChange[Op any](route api.Route[Op, []ops.GuestInfo], request func([]string) Op, cmd *cobra.Command) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		guests, err := call(cmd, route, request(args))
		if err != nil {
			return err
		}
		return printGuests(out, guests, args[0]+" is removed.")
	}
	return cmd
}

func newGuestListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the guests, with their addresses, keys and quotas"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		guests, err := call(cmd, ops.ListGuests, api.None{})
		if err != nil {
			return err
		}
		return printGuests(out, guests, "There are no guests.")
	}
	return cmd
}

func printGuests(out *printer, guests []ops.GuestInfo, ifNone string) error {
	return out.print(guests, func(p *page) {
		if len(guests) == 0 {
			p.linef("%s", ifNone)
			return
		}
		usage := func(u ops.Usage) string { return fmt.Sprintf("%d/%d", u.Used, u.Quota) }
		p.row("GUEST", "AT", "STATE", "LID", "GID", "P_KEYS", "QPS", "CQS", "REGIONS")
		for _, g := range guests {
			var keys []string
			for _, key := range g.PKeys {
				keys = append(keys, fmt.Sprintf("%#04x", key))
			}
			p.row(g.Name, g.At, g.State, g.LID, g.GID, strings.Join(keys, ","), usage(g.QPs), usage(g.CQs), usage(g.Regions))
		}
	})
}
