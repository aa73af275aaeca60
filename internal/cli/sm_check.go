package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/manager/routing"
)

func init() { register("sm", newSMCheckCommand) }

type checkFlags struct {
	file, routes, engine, save string
	lanes, links               int
}

// A checkResult is what "sm check" prints.
type checkResult struct {
	OK      bool              `json:"ok"`
	Subnets []*routing.Report `json:"subnets"`
}

func newSMCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f FILE [--routes DUMP | --engine NAME]]",
		Short: "Check routes for reachability, credit loops and load",
		Long: `Follows every route, and exits with status 1 if one does not arrive or can deadlock.

Without a file it checks the tables that are in the switches of the running fabric,
whoever wrote them. With -f it needs no running fabric: it checks a real cluster's
routes from --routes, or else those that an engine computes, loops and all.`,
		Example: `  softib sm check
  softib sm check -f cluster.topo --routes dump_fts.txt
  softib sm check -f cluster.topo --engine updown --save opensm-lfts.dump`,
	}
	var f checkFlags
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "check the fabric in `FILE`, and not the running one")
	flags.StringVar(&f.routes, "routes", "", "take the tables from `DUMP`: dump_fts's output, opensm-lfts.dump or opensm.fdbs")
	flags.StringVar(&f.engine, "engine", "", "compute the tables with `NAME`: auto, minhop, updown, fattree, lanes or dor")
	flags.IntVar(&f.lanes, "lanes", 8, "the engine may use `N` virtual lanes")
	flags.IntVar(&f.links, "links", 5, "list the `N` busiest links; --json has all")
	flags.StringVar(&f.save, "save", "", "write the tables to `FILE`, in the format of opensm-lfts.dump")
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkOutputs([]string{f.file, f.routes}, f.save); err != nil {
			return err
		}
		reports, dump, err := f.check(cmd)
		if err == nil && f.save != "" {
			err = writeOutput(cmd, f.save, dump)
		}
		if f.save == "-" {
			cmd.SetOut(cmd.ErrOrStderr())
		}
		if err != nil {
			return err
		}
		result := checkResult{!slices.ContainsFunc(reports, func(r *routing.Report) bool { return !r.OK() }), reports}
		if err := out.print(result, func(p *page) { printCheck(p, reports, f.links) }); err != nil || result.OK {
			return err
		}
		return exitStatus(statusFailure)
	}
	return cmd
}

func (f *checkFlags) check(cmd *cobra.Command) (reports []*routing.Report, dump []byte, err error) {
	const maxLanes = 15
	switch {
	case f.file == "" && f.routes+f.engine != "":
		return nil, nil, usagef("--routes and --engine need the fabric that they are for: add -f FILE")
	case f.routes != "" && f.engine != "":
		return nil, nil, usagef("give --routes or --engine, not both")
	case f.lanes < 1 || f.lanes > maxLanes:
		return nil, nil, usagef("--lanes must be 1 to %d, not %d", maxLanes, f.lanes)
	case f.file == "":
		checked, err := call(cmd, routecheck.CheckRoutes, routecheck.RouteCheckRequest{Dump: f.save != ""})
		return checked.Subnets, checked.Dump, err
	}
	tablesOf, err := f.source()
	if err != nil {
		return nil, nil, err
	}
	fabric, err := loadFabric(cmd, f.file)
	if err != nil {
		return nil, nil, err
	}
	reports = []*routing.Report{}
	var skipped []error
	for _, subnet := range fabric.Subnets() {
		t, err := tablesOf(routing.FromTopology(fabric, subnet))
		if err != nil {
			skipped = append(skipped, err)
			continue
		}
		if reports = append(reports, routing.Check(t)); f.save != "" {
			dump = t.AppendDump(dump)
		}
	}
	if len(skipped) > 0 && !slices.ContainsFunc(reports, func(r *routing.Report) bool { return r.Switches > 0 }) {
		return nil, nil, skipped[0]
	}
	if len(skipped) > 0 {
		warnf(cmd, "%s has no routes for %s, which went unchecked", f.routes, count(len(skipped), "other subnet"))
	}
	return reports, dump, nil
}

// source returns the function that gives a subnet its tables.
func (f *checkFlags) source() (func(*routing.Graph) (*routing.Tables, error), error) {
	if f.routes != "" {
		data, err := textfile.Read(f.routes)
		if err != nil {
			return nil, err
		}
		dump, err := routing.ParseDump(f.routes, data)
		if err != nil {
			return nil, err
		}
		return dump.Tables, nil
	}
	engine, err := routing.ParseEngine(f.engine)
	if err != nil {
		return nil, usageError{err}
	}
	if engine == routing.File {
		return nil, usagef("to check the routes in a file, give it with --routes")
	}
	return func(g *routing.Graph) (*routing.Tables, error) {
		return routing.Route(g, routing.Options{Engine: engine, Lanes: f.lanes, AllowLoops: true}), nil
	}, nil
}

func printCheck(p *page, reports []*routing.Report, links int) {
	for i, r := range reports {
		if i > 0 {
			p.linef("")
		}
		p.row("Subnet", fmt.Sprintf("%s, %s", count(r.Switches, "switch"), count(r.Ends, "end port")))
		if r.Why != "" {
			p.row("Routes", r.Why)
		}
		p.row("Reachability", reachability(r))
		for _, fault := range r.Faults {
			p.row("", fault)
		}
		if r.CreditLoop == "" {
			p.row("Credit loops", "no credit loop, on "+count(r.Lanes, "lane"))
		} else {
			p.row("Credit loops", "FAULT: credit loop "+r.CreditLoop)
		}
		for _, warning := range r.Warnings {
			p.row("Warning", warning)
		}
		if len(r.Hops) > 0 {
			p.row("Longest path", count(len(r.Hops)-1, "switch"))
		}
		printLoads(p, r.Links, links)
	}
}

func reachability(r *routing.Report) string {
	switch {
	case r.Unreachable > 0:
		return fmt.Sprintf("FAULT: %d of %d paths are unreachable", r.Unreachable, r.Paths)
	case r.UnreachableSwitches > 0:
		return fmt.Sprintf("FAULT: %d paths between a host and a switch's own LID are unreachable", r.UnreachableSwitches)
	}
	return fmt.Sprintf("all %d paths arrive", r.Paths)
}

func printLoads(p *page, loads []routing.LinkLoad, shown int) {
	if len(loads) == 0 {
		return
	}
	p.row("Routes per link", fmt.Sprintf("most %d, median %d, least %d", loads[0].Routes, loads[len(loads)/2].Routes, loads[len(loads)-1].Routes))
	if shown <= 0 {
		return
	}
	p.linef("")
	p.row("FROM", "TO", "Gb/s", "ROUTES")
	for _, l := range loads[:min(shown, len(loads))] {
		p.row(l.From, l.To, fmt.Sprintf("%.4g", l.Gbps), l.Routes)
	}
}
