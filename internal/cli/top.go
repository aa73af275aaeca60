package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/plural"
)

func init() { registerTop(topicInspect, newTopCommand) }

var topOrders = map[string]func(monitoring.PortLoad) float64{
	"load":    func(p monitoring.PortLoad) float64 { return float64(p.XmitGbps) },
	"waiting": func(p monitoring.PortLoad) float64 { return float64(p.Waiting) },
	"errors":  func(p monitoring.PortLoad) float64 { return float64(p.TotalErrors + p.Discards) },
}

// A topView is one screen of "softib top".
type topView struct {
	Ports  []monitoring.PortLoad     `json:"ports"`
	Events []monitoring.MonitorEvent `json:"events"`

	all, silent int
}

const (
	topEvents = 4
	// topFrame is the lines of a screen that are not ports.
	topFrame    = topEvents + 5
	clearScreen = "\x1b[H\x1b[2J"
)

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "top", Short: "Watch the busiest ports, and the latest events",
		Long: `Show the busiest ports, as the performance manager polls them by MAD. In a terminal it
redraws each second until interrupted. Otherwise, or with --json, it prints once.`,
	}
	out := newPrinter(cmd)
	by := "load"
	addChoice(cmd, &by, "by", "sort by this `KEY`: %s", "load", "waiting", "errors")
	rows := cmd.Flags().IntP("ports", "n", 20, "show `N` ports; in a terminal, by default as many as fit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *rows < 1 {
			return usagef("--ports takes a number from 1")
		}
		for {
			_, height, err := term.GetSize(int(os.Stdout.Fd()))
			live := err == nil && !out.json
			if live && height > topFrame && !cmd.Flags().Changed("ports") {
				*rows = height - topFrame
			}
			view, err := fetchTop(cmd, topOrders[by], *rows)
			if err != nil {
				return err
			}
			if live {
				fmt.Fprint(cmd.OutOrStdout(), clearScreen)
			}
			if err := out.print(view, view.show); err != nil || !live {
				return err
			}
			select {
			case <-cmd.Context().Done():
				return nil
			case <-time.After(time.Second):
			}
		}
	}
	return cmd
}

func fetchTop(cmd *cobra.Command, key func(monitoring.PortLoad) float64, rows int) (v topView, err error) {
	if v.Ports, err = call(cmd, monitoring.MonitorPorts, api.None{}); err != nil {
		return v, err
	}
	v.all = len(v.Ports)
	for _, p := range v.Ports {
		if !p.Answers {
			v.silent++
		}
	}
	slices.SortStableFunc(v.Ports, func(a, b monitoring.PortLoad) int { return cmp.Compare(key(b), key(a)) })
	v.Events, err = call(cmd, monitoring.MonitorEvents, api.None{})
	v.Ports, v.Events = v.Ports[:min(rows, v.all)], v.Events[max(len(v.Events)-topEvents, 0):]
	return v, err
}

func (v topView) show(p *page) {
	p.linef("%s, of which %d do not answer", plural.Count(v.all, "port"), v.silent)
	p.linef("")
	p.row("PORT", "TO", "SENT Gb/s", "RECEIVED Gb/s", "LOAD", "WAITING", "ERRORS", "DISCARDS")
	for _, port := range v.Ports {
		p.row(placeName(port.Node, port.Port), port.Peer, fmt.Sprintf("%.2f", port.XmitGbps), fmt.Sprintf("%.2f", port.RcvGbps),
			fmt.Sprintf("%.0f%%", 100*port.Utilisation), fmt.Sprintf("%.0f%%", 100*port.Waiting), port.TotalErrors, port.Discards)
	}
	p.linef("")
	for _, e := range v.Events {
		p.linef("%s  %s: %s", e.Time.Local().Format(time.TimeOnly), placeName(e.Node, e.Port), e.Text)
	}
}
