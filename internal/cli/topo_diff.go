package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/topology"
)

func init() { register("topo", newTopoDiffCommand) }

// A remediedChange is an item of the result of "topo diff". Changes that one task undoes have the same remedy.
type remediedChange struct {
	compare.Change
	Remedy string `json:"remedy"`
}

func newTopoDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "List missing, moved and degraded cables, and how to put them back",
		Long: `List what differs between two fabrics, one line for each thing to do to make AFTER like BEFORE.
Each is a fabric file of any format, or a sheet of cables as CSV or XLSX. Nodes are matched by GUID,
then by name, and then by their cables.
Like diff, it exits with 0 if they are the same, 1 if not, and 2 if it cannot read one.`,
		Example: "  ibnetdiscover | softib topo diff last-week.topo -\n  softib topo diff cables.xlsx cluster.topo",
	}
	out := newPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := diffFiles(cmd, args[0], args[1])
		if err != nil {
			reportError(cmd, err)
			return exitStatus(statusUsage)
		}
		list := []remediedChange{}
		changes, remedies := result.Changes()
		for _, c := range changes {
			list = append(list, remediedChange{c, remedies[c]})
		}
		err = out.print(list, func(p *page) {
			if len(list) == 0 {
				p.linef("No node or cable differs.")
			}
			for _, t := range result.Tasks {
				p.row(t.Kind, t.At, describeTask(t)+". "+t.Remedy)
			}
		})
		if err == nil && len(list) > 0 {
			return exitStatus(statusFailure)
		}
		return err
	}
	return cmd
}

func diffFiles(cmd *cobra.Command, beforePath, afterPath string) (compare.Result, error) {
	before, err := loadPlan(cmd, beforePath)
	if err != nil {
		return compare.Result{}, err
	}
	after, err := loadPlan(cmd, afterPath)
	if err != nil {
		return compare.Result{}, err
	}
	built, err := after.asFabric(before.fabric)
	if err != nil {
		return compare.Result{}, err
	}
	return before.tasks(cmd, built)
}

// describeTask speaks of before and after where a task is about one cable.
func describeTask(t compare.Task) string {
	switch c := t.Changes[0]; t.Kind {
	case compare.CableMissing:
		return "was to " + t.Right[0].To + atRate(c.RateBefore)
	case compare.CableAdded:
		return "to " + t.Wrong[0].To + atRate(c.RateAfter)
	case compare.CableMoved:
		if c.RateBefore != c.RateAfter {
			return fmt.Sprintf("was to %s%s, now to %s%s", t.Right[0].To, atRate(c.RateBefore), t.Wrong[0].To, atRate(c.RateAfter))
		}
		return fmt.Sprintf("was to %s, now to %s", t.Right[0].To, t.Wrong[0].To)
	case compare.CableDegraded, compare.CableUpgraded:
		return fmt.Sprintf("to %s: was %v, now %v", c.After, c.RateBefore, c.RateAfter)
	default:
		return t.Evidence
	}
}

// atRate is empty for a cable of a sheet, which has no rate.
func atRate(r topology.Rate) string {
	if !r.Valid() {
		return ""
	}
	return fmt.Sprint(" at ", r)
}
