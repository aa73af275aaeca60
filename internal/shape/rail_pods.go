package shape

import (
	"fmt"
	"slices"
)

// checkRailPods is for three tiers, where each rail has spines of its own. It finds two leaves of a group that
// are each under the spines of the other's rail. All their hosts agree, so no single cable stands out.
func (x *inference) checkRailPods(c *class, groups []*group) {
	votes, totals := map[*Pod]map[rail]int{}, map[*Pod]int{}
	for _, g := range groups {
		for r, leaf := range g.leafOf {
			p := x.podOf[leaf]
			if votes[p] == nil {
				votes[p] = map[rail]int{}
			}
			votes[p][r]++
			totals[p]++
		}
	}
	isUnderSpinesOf := func(leaf int, r rail) bool {
		p := x.podOf[leaf]
		return p != nil && 4*votes[p][r] >= 3*totals[p]
	}
	for _, g := range groups {
		for i, r := range c.rails {
			for _, s := range c.rails[i+1:] {
				a, hasA := g.leafOf[r]
				if b, hasB := g.leafOf[s]; hasA && hasB && isUnderSpinesOf(a, s) && isUnderSpinesOf(b, r) {
					x.reportSwappedLeaves([2]int{a, b}, [2]rail{r, s})
				}
			}
		}
	}
}

func (x *inference) reportSwappedLeaves(leaves [2]int, rails [2]rail) {
	a, b := x.Nodes[leaves[0]].Name, x.Nodes[leaves[1]].Name
	d := Departure{
		Kind:     SwappedRails,
		Evidence: fmt.Sprintf("%s has rail %v and is under the spines of rail %v, and with %s it is the other way round", a, rails[0], rails[1], b),
		Remedy:   fmt.Sprintf("Swap all the hosts' cables of %s with those of %s, or else all their uplinks.", a, b),
		Cost:     "the routes from those leaves to the same rail in the rest of the pod cross the cores, and should turn at the spines",
	}
	for _, c := range slices.Concat(x.cablesTo(leaves[0], 0), x.cablesTo(leaves[1], 0)) {
		if x.hostOf[c[1].Node] != nil {
			d.Ports = append(d.Ports, c[0])
		}
	}
	x.report(at(leaves[0], 0), d)
}
