package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ops"
)

func init() {
	registerTop(topicInspect, func() *cobra.Command {
		return onQPs(ops.ListQPs, &cobra.Command{Use: "qps HOST", Short: "List a host's queue pairs"})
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
		return out.print(qps, func(p *page) {
			p.row("ADAPTER", "QP", "TYPE", "STATE")
			for _, qp := range qps {
				p.row(qp.Adapter, fmt.Sprintf("%#x", uint32(qp.Number)), qp.Type, qp.State)
			}
		})
	}
	return cmd
}
