package shape

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/plural"
)

// checkPods compares the uplinks of each switch with those that are usual in its pod.
func (x *inference) checkPods() {
	for _, p := range x.Pods {
		if !p.regular {
			continue
		}
		for _, i := range p.Lower {
			x.checkUplinks(p, i)
		}
	}
}

func byUpper(uplinks []Cable) map[int][]Cable {
	bundles := map[int][]Cable{}
	for _, c := range uplinks {
		bundles[c[1].Node] = append(bundles[c[1].Node], c)
	}
	return bundles
}

func (x *inference) checkUplinks(p *Pod, i int) {
	uplinks := x.uplinks(i)
	bundles, arrivals := byUpper(uplinks), arrivals(uplinks)
	if u := uplinks[0][1].Node; x.isThinByDesign(p, i, bundles) || x.isBundledByDesign(i) && len(bundles[u]) > max(p.usual[u], 1) {
		return
	}
	// Cables to one upper switch may be moved to another only if that makes the numbers more even.
	fewest, most := len(uplinks), 0
	for _, u := range p.Upper {
		fewest, most = min(fewest, len(bundles[u])), max(most, len(bundles[u]))
	}
	for _, c := range uplinks {
		u := c[1].Node
		if bundle := bundles[u]; c == bundle[0] && len(bundle) > p.usual[u] && (p.usual[u] == 0 || len(bundle) > fewest+1) {
			x.addSurplus(p, bundle, arrivals)
		}
	}
	if len(uplinks) >= p.uplinks && most <= fewest+1 && fewest > 0 && len(bundles) == len(p.Upper) {
		return
	}
	addGap := func(u int) {
		x.gaps = append(x.gaps, &gap{nodes: [2]int{i, u}, ports: [2][]int{p.portsTo[u], usualArrivals(arrivals, len(bundles))}})
	}
	for _, u := range p.Upper {
		if len(bundles[u]) >= p.usual[u] {
			continue
		}
		for range p.usual[u] - len(bundles[u]) {
			addGap(u)
		}
		// A stray is no surplus if the switch that it leads to has lost a cable too. It then fits at neither end.
		for _, port := range p.portsTo[u] {
			far, cabled := x.index.Peer(at(i, port))
			if cabled && far.Node != u && x.strayAt[far] == nil && p.usual[far.Node] > 0 && len(p.Lower) > 2 &&
				p.users[portTo{port, far.Node}] == 1 && arrivals[far.Port] == 1 && len(usualArrivals(arrivals, len(bundles)+1)) > 0 {
				x.addStray(Cable{at(i, port), far}, WrongSpine, "where that port of its peers leads to %s", x.Nodes[u].Name)
				addGap(far.Node)
			}
		}
	}
}

// isThinByDesign reports whether a switch has fewer uplinks because it has fewer cables below it. It then
// has the same number to each upper switch, and no more load on each than its peers.
func (x *inference) isThinByDesign(p *Pod, i int, bundles map[int][]Cable) bool {
	each := len(bundles[p.Upper[0]])
	if len(bundles) != len(p.Upper) || each*len(bundles) >= p.uplinks ||
		slices.ContainsFunc(p.Upper, func(u int) bool { return len(bundles[u]) != each }) {
		return false
	}
	return slices.ContainsFunc(p.Lower, func(j int) bool { return x.downlinks(i)*p.uplinks <= x.downlinks(j)*each*len(bundles) })
}

// usualArrivals returns the port numbers on which a switch reaches half of its upper switches or more.
func usualArrivals(arrivals map[int]int, uppers int) (ports []int) {
	for port, n := range arrivals {
		if 2*n >= uppers {
			ports = append(ports, port)
		}
	}
	return ports
}

// addSurplus takes more cables to one upper switch than are usual. The strays among them are
// those whose port numbers fit worst, at either end.
func (x *inference) addSurplus(p *Pod, bundle []Cable, arrivals map[int]int) {
	i, u := bundle[0][0].Node, bundle[0][1].Node
	fit := func(c Cable) int { return 2*p.users[portTo{c[0].Port, u}] + len(p.Lower)*min(arrivals[c[1].Port], 2) }
	bundle = slices.Clone(bundle)
	slices.SortStableFunc(bundle, func(a, b Cable) int { return fit(b) - fit(a) })
	for _, c := range bundle[p.usual[u]:] {
		x.addStray(c, WrongSpine, "so %s has %s to %s where its peers have %d", x.Nodes[i].Name, plural.Count(len(bundle), "cable"), x.Nodes[u].Name, p.usual[u])
	}
}

// reportUplinks reports each switch that still lacks uplinks once its strays are mended.
func (x *inference) reportUplinks() {
	open, refilled := map[int][]Cable{}, map[int]int{}
	for _, g := range x.gaps {
		switch i := g.nodes[0]; {
		case x.podOf[i] == nil:
		case g.filled:
			refilled[i]++
		default:
			open[i] = append(open[i], x.fill(g, nil))
		}
	}
	for _, p := range x.Pods {
		totals := map[int]int{}
		for _, i := range p.Lower {
			totals[len(x.workingUplinks(i))]++
		}
		for _, i := range p.Lower {
			down := slices.DeleteFunc(x.uplinks(i), func(c Cable) bool { return !x.down[c[0]] })
			up, lacking := len(x.workingUplinks(i)), slices.Concat(open[i], down)
			short := len(lacking) > 0 || !p.regular && 2*totals[p.uplinks] > len(p.Lower)
			if !short || up+refilled[i] >= p.uplinks && len(open[i]) == 0 || totals[p.uplinks] == 0 && len(open[i]) == 0 {
				continue
			}
			x.reportShortage(p, i, lacking, totals[p.uplinks])
		}
	}
}

func (x *inference) workingUplinks(i int) []Cable {
	return slices.DeleteFunc(x.uplinks(i), func(c Cable) bool { return x.down[c[0]] })
}

func (x *inference) reportShortage(p *Pod, i int, lacking []Cable, complete int) {
	d := Departure{
		Kind: Uplinks, Likely: lacking, Remedy: "Look for its missing cables: iblinkinfo lists the ports that are down.",
		Evidence: fmt.Sprintf("uplinks: %d for %d ports below, where %d of the %d switches of its pod have %d",
			len(x.workingUplinks(i)), x.downlinks(i), complete, len(p.Lower), p.uplinks),
	}
	if len(lacking) > 0 {
		d.Remedy = fmt.Sprintf("Connect, reseat or replace %s.", x.listCables(lacking))
	}
	d.Cost, d.Load = x.uplinkCost(i)
	d.Cost = cmp.Or(d.Cost, "none")
	x.report(at(i, 0), d)
}
