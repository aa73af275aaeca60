package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/plural"
)

// Costs count routes: there is one from each host's port to each other, by a shortest path, and
// routes are spread evenly over the paths of equal length.

// uplinkCost compares the parallel paths between a switch and its peers with the usual number.
// Cables to an upper switch beyond the usual number add none, since no peer has as many.
func (x *inference) uplinkCost(i int) (cost string, load float64) {
	p := x.podOf[i]
	if p == nil {
		return "", 0
	}
	paths := 0
	for u, bundle := range byUpper(x.workingUplinks(i)) {
		if p.regular {
			bundle = bundle[:min(len(bundle), p.usual[u])]
		}
		paths += len(bundle)
	}
	switch {
	case paths >= p.uplinks:
		return "", 0
	case paths == 0:
		return fmt.Sprintf("%s has no direct path to its peers", x.Nodes[i].Name), 0
	}
	load = float64(p.uplinks) / float64(paths)
	return fmt.Sprintf("the routes between %s and its peers share %s in place of %d, which is %s more on each",
		x.Nodes[i].Name, plural.Count(paths, "uplink"), p.uplinks, percentMore(load)), load
}

func percentMore(load float64) string { return fmt.Sprintf("%.0f%%", 100*(load-1)) }

// railCost is the cost to a host that has only some of its rails.
func railCost(has, usual int) (cost string, load float64) {
	load = float64(usual) / float64(has)
	return fmt.Sprintf("a host's traffic shares %s in place of %d, which is %s more on each", plural.Count(has, "rail"), usual, percentMore(load)), load
}

// strayCost adds up the costs of some strays, and of the uplinks that they should be.
func (x *inference) strayCost(strays []*stray, likely []Cable) (_ string, worst float64) {
	var costs []string
	add := func(cost string, load float64) {
		if worst = max(worst, load); cost != "" && !slices.Contains(costs, cost) {
			costs = append(costs, cost)
		}
	}
	for _, s := range strays {
		switch a, b := s.Cable[0].Node, s.Cable[1].Node; {
		case s.kind == HostOnSpine:
			add(x.spineHostCost(a, b))
		case s.kind == SameTier && x.tier(a) == 1:
			add(x.shortcutCost(a, b))
		case s.kind == SelfLoop || s.kind == SameTier && x.podOf[a] == nil:
			add(fmt.Sprintf("the cable at %s carries no route between leaves", x.name(s.Cable[0])), 0)
		case s.kind == SameTier || s.kind == SkippedTier:
			add(fmt.Sprintf("the cable at %s is a short cut that draws routes, and that can close a credit loop", x.name(s.Cable[0])), 0)
		}
	}
	for _, c := range likely {
		switch a, b := c[0].Node, c[1].Node; {
		case x.tier(a) == 0:
			add(x.wrongLeafCost(a, b))
		case x.tier(a) == x.tier(b):
			add(fmt.Sprintf("the %d routes between the hosts of %s take a longer way", 2*x.hostCables[a]*x.hostCables[b], x.listNodes([]int{a, b})), 0)
		default:
			add(x.uplinkCost(a))
		}
	}
	if len(costs) == 0 {
		return "none", 0
	}
	return strings.Join(costs, "; "), worst
}

// spineHostCost is the cost of a host whose routes cannot be spread over the spines.
func (x *inference) spineHostCost(adapter, spine int) (string, float64) {
	cables := max(x.downlinks(spine), 1)
	return fmt.Sprintf("the %d routes to and from %s all use the %s of %s, and none can use another spine",
		2*(x.allHostCables-1), x.Nodes[adapter].Name, plural.Count(cables, "downlink"), x.Nodes[spine].Name), 1 + 1/float64(cables)
}

// shortcutCost is the cost of a cable between two leaves, which is their only shortest path.
func (x *inference) shortcutCost(a, b int) (cost string, load float64) {
	routes := x.hostCables[a] * x.hostCables[b]
	share := x.hostCables[a] * (x.allHostCables - x.hostCables[a]) / max(x.podOf[a].uplinks, 1)
	if share > 0 && routes > share {
		load = float64(routes) / float64(share)
	}
	return fmt.Sprintf("routing by shortest paths puts all %d routes from %s to %s on one cable, where an uplink has %d",
		routes, x.Nodes[a].Name, x.Nodes[b].Name, share), load
}

// wrongLeafCost is the cost of an adapter that is away from the leaf of its rail. Traffic within a rail of
// one leaf needs no uplink, so no share is there to compare with.
func (x *inference) wrongLeafCost(adapter, leaf int) (string, float64) {
	peers := 0
	for _, c := range x.cablesTo(leaf, 0) {
		if x.Nodes[c[1].Node].Host != "" && x.strayAt[c[0]] == nil {
			peers++
		}
	}
	return fmt.Sprintf("the %d routes between %s and the %s on %s cross the spines, and should stay in that leaf",
		2*peers, x.Nodes[adapter].Name, plural.Count(peers, "adapter"), x.Nodes[leaf].Name), 0
}
