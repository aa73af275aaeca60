package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/monitor"
	"github.com/softib/softib/internal/survey"
)

func init() { registerTop(topicOffline, newRatesCommand) }

// A portRates is what happened at a port between two snapshots.
type portRates struct {
	Node     string  `json:"node"`
	Port     int     `json:"port"`
	Peer     string  `json:"peer"`
	Seconds  float64 `json:"seconds"`
	XmitGbps float32 `json:"xmit_gbps"`
	RcvGbps  float32 `json:"rcv_gbps"`
	// Utilisation and Waiting are shares, of the link's rate and of the time.
	Utilisation     float64 `json:"utilisation"`
	Waiting         float32 `json:"waiting"`
	ErrorsPerSecond float64 `json:"errors_per_second"`
}

func newRatesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rates EARLIER LATER", Short: "Show the traffic and errors between two snapshots of a cluster",
		Long: `List the ports whose errors rose between two snapshots, or two runs of ibdiagnet2, and then the
busiest. --json has every port.`,
		Example: "  softib rates before.json after.json",
	}
	out := newPrinter(cmd)
	most := cmd.Flags().UintP("lines", "n", 20, "the most ports to list")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		c, err := loadCluster(cmd, files)
		if err != nil {
			return err
		}
		rates := ratesOf(c)
		if len(rates) == 0 {
			return fmt.Errorf("%s and %s do not have counters from two times: give two snapshots, or two .db_csv files", files[0], files[1])
		}
		return out.print(rates, func(p *page) {
			p.row("PORT", "PEER", "SENT Gb/s", "RECEIVED Gb/s", "LOAD", "WAITING", "ERRORS/s")
			for _, r := range rates[:min(uint(len(rates)), *most)] {
				p.row(placeName(r.Node, r.Port), r.Peer, fmt.Sprintf("%.3f", r.XmitGbps), fmt.Sprintf("%.3f", r.RcvGbps),
					fmt.Sprintf("%.0f%%", 100*r.Utilisation), fmt.Sprintf("%.0f%%", 100*r.Waiting), fmt.Sprintf("%.3g", r.ErrorsPerSecond))
			}
			p.linef("%d ports, over %.1f s.", len(rates), rates[0].Seconds)
		})
	}
	return cmd
}

func ratesOf(c *survey.Cluster) (rates []portRates) {
	for _, l := range c.Fabric.Links {
		for _, e := range [...]plan.Endpoint{l.A, l.B} {
			if p := c.Port(e); p.Counters != nil && p.Rise != nil {
				seconds := p.Interval.Seconds()
				s := monitor.SampleOf(p.Rise, seconds, l.Rate)
				rates = append(rates, portRates{
					c.Fabric.Nodes[e.Node].Name, e.Port, c.Fabric.PortName(l.Other(e)), seconds,
					s.XmitGbps, s.RcvGbps, float64(s.XmitGbps) / l.Rate.Gbps(), s.Waiting, float64(s.Errors) / seconds,
				})
			}
		}
	}
	slices.SortStableFunc(rates, func(a, b portRates) int {
		return cmp.Or(cmp.Compare(b.ErrorsPerSecond, a.ErrorsPerSecond), cmp.Compare(b.Utilisation, a.Utilisation))
	})
	return rates
}
