package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/dump"
	"github.com/softib/softib/internal/config/fabricfile"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/sheet"
	"github.com/softib/softib/internal/config/textfile"
)

// A planFile is the rows of one sheet or more, or else a fabric file.
type planFile struct {
	rows   []sheet.Row
	fabric *plan.Fabric
}

// loadPlan reads a fabric file, or any number of sheets, and prints their warnings. "-" is standard input.
func loadPlan(cmd *cobra.Command, paths ...string) (p planFile, _ error) {
	for _, path := range paths {
		source, data, err := readInput(cmd, path)
		if err != nil {
			return p, err
		}
		rows, err := sheet.Parse(source.Name, data)
		if !errors.Is(err, sheet.ErrNotSheet) {
			if p.rows = append(p.rows, rows...); err != nil {
				return p, err
			}
			continue
		}
		file, err := fabricfile.ReadAny(source, data)
		switch problem, ok := errors.AsType[*textfile.Problem](err); {
		case ok && problem.Line == 0:
			return p, fmt.Errorf("%w. Nor is it a sheet of cables: %w", err, sheet.ErrNotSheet)
		case err != nil:
			return p, err
		case file.Fabric == nil:
			return p, fabricfile.NoCables(file)
		case file.Format == dump.SlurmTopology:
			return p, fmt.Errorf(`%s has no ports to compare: check it with "softib doctor -f cluster.topo -f %[1]s"`, source.Name)
		case len(paths) > 1:
			return p, usagef("%s is a whole fabric, and only sheets can be combined: give it as the only plan", source.Name)
		}
		p.fabric = file.Fabric
		for _, w := range p.fabric.Warnings {
			warnf(cmd, "%v", w)
		}
	}
	return p, nil
}

// asFabric returns the plan as a fabric. The names of a sheet are looked up in another.
func (p planFile) asFabric(other *plan.Fabric) (*plan.Fabric, error) {
	if p.fabric != nil {
		return p.fabric, nil
	}
	if other == nil {
		other = new(plan.Fabric)
	}
	return sheet.Fabric(p.rows, other)
}

// tasks compares a built fabric with the plan, and warns of what the plan leaves out.
func (p planFile) tasks(cmd *cobra.Command, built *plan.Fabric) (compare.Result, error) {
	planned, err := p.asFabric(built)
	if err != nil {
		return compare.Result{}, err
	}
	r := compare.Tasks(planned, built, p.fabric == nil)
	if r.Unrelated {
		warnf(cmd, "the two have no name or GUID in common, and their cables are not alike: see that they are of one cluster, and use the same names")
	}
	for _, n := range r.OtherNames {
		warnf(cmd, "the plan says %s for %s, and most such names differ, so those nodes were matched by their cables. If two have changed places, that does not show", n.Planned, n.Built)
	}
	if n := r.UncheckedToHosts; n > 0 {
		warnf(cmd, "the plan has no cable to a host, so the %d that there are were not compared with it", n)
	}
	if n := r.UncheckedBetweenSwitches; n > 0 {
		warnf(cmd, "the plan has no cable between switches, so the %d that there are were not compared with it", n)
	}
	return r, nil
}
