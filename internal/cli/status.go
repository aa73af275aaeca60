package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/daemon"
	"github.com/softib/softib/internal/plural"
)

func init() { registerTop(topicInspect, newStatusCommand) }

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the state of the running fabric"}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		status, err := call(cmd, daemon.GetStatus, api.None{})
		if err != nil {
			return err
		}
		return out.print(status, func(p *page) {
			printStatus(p, status)
		})
	}
	return cmd
}

func printStatus(p *page, s daemon.Status) {
	nodes := []string{plural.Count(s.Hosts, "host"), plural.Count(s.Adapters, "adapter"), plural.Count(s.Switches, "switch")}
	if s.Routers > 0 {
		nodes = append(nodes, plural.Count(s.Routers, "router"))
	}
	links := fmt.Sprintf("%d, all active", s.Links)
	if s.LinksDown > 0 {
		links = fmt.Sprintf("%d, of which %d not active; see \"softib link list --faulty\"", s.Links, s.LinksDown)
	}
	p.row("Fabric", cmp.Or(s.File, "the default"))
	p.row("Nodes", strings.Join(nodes, ", "))
	p.row("Links", links)
	p.row("Process", fmt.Sprintf("%d, in %s", s.PID, s.Dir))
	p.row("Up for", time.Since(s.Started).Round(time.Second))
	if len(s.Parts) > 0 {
		p.linef("")
		p.row("PART", "ADDRESS", "HOSTS", "SWITCHES", "STATE")
	}
	for _, part := range s.Parts {
		p.row(part.Part, part.Address, part.Hosts, part.Switches, part.State)
	}
	if len(s.Programs) > 0 {
		p.linef("")
		p.row("HOST", "PID", "PROGRAM")
	}
	for _, program := range s.Programs {
		p.row(program.Host, program.PID, strings.Join(program.Command, " "))
	}
}

func partsAway(s daemon.Status) string {
	var away []string
	for _, part := range s.Parts {
		if part.State == "away" {
			away = append(away, fmt.Sprint(part.Part))
		}
	}
	return strings.Join(away, ", ")
}
