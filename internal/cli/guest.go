package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/topology"
)

func init() {
	registerGroup("", "guest", "Add, move and remove hosts that own a virtual function")
	register("guest", newGuestAddCommand)
	register("guest", func() *cobra.Command {
		return newGuestChange(daemon.MoveGuest, new(daemon.GuestRequest), &cobra.Command{
			Use: "move NAME HOST[:PORT]", Short: "Move a guest to another host",
			Long: `Move a guest to another host. It keeps its name, address and GID, and takes the new
host's LID. Its programs get a fatal device event, and must make their QPs again.`,
		})
	})
	register("guest", func() *cobra.Command {
		return newGuestChange(daemon.RemoveGuest, new(daemon.GuestRequest), &cobra.Command{
			Use: "remove NAME", Short: "Remove a guest; programs that still run on it lose their device",
		})
	})
	register("guest", newGuestListCommand)
}

func newGuestAddCommand() *cobra.Command {
	var req daemon.GuestRequest
	cmd := newGuestChange(daemon.AddGuest, &req, &cobra.Command{
		Use: "add NAME HOST[:PORT]", Short: "Add a guest with a virtual function of a host's adapter",
		Example: "  softib guest add vm1 node1 --qps 64\n  softib exec vm1 -- ibv_devinfo",
	})
	flags := cmd.Flags()
	flags.Func("guid", "the guest's port `GUID` (by default one that follows from its name)", func(text string) (err error) {
		req.GUID, err = topology.ParseGUID(text)
		return err
	})
	flags.Uint32Var(&req.QPs, "qps", 0, "allow at most `N` queue pairs")
	flags.Uint32Var(&req.CQs, "cqs", 0, "allow at most `N` completion queues")
	flags.Uint32Var(&req.Regions, "regions", 0, "allow at most `N` memory regions")
	return cmd
}

func newGuestChange(route api.Route[daemon.GuestRequest, []daemon.GuestInfo], req *daemon.GuestRequest, cmd *cobra.Command) *cobra.Command {
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.Name = args[0]; len(args) > 1 {
			req.At = args[1]
		}
		guests, err := call(cmd, route, *req)
		if err != nil {
			return err
		}
		return printGuests(out, guests, req.Name+" is removed.")
	}
	return cmd
}

func newGuestListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the guests, with their addresses, keys and quotas"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		guests, err := call(cmd, daemon.ListGuests, api.None{})
		if err != nil {
			return err
		}
		return printGuests(out, guests, "There are no guests.")
	}
	return cmd
}

func printGuests(out *printer, guests []daemon.GuestInfo, ifNone string) error {
	return out.print(guests, func(p *page) {
		if len(guests) == 0 {
			p.linef("%s", ifNone)
			return
		}
		usage := func(u daemon.Usage) string { return fmt.Sprintf("%d/%d", u.Used, u.Quota) }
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
