package routing

import (
	"fmt"
	"maps"
	"slices"
)

// A standIn is our engine that runs in place of one of OpenSM's.
type standIn struct {
	engine Engine
	// differs says how OpenSM's engine works, if that is not how ours does.
	differs string
}

// standIns is by OpenSM's name, in lower case.
var standIns = map[Engine]standIn{
	"updn":       {engine: UpDown},
	"ftree":      {engine: FatTree},
	"dnup":       {UpDown, "ranks the switches from the hosts and not from roots"},
	"ar_updn":    {engine: UpDown},
	"ar_ftree":   {engine: FatTree},
	"ar_dor":     {engine: DimensionOrder},
	"ar_torus":   {engine: DimensionOrder},
	"sssp":       {MinHop, "balances the shortest paths in another way"},
	"lash":       {Layered, "may choose other paths and service levels"},
	"dfsssp":     {Layered, "chooses other paths and service levels"},
	"nue":        {Layered, "lengthens paths to fit the lanes that it is given, by default one"},
	"torus-2qos": {DimensionOrder, "needs its own configuration file, uses other lanes, and routes round faults"},
}

// compareWithOpenSM warns of what would differ if OpenSM ran the engine that was asked for by its name.
func (r *router) compareWithOpenSM(name Engine) (warnings []string) {
	if s := standIns[name]; s.differs != "" {
		warnings = append(warnings, fmt.Sprintf("softib's %s stands in for OpenSM's %s, which %s", s.engine, name, s.differs))
	}
	reason := ""
	switch {
	case name == "ftree":
		reason = r.ftreeRefusal()
	case name == "updn" && len(r.roots) == 0 && !r.updnFindsRoots():
		reason = "it has no root_guid_file, and no switch is equally far from nine tenths of the hosts"
	}
	if reason != "" {
		warnings = append(warnings, fmt.Sprintf("OpenSM's %s would refuse this fabric, because %s; OpenSM would then use its next engine, "+
			"or minhop, which can deadlock", name, reason))
	}
	return warnings
}

// ftreeRefusal returns why OpenSM's ftree does not take the fabric for a fat tree, or "".
func (r *router) ftreeRefusal() string {
	const fewestLevels, mostLevels = 2, 8
	n := r.net
	var leaves []int32
	hosts := int32(0)
	for u, count := range n.hosts {
		if hosts += count; count > 0 {
			leaves = append(leaves, int32(u))
		}
	}
	if slices.ContainsFunc(n.graph.Ends, func(e End) bool { return e.LMC > 0 }) {
		return "the LMC is not 0"
	} else if hosts < 2 {
		return "it has fewer than two hosts"
	}
	// Without roots, every switch that has a host is a leaf.
	level := n.distances(leaves...)
	levels := slices.Max(level) + 1
	if len(r.roots) > 0 {
		level = n.distances(r.roots...)
		levels = level[leaves[0]] + 1
	}
	switch {
	case slices.ContainsFunc(leaves, func(u int32) bool { return level[u] != level[leaves[0]] }):
		return "its hosts are on several levels (unless a cn_guid_file lists only those of one)"
	case levels < fewestLevels:
		return "no level of switches without hosts is above the others"
	case levels > mostLevels:
		return fmt.Sprintf("it has more than %d levels", mostLevels)
	case len(r.roots) > 0:
		return ""
	}
	return n.unevenLevel(level)
}

// unevenLevel names two switches of one level that differ in their neighbours above or below,
// or one with different numbers of cables to those above it. It returns "" if there are none.
func (n *network) unevenLevel(level []int32) string {
	type cabling struct{ above, below, cablesUp int }
	first, usual := make(map[int32]int32), make(map[int32]cabling)
	name := func(u int32) string { return n.graph.switchName(int(n.outer[u])) }
	for u := range int32(n.size()) {
		up, down := make(map[int32]int), make(map[int32]int)
		for _, c := range n.out(u) {
			if level[c.to] > level[u] {
				up[c.to]++
			} else if level[c.to] < level[u] {
				down[c.to]++
			}
		}
		own, counts := cabling{above: len(up), below: len(down)}, slices.Collect(maps.Values(up))
		if len(counts) > 0 {
			if own.cablesUp = counts[0]; slices.Min(counts) != slices.Max(counts) {
				return fmt.Sprintf("it has no root_guid_file, and %s has more cables to one switch above it than to another", name(u))
			}
		}
		if other, seen := first[level[u]]; !seen {
			first[level[u]], usual[level[u]] = u, own
		} else if own != usual[level[u]] {
			return fmt.Sprintf("it has no root_guid_file, and %s and %s are on one level but are not cabled alike", name(other), name(u))
		}
	}
	return ""
}

// updnFindsRoots reports whether OpenSM's updn would find a root: a switch that has over 90 % of
// the hosts at one distance, and no more than 5 % at any other.
func (r *router) updnFindsRoots() bool {
	n := r.net
	// In a tree, trying the top switches first ends the search at once.
	candidates := sequence(n.size())
	slices.SortStableFunc(candidates, func(a, b int32) int { return int(r.shape.level[b] - r.shape.level[a]) })
	return slices.ContainsFunc(candidates, func(u int32) bool {
		hostsAt, total := make([]int32, n.size()+1), int32(0)
		for v, d := range n.distances(u) {
			hostsAt[d+1] += n.hosts[v] // the distance is -1 where there is no path
			total += n.hosts[v]
		}
		slices.Sort(hostsAt)
		return 100*hostsAt[n.size()] > 90*total && 100*hostsAt[n.size()-1] <= 5*total
	})
}
