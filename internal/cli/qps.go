package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicInspect, func() *cobra.Command {
		return onQPs(ops.ListQPs, &cobra.Command{Use: "qps HOST", Short: "List a host's queue pairs, with their peers and what is outstanding"})
	})
	register("fault", func() *cobra.Command {
		return onQPs(ops.FailQPs, &cobra.Command{
			Use: "qp HOST [QPN...]", Short: "Put queue pairs in error",
			Long: `Put queue pairs of a host or an adapter in error, or all of them if none is named. Their
requests are flushed, and their owners get IBV_EVENT_QP_FATAL.`,
			Example: "  softib fault qp node2 0x12",
		})
	})
	register("fault", func() *cobra.Command {
		return onQPs(ops.CrashDevice, &cobra.Command{
			Use: "fatal HOST", Short: "Give a host's adapters a fatal error",
			Long: `Give an adapter, or all of a host's, a fatal error. Each program that has it open gets
IBV_EVENT_DEVICE_FATAL, and each queue pair goes into error.`,
		})
	})
}

// onQPs completes a command whose arguments are a host and the numbers of queue pairs.
func onQPs(route api.Route[ops.QPSelection, []ops.QPInfo], cmd *cobra.Command) *cobra.Command {
	const qpnBits = 24
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req := ops.QPSelection{Node: args[0]}
		for _, arg := range args[1:] {
			number, err := parseNumber(arg, qpnBits)
			if err != nil {
				return usagef("%q is not a QP number, such as 18 or 0x12", arg)
			}
			req.Numbers = append(req.Numbers, wire.QPN(number))
		}
		qps, err := call(cmd, route, req)
		if err != nil {
			return err
		}
		return out.print(qps, func(p *page) { printQPs(p, qps) })
	}
	return cmd
}

func printQPs(p *page, qps []ops.QPInfo) {
	p.row("ADAPTER", "QP", "TYPE", "STATE", "PID", "PEER", "SEND PSN", "RECV PSN", "RECEIVES", "SENDS")
	for _, qp := range qps {
		pid, peer := "-", "-"
		if qp.PID != 0 {
			pid = strconv.Itoa(qp.PID)
		}
		if qp.PeerLID != 0 {
			peer = fmt.Sprintf("%s QP %#x", cmp.Or(qp.Peer, fmt.Sprint("LID ", qp.PeerLID)), uint32(qp.PeerQP))
		}
		p.row(qp.Adapter, fmt.Sprintf("%#x", uint32(qp.Number)), qp.Type, qp.State, pid, peer,
			uint32(qp.SendPSN), uint32(qp.RecvPSN), qp.Receives, withDetails(qp.Sends, sendDetails(qp)))
	}
}

func sendDetails(qp ops.QPInfo) (details []string) {
	if qp.Oldest != "" {
		details = append(details, fmt.Sprintf("%s at PSN %d", qp.Oldest, uint32(qp.UnackedPSN)))
	}
	if qp.RNRRetries > 0 {
		details = append(details, "the peer has no receive")
	}
	if qp.Retries > 0 {
		details = append(details, fmt.Sprint("retry ", qp.Retries))
	}
	return details
}
