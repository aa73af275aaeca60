package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/daemon/routecheck"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/plural"
	"github.com/softib/softib/topology"
)

func init() { register("sm", newSMCheckCommand) }

type checkFlags struct {
	file, routes, paths, engine, save string
	lanes, links                      int
	failures                          bool
}

// A checkResult is what "sm check" prints.
type checkResult struct {
	OK      bool              `json:"ok"`
	Subnets []*routing.Report `json:"subnets"`
}

func newSMCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [-f FILE [--routes DUMP [--paths FILE] | --engine NAME]]",
		Short: "Check routes for reachability, credit loops and load",
		Long: `Follows every route, and exits with status 1 if one does not arrive or can deadlock.

Without a file it checks the tables that are in the switches of the running fabric,
whoever wrote them. With -f it needs no running fabric: it checks the tables that
"softib up" would install for the file, or a real cluster's from --routes. With
--engine it checks what that engine gives, credit loops and all.`,
		Example: `  softib sm check
  softib sm check -f cluster.topo --routes dump_fts.txt
  softib sm check -f cluster.topo --engine updown --save opensm-lfts.dump`,
	}
	var f checkFlags
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "", "check the fabric in `FILE`, and not the running one")
	flags.StringVar(&f.routes, "routes", "", "take the tables from `DUMP`: dump_fts's output, opensm-lfts.dump or opensm.fdbs")
	flags.StringVar(&f.paths, "paths", "", "with --routes, take the service levels from `FILE`, the output of saquery -p")
	flags.StringVar(&f.engine, "engine", "", "compute the tables with `NAME`: auto, minhop, updown, fattree, lanes or dor")
	flags.IntVar(&f.lanes, "lanes", 0, "use at most `N` virtual lanes (default: as the file says, else 8)")
	flags.IntVar(&f.links, "links", 5, "list the `N` busiest links, and as many failures of each kind; --json has all")
	flags.BoolVar(&f.failures, "failures", false, "rank the switches and cables whose loss would hurt most")
	flags.StringVar(&f.save, "save", "", "write the tables to `FILE`, in the format of opensm-lfts.dump")
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkOutputs([]string{f.file, f.routes, f.paths}, f.save); err != nil {
			return err
		}
		checked, err := f.check(cmd)
		reports := checked.Subnets
		if err == nil && f.save != "" {
			err = writeOutput(cmd, f.save, checked.Dump)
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

func (f *checkFlags) check(cmd *cobra.Command) (result routecheck.RouteCheck, err error) {
	const maxLanes = 15
	req := routecheck.RouteCheckRequest{Dump: f.save != "", Failures: f.failures}
	switch {
	case f.file == "" && f.routes+f.engine != "":
		return result, usagef("--routes and --engine need the fabric that they are for: add -f FILE")
	case f.routes != "" && f.engine != "":
		return result, usagef("give --routes or --engine, not both")
	case f.routes == "" && f.paths != "":
		return result, usagef("--paths goes with the tables of the same cluster: add --routes DUMP")
	case cmd.Flags().Changed("lanes") && (f.lanes < 1 || f.lanes > maxLanes):
		return result, usagef("--lanes must be 1 to %d, not %d", maxLanes, f.lanes)
	case f.file == "":
		return call(cmd, routecheck.CheckRoutes, req)
	}
	if engine, err := routing.ParseEngine(f.engine); err != nil {
		return result, usageError{err}
	} else if engine == routing.File {
		return result, usagef("to check the routes in a file, give it with --routes")
	}
	fabric, err := loadFabric(cmd, f.file)
	if err != nil {
		return result, err
	}
	f.override(fabric)
	if f.routes != "" {
		return f.checkDump(cmd, fabric)
	}
	shown := startProgress(cmd, "Bringing the subnet up")
	defer shown.stop()
	return routecheck.CheckFabric(cmd.Context(), fabric, req)
}

// override applies --engine and --lanes to every subnet.
func (f *checkFlags) override(fabric *topology.Fabric) {
	apply := func(r *topology.Routing, s *topology.Settings) {
		if f.engine != "" {
			r.Engine, r.AllowCreditLoops = f.engine, true
		}
		for _, lanes := range plan.LaneCounts {
			if lanes <= f.lanes {
				s.Lanes = lanes
			}
		}
	}
	apply(&fabric.Routing, &fabric.Settings)
	for i := range fabric.Overrides {
		apply(&fabric.Overrides[i].Routing, &fabric.Overrides[i].Settings)
	}
}

// checkDump judges a real cluster's tables, with the cables of its fabric file.
func (f *checkFlags) checkDump(cmd *cobra.Command, fabric *topology.Fabric) (result routecheck.RouteCheck, err error) {
	dump, err := parseFile(f.routes, routing.ParseDump)
	var paths routing.Paths
	if err == nil && f.paths != "" {
		paths, err = parseFile(f.paths, routing.ParsePaths)
	}
	if err != nil {
		return result, err
	}
	result.Subnets = []*routing.Report{}
	var skipped []error
	policies := fabric.Policies()
	for i, subnet := range fabric.Subnets() {
		t, err := dump.Tables(routing.FromTopology(fabric, subnet))
		if err != nil {
			skipped = append(skipped, err)
			continue
		}
		report := routing.Check(t)
		if paths != nil {
			report.CheckPaths(t, paths, routing.PolicyLanes(policies[i]))
		} else if report.CreditLoop != "" {
			report.AssumeOneLane(`a dump has no service levels: give the output of "saquery -p" with --paths`)
		}
		if f.failures {
			report.Failures = routing.RankFailures(t, routing.Options{})
		}
		if result.Subnets = append(result.Subnets, report); f.save != "" {
			result.Dump = t.AppendDump(result.Dump)
		}
	}
	if len(skipped) > 0 && !slices.ContainsFunc(result.Subnets, func(r *routing.Report) bool { return r.Switches > 0 }) {
		return result, skipped[0]
	}
	if len(skipped) > 0 {
		warnf(cmd, "%s has no routes for %s, which went unchecked", f.routes, plural.Count(len(skipped), "other subnet"))
	}
	return result, nil
}

func parseFile[T any](path string, parse func(name string, data []byte) (T, error)) (value T, err error) {
	data, err := textfile.Read(path)
	if err != nil {
		return value, err
	}
	return parse(path, data)
}

func printCheck(p *page, reports []*routing.Report, links int) {
	for i, r := range reports {
		if i > 0 {
			p.linef("")
		}
		p.row("Subnet", fmt.Sprintf("%s, %s", plural.Count(r.Switches, "switch"), plural.Count(r.Ends, "end port")))
		if r.Why != "" {
			p.row("Routes", r.Why)
		}
		p.row("Reachability", reachability(r))
		for _, fault := range r.Faults {
			p.row("", fault)
		}
		if r.CreditLoop == "" {
			p.row("Credit loops", "no credit loop, on "+plural.Count(r.Lanes, "lane"))
		} else {
			p.row("Credit loops", "FAULT: credit loop "+r.CreditLoop)
		}
		if r.LanesUnknown {
			p.row("", "this is certain only for paths that use one SL; it is not known whether the manager's SLs avoid the loop")
		}
		for _, warning := range r.Warnings {
			p.row("Warning", warning)
		}
		if len(r.Hops) > 0 {
			p.row("Longest path", plural.Count(len(r.Hops)-1, "switch"))
		}
		if printLoads(p, r.Links, links); r.Failures != nil {
			printFailures(p, r.Failures, links)
		}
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
