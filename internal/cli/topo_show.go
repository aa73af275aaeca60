package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/softib/softib/topology"
)

func init() { register("topo", newTopoShowCommand) }

// A fabricSummary is the result of "topo show".
type fabricSummary struct {
	Switches int `json:"switches"`
	Adapters int `json:"adapters"`
	Routers  int `json:"routers"`
	Links    int `json:"links"`
	Hosts    int `json:"hosts"`
	Guests   int `json:"guests"`
	Subnets  int `json:"subnets"`
	// Tiers has the number of switches at each distance from the hosts, leaves first.
	Tiers      []int              `json:"tiers"`
	Rates      map[string]int     `json:"rates"`
	Partitions []partitionSummary `json:"partitions"`
	Warnings   []topology.Warning `json:"warnings"`
	Nodes      []nodeSummary      `json:"nodes,omitempty"`
}

type partitionSummary struct {
	Name  string  `json:"name"`
	PKey  string  `json:"pkey"`
	IPoIB bool    `json:"ipoib"`
	SL    uint8   `json:"sl"`
	MTU   int     `json:"mtu,omitempty"`
	Gbps  float64 `json:"gbps,omitempty"`
}

type nodeSummary struct {
	Name        string        `json:"name"`
	Kind        string        `json:"kind"`
	GUID        topology.GUID `json:"guid"`
	Ports       int           `json:"ports"`
	Cables      int           `json:"cables"`
	Description string        `json:"description"`
}

func newTopoShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Check a fabric file and count what it holds",
		Long:  `Check a fabric file and count what it holds. FILE may be "-"; without it, the default fabric is shown.`,
	}
	withNodes := cmd.Flags().Bool("nodes", false, "also list each node with its name, GUID and description")
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f, err := loadFabric(cmd, optionalArg(args))
		if err != nil {
			return err
		}
		s := summarizeFabric(f)
		if *withNodes {
			s.Nodes = summarizeNodes(f)
		}
		return out.print(s, s.text)
	}
	return cmd
}

func summarizeFabric(f *topology.Fabric) *fabricSummary {
	s := &fabricSummary{
		Switches: f.Count(topology.Switch), Adapters: f.Count(topology.Adapter), Routers: f.Count(topology.Router),
		Links: len(f.Links), Hosts: len(f.Hosts()), Guests: len(f.Guests), Subnets: len(f.Subnets()),
		Tiers: []int{}, Rates: make(map[string]int), Warnings: append([]topology.Warning{}, f.Warnings...),
	}
	for _, tier := range f.Tiers() {
		for len(s.Tiers) < tier {
			s.Tiers = append(s.Tiers, 0)
		}
		if tier > 0 {
			s.Tiers[tier-1]++
		}
	}
	for _, l := range f.Links {
		s.Rates[l.Rate.String()]++
	}
	for _, p := range f.Policy().Partitions {
		s.Partitions = append(s.Partitions, partitionSummary{p.Name, p.PKey.String(), p.IPoIB, p.SL, p.MTU, p.Rate.Gbps()})
	}
	return s
}

func summarizeNodes(f *topology.Fabric) []nodeSummary {
	nodes := make([]nodeSummary, len(f.Nodes))
	for i, n := range f.Nodes {
		nodes[i] = nodeSummary{Name: n.Name, Kind: n.Kind.String(), GUID: n.GUID, Ports: n.Ports, Description: n.Description}
	}
	for _, l := range f.Links {
		nodes[l.A.Node].Cables++
		nodes[l.B.Node].Cables++
	}
	return nodes
}

func (s *fabricSummary) text(p *page) {
	var tiers, rates []string
	for i, n := range s.Tiers {
		tiers = append(tiers, fmt.Sprintf("%d in tier %d", n, i+1))
	}
	for _, rate := range slices.SortedFunc(maps.Keys(s.Rates), func(a, b string) int { return cmp.Or(s.Rates[b]-s.Rates[a], strings.Compare(a, b)) }) {
		rates = append(rates, fmt.Sprintf("%d at %s", s.Rates[rate], rate))
	}
	p.row("Hosts", s.Hosts)
	if s.Guests > 0 {
		p.row("Guests", s.Guests)
	}
	p.row("Adapters", s.Adapters)
	p.row("Switches", withDetails(s.Switches, tiers))
	p.row("Routers", s.Routers)
	p.row("Links", withDetails(s.Links, rates))
	if s.Subnets > 1 && s.Routers == 0 {
		p.row("Subnets", withDetails(s.Subnets, []string{"separate: no switch joins them, and each has its own manager"}))
	} else {
		p.row("Subnets", s.Subnets)
	}
	for _, q := range s.Partitions {
		p.row("Partition", q.text())
	}
	if len(s.Nodes) > 0 {
		p.linef("")
		p.row("NAME", "KIND", "GUID", "CABLES", "DESCRIPTION")
	}
	for _, n := range s.Nodes {
		p.row(n.Name, n.Kind, n.GUID, fmt.Sprintf("%d/%d", n.Cables, n.Ports), n.Description)
	}
}

func (q partitionSummary) text() string {
	var details []string
	if q.IPoIB {
		details = append(details, "IPoIB")
	}
	if q.SL != 0 {
		details = append(details, fmt.Sprintf("SL %d", q.SL))
	}
	if q.MTU != 0 {
		details = append(details, fmt.Sprintf("MTU %d", q.MTU))
	}
	if q.Gbps != 0 {
		details = append(details, fmt.Sprintf("%v Gb/s", q.Gbps))
	}
	return withDetails(q.PKey+" "+q.Name, details)
}
