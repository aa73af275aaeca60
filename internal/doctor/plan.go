package doctor

import (
	"slices"

	"github.com/softib/softib/internal/config/compare"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/shape"
)

// WithPlan puts the differences from a plan in the place of the findings that only guess at it. Where
// the plan leaves out the cables to hosts, or those between switches, the guesses about those stay.
func WithPlan(findings []Finding, r compare.Result) []Finding {
	planned, slow := []Finding{}, map[string]bool{}
	for _, f := range findings {
		for _, port := range f.Ports {
			slow[port] = slow[port] || f.Kind == "slow-link"
		}
	}
	for _, t := range r.Tasks {
		// A cable that is faster than planned is no fault, and a slow one needs only one finding.
		if t.Kind == compare.CableUpgraded || t.Kind == compare.CableDegraded && slow[t.At] {
			continue
		}
		f := Finding{Kind: string(t.Kind), Evidence: t.Evidence, Remedy: t.Remedy, Wrong: t.Wrong, Likely: t.Right}
		f.Node, f.Port, _ = plan.CutPort(t.At)
		listed := map[string]bool{}
		for _, c := range slices.Concat(t.Wrong, t.Right) {
			for _, port := range [...]string{c.From, c.To} {
				if !listed[port] {
					listed[port], f.Ports = true, append(f.Ports, port)
				}
			}
		}
		planned = append(planned, f)
	}
	return append(planned, slices.DeleteFunc(findings, func(f Finding) bool {
		switch kind := shape.Kind(f.Kind); {
		case !slices.Contains(shape.Kinds, kind) || kind == shape.UnnamedAdapter:
			return false
		case kind.IsOfHosts():
			return r.UncheckedToHosts == 0
		}
		return r.UncheckedBetweenSwitches == 0
	})...)
}
