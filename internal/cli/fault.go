package cli

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicBreak, group("fault", "Harm packets, queue pairs and devices on demand"))
	for action, short := range map[string]string{
		"drop":      "Lose packets on a cable",
		"corrupt":   "Flip a bit in packets",
		"duplicate": "Send packets twice",
		"delay":     "Hold packets back, while later ones pass them",
	} {
		register("fault", func() *cobra.Command { return newPacketFault(action, short) })
	}
	register("fault", newFaultListCommand)
	register("fault", newFaultClearCommand)
}

func newPacketFault(action, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use: action + " NODE[:PORT]...", Short: short,
		Long: short + `, until "softib fault clear". The same seed and traffic give the same hits.

` + portHelp + "\n\n" + filterHelp,
		Example: "  softib fault " + action + " node3 --filter op=write --rate 0.01\n" +
			"  softib fault " + action + " leaf2 --direction in --filter attr=PortInfo --limit 3",
	}
	req, inside := ops.Fault{Action: action, Direction: "both"}, false
	out, flags := newPrinter(cmd), cmd.Flags()
	addChoice(cmd, &req.Direction, "direction", "harm what passes the ports in this `DIRECTION`: %s", "in", "out", "both")
	flags.StringVar(&req.Filter, "filter", "", "harm only the packets that this `FILTER` chooses")
	requestFlag(cmd, &req, &req.Rate, "rate", "the `SHARE` of those packets to harm (default: all)")
	requestFlag(cmd, &req, &req.Skip, "skip", "spare the first `N` of them")
	requestFlag(cmd, &req, &req.Limit, "limit", "stop after harming `N`")
	flags.Uint64Var(&req.Seed, "seed", 1, "the number that decides which are hit")
	switch action {
	case "delay":
		flags.DurationVar(&req.Delay, "by", time.Millisecond, "how long to hold each packet")
	case "corrupt":
		flags.BoolVar(&inside, "inside", false, "flip the bit before the link's CRC is made, so that only the ICRC catches it")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.At = args; inside {
			req.Action = "corrupt-inside"
		}
		fault, err := call(cmd, ops.AddFault, req)
		if err != nil {
			return err
		}
		return out.print(fault, func(p *page) { p.linef("Fault %d is in place.", fault.ID) })
	}
	return cmd
}

func newFaultListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the packet faults, and how many packets each has hit"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		faults, err := call(cmd, ops.ListFaults, api.None{})
		if err != nil {
			return err
		}
		return printFaults(out, faults)
	}
	return cmd
}

func newFaultClearCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "clear [ID...]", Short: "Remove some packet faults, or all"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var req ops.FaultIDs
		for _, arg := range args {
			id, err := strconv.Atoi(arg)
			if err != nil {
				return usagef("%q is not a fault's number; \"softib fault list\" shows them", arg)
			}
			req.IDs = append(req.IDs, id)
		}
		faults, err := call(cmd, ops.ClearFaults, req)
		if err != nil {
			return err
		}
		return printFaults(out, faults)
	}
	return cmd
}

func printFaults(out *printer, faults []ops.FaultInfo) error {
	return out.print(faults, func(p *page) {
		p.row("ID", "ACTION", "AT", "DIRECTION", "FILTER", "RATE", "HITS")
		for _, f := range faults {
			p.row(f.ID, f.Action, strings.Join(f.At, " "), f.Direction, cmp.Or(f.Filter, "-"), *f.Rate, f.Hits)
		}
	})
}
