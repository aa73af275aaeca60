package cli

import (
	"fmt"

	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/plural"
)

// printFailures lists the worst failures of each kind. Those with the same outcome share a line.
func printFailures(p *page, f *routing.Failures, lines int) {
	p.linef("")
	if f.Now.Routes == 0 {
		p.linef("No route joins two host ports, so there is no failure to rank.")
		return
	}
	p.linef("With no failure, each host port can send %s Gb/s to all others.", roundGbps(f.Now.AllToAllGbps))
	outcome := func(failure routing.Failure) string {
		switch after := failure.After; {
		case failure.CutOff > 0:
			return plural.Count(failure.CutOff, "host port") + " cut off"
		case after == nil:
			return "no host cut off; likely milder, and not tried"
		case after.AllToAllGbps < f.Now.AllToAllGbps:
			return fmt.Sprintf("%s Gb/s, %.3g %% less; the busiest link has %s", roundGbps(after.AllToAllGbps), 100*(1-after.AllToAllGbps/f.Now.AllToAllGbps), plural.Count(after.Busiest, "route"))
		default:
			return "no less; the busiest link has " + plural.Count(after.Busiest, "route")
		}
	}
	for _, kind := range []struct {
		heading string
		list    []routing.Failure
	}{{"SWITCH", f.Switches}, {"CABLE", f.Cables}} {
		if len(kind.list) == 0 {
			continue
		}
		p.linef("")
		p.row(kind.heading, "OTHERS ALIKE", "ROUTES", "IF IT FAILS")
		shown := map[bool]int{} // so many lines each for failures that cut hosts off, and for the others
		for list := kind.list; len(list) > 0; {
			first, alike := list[0], 0
			for list = list[1:]; len(list) > 0 && outcome(list[0]) == outcome(first); list = list[1:] {
				alike++
			}
			if shown[first.CutOff > 0]++; shown[first.CutOff > 0] <= lines {
				p.row(first.Name, alike, first.Routes, outcome(first))
			}
		}
	}
}
