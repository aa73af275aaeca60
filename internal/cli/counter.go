package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/daemon/counters"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/plural"
)

func init() {
	registerTop(topicBreak, group("counter", "Read, set and reset port counters"))
	register("counter", newCounterShowCommand)
	register("counter", newCounterSetCommand)
	register("counter", newCounterResetCommand)
}

func newCounterShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NODE[:PORT]...",
		Short: "Show the counters of ports",
		Long:  "Show lists the counters that are not 0, or all as JSON. It sends no MAD, so it works on a port that is cut off.\n\n" + portHelp,
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ports, err := call(cmd, counters.GetCounters, lookup.Selection{At: args})
		if err != nil {
			return err
		}
		return printCounters(out, ports)
	}
	return cmd
}

func newCounterSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set NODE[:PORT] COUNTER=VALUE...",
		Short:   "Set counters of ports, to test what watches them",
		Long:    "Set gives counters new values, which perfquery and sysfs then report. The counters are:\n\n  " + strings.Join(counters.Names(), "\n  "),
		Example: "  softib counter set leaf1:3 SymbolErrorCounter=500 PortXmitDiscards=12",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req := counters.CounterValues{Selection: lookup.Selection{At: args[:1]}, Values: map[string]uint64{}}
		for _, setting := range args[1:] {
			name, text, _ := strings.Cut(setting, "=")
			value, err := parseNumber(text, 64)
			if err != nil {
				return usagef("%q is not COUNTER=VALUE, with a whole number of at most 64 bits", setting)
			}
			req.Values[name] = value
		}
		ports, err := call(cmd, counters.SetCounters, req)
		if err != nil {
			return err
		}
		return printCounters(out, ports)
	}
	return cmd
}

func newCounterResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset [NODE[:PORT]...]",
		Short: "Zero the error counters of some ports, or of all",
		Long: "Reset zeroes the counters of errors, lost links and dropped packets, which clears the findings of\n" +
			"\"softib doctor\" that rest on them. The traffic counters stay as they are.\n\n" + portHelp,
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ports, err := call(cmd, monitoring.ResetCounters, lookup.Selection{At: args})
		if err != nil {
			return err
		}
		return out.print(ports, func(p *page) {
			p.linef("Reset the error counters of %s that had any.", plural.Count(len(ports), "port"))
		})
	}
	return cmd
}

func printCounters(out *printer, ports []counters.PortCounters) error {
	return out.print(ports, func(p *page) {
		p.row("PORT", "COUNTER", "VALUE")
		for _, port := range ports {
			for _, name := range counters.Names() {
				if value := port.Counters[name]; value != 0 {
					p.row(port.Port, name, value)
				}
			}
		}
	})
}
