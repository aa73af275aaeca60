package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops"
)

const portHelp = `NODE is a host, a switch or a GUID. Without a port, it stands for all its cables.`

func init() {
	registerTop(topicBreak, group("link", "List, pull, plug in, move and degrade cables"))
	register("link", newLinkListCommand)
	register("link", newLinkDegradeCommand)
	register("link", newLinkConnectCommand)
	register("link", func() *cobra.Command { return newLinkChange("down", "Pull cables", ops.CutLinks) })
	register("link", func() *cobra.Command { return newLinkChange("up", "Plug pulled cables in again", ops.PlugLinks) })
	register("link", func() *cobra.Command { return newLinkChange("repair", "Undo \"link degrade\"", ops.RepairLinks) })
}

func newLinkChange[Op ~struct{ ops.Cables }](name, short string, route api.Route[Op, []lookup.LinkInfo]) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " NODE[:PORT]...", Short: short,
		Long:    short + ". The command returns when the subnet manager has dealt with the change.\n\n" + portHelp,
		Example: "  softib link " + name + " leaf1:3",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return changeLinks(cmd, out, route, Op{ops.Cables{At: args}})
	}
	return cmd
}

func changeLinks[Req any](cmd *cobra.Command, out *printer, route api.Route[Req, []lookup.LinkInfo], req Req) error {
	shown := startProgress(cmd, "Waiting for the subnet manager")
	links, err := call(cmd, route, req)
	shown.stop()
	if err != nil {
		return err
	}
	return printLinks(out, links)
}

func printLinks(out *printer, links []lookup.LinkInfo) error {
	return out.print(links, func(p *page) {
		p.row("PORT", "PEER", "RATE", "STATE")
		for _, l := range links {
			state := l.State
			if l.Cause != "" {
				state += ", " + l.Cause
			}
			if l.BitErrorRate != 0 {
				state += fmt.Sprintf(", bit-error rate %g", l.BitErrorRate)
			} else if l.Degraded {
				state += ", degraded"
			}
			p.row(l.A, l.B, rateOf(l), state)
		}
	})
}

// rateOf returns a link's rate for a table, or a dash if the link is down.
func rateOf(l lookup.LinkInfo) string {
	if !l.Rate.Valid() {
		return "-"
	}
	return l.Rate.String()
}

func newLinkListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [NODE[:PORT]...]", Short: "List cables and the state of their links"}
	out := newPrinter(cmd)
	faulty := cmd.Flags().Bool("faulty", false, "list only links that are degraded or not active")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		links, err := call(cmd, ops.ListLinks, lookup.Selection{At: args})
		if err != nil {
			return err
		}
		if *faulty {
			links = slices.DeleteFunc(links, func(l lookup.LinkInfo) bool { return l.State == "Active" && !l.Degraded })
		}
		return printLinks(out, links)
	}
	return cmd
}

func newLinkDegradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "degrade NODE[:PORT]...",
		Short: "Make cables narrow, slow or noisy",
		Long: `Degrade makes a link train again at no more than a width and a speed, or flips bits on
it. The ports still claim their full rate, as with a bad cable. "softib link repair" undoes it.

` + portHelp,
		Example: `  softib link degrade leaf1:3 --width 1x --speed SDR
  softib link degrade node2 --ber 1e-7`,
	}
	out := newPrinter(cmd)
	var req ops.Degradation
	width := cmd.Flags().String("width", "", "the greatest `WIDTH` that works, such as 1x")
	cmd.Flags().StringVar(&req.Speed, "speed", "", "the highest `SPEED` that works, such as SDR")
	requestFlag(cmd, &req, &req.BitErrorRate, "ber", "the `CHANCE` that each bit is flipped")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.At = args
		if *width+req.Speed == "" && req.BitErrorRate == nil {
			return usagef("give --width, --speed or --ber")
		}
		if *width != "" {
			if req.Width, _ = strconv.Atoi(strings.TrimSuffix(strings.ToLower(*width), "x")); req.Width == 0 {
				return usagef("%q is not a width: want 1x, 2x, 4x, 8x or 12x", *width)
			}
		}
		return changeLinks(cmd, out, ops.DegradeLink, req)
	}
	return cmd
}

func newLinkConnectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "connect NODE:PORT NODE:PORT",
		Short: "Join two ports with a new cable",
		Long:  "Connect joins two ports that are free, or whose cables have been pulled. Those cables are then gone.",
		Example: `  softib link down node1 node3
  softib link connect node1 leaf2:1`,
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return changeLinks(cmd, out, ops.ConnectLink, ops.Connection{A: args[0], B: args[1]})
	}
	return cmd
}
