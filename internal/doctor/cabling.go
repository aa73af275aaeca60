package doctor

import (
	"cmp"
	"slices"

	"github.com/softib/softib/topology"
)

// rateCounts holds how many ports have each rate.
type rateCounts map[topology.Rate]int

// usual returns the commonest rate. Of two that are equally common, it returns the faster.
func (t rateCounts) usual() (usual topology.Rate) {
	for rate, n := range t {
		if cmp.Or(n-t[usual], cmp.Compare(rate.Gbps(), usual.Gbps()), int(rate.Width)-int(usual.Width)) > 0 {
			usual = rate
		}
	}
	return usual
}

// A class is ports that should have one rate: those of a switch, or of all end nodes of one model.
type class struct {
	node   int
	vendor uint32
	device uint16
}

func (x *examination) classOf(e topology.Endpoint) class {
	if n := &x.Nodes[e.Node]; n.Kind != topology.Switch {
		return class{-1, n.VendorID, n.DeviceID}
	}
	return class{node: e.Node}
}

// checkLinks finds the links that are down or slow. A dump does not say what a port can
// do, so a link is also slow if similar ports at both ends are faster.
func (x *examination) checkLinks() {
	rates := map[class]rateCounts{}
	for _, l := range x.links {
		for _, c := range [...]class{x.classOf(l.A), x.classOf(l.B)} {
			if rates[c] == nil {
				rates[c] = rateCounts{}
			}
			rates[c][l.Best]++
		}
	}
	const remedy = "Reseat the cable, and replace it if that does not help. Check the widths and speeds enabled at both ends, with ibportstate."
	for _, l := range x.links {
		a, b := rates[x.classOf(l.A)].usual(), rates[x.classOf(l.B)].usual()
		expected := topology.Rate{Width: min(a.Width, b.Width), Speed: min(a.Speed, b.Speed)}
		switch peer := x.PortName(l.B); {
		case l.Down != "":
			x.find("link-down", l.A, "Check the power and the cable, and that both ports are enabled.", "the link to %s is down: %s", peer, l.Down)
		case l.Rate.Gbps() < l.Best.Gbps():
			x.find("slow-link", l.A, remedy, "the link to %s runs at %v, and both ports can do %v", peer, l.Rate, l.Best)
		case l.Rate.Gbps() < expected.Gbps():
			x.find("slow-link", l.A, remedy, "the link to %s runs at %v, where similar ports at both ends run at %v", peer, l.Rate, expected)
		}
	}
}

// checkConnected finds the hosts that have no port in the largest subnet, in a fabric with no router.
func (x *examination) checkConnected() {
	subnets := x.Subnets()
	if len(subnets) < 2 || x.Count(topology.Router) > 0 {
		return
	}
	largest := slices.MaxFunc(subnets, func(a, b topology.Subnet) int { return len(a.EndPorts) - len(b.EndPorts) })
	reached, example := map[string]bool{"": true}, ""
	for _, e := range largest.EndPorts {
		reached[x.Nodes[e.Node].Host], example = true, cmp.Or(example, x.Nodes[e.Node].Host)
	}
	for _, s := range subnets {
		if i := slices.IndexFunc(s.EndPorts, func(e topology.Endpoint) bool { return !reached[x.Nodes[e.Node].Host] }); i >= 0 && example != "" {
			x.find("unreachable", s.EndPorts[i], "Cable its switch to the rest, or add a router.",
				"it is in a subnet of %d end ports that no cable joins to that of %s", len(s.EndPorts), example)
		}
	}
}

// A treePlace is a switch's place in a tree.
type treePlace struct {
	tier int // 1 for a leaf; 0 if unknown
	// up and down count the working links to the tiers above and below.
	up, down int
	// group is the switch's parent in a union-find forest. A tree of it holds the switches of one tier that share upper switches.
	group int
}

// placeInTree sorts switches into tiers. A leaf has hosts on a quarter of its cabled ports or more.
func (x *examination) placeInTree() []treePlace {
	places, hosts, neighbours := make([]treePlace, len(x.Nodes)), make([]int, len(x.Nodes)), make([][]int, len(x.Nodes))
	for _, l := range x.links {
		for _, ends := range [...][2]int{{l.A.Node, l.B.Node}, {l.B.Node, l.A.Node}} {
			if far := &x.Nodes[ends[1]]; far.Host != "" {
				hosts[ends[0]]++
			} else if far.Kind == topology.Switch {
				neighbours[ends[0]] = append(neighbours[ends[0]], ends[1])
			}
		}
	}
	var queue []int
	for i := range places {
		if places[i].group = i; x.Nodes[i].Kind == topology.Switch && hosts[i] > 0 && 3*hosts[i] >= len(neighbours[i]) {
			places[i].tier, places[i].down, queue = 1, hosts[i], append(queue, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if places[next].tier == 0 {
				places[next].tier, queue = places[queue[0]].tier+1, append(queue, next)
			}
		}
	}
	return places
}

// checkUplinks finds switches with fewer uplinks than is usual among those that share their upper switches.
func (x *examination) checkUplinks() {
	places, firstBelow := x.placeInTree(), map[int]int{}
	root := func(i int) int {
		for ; places[i].group != i; i = places[i].group {
			places[i].group = places[places[i].group].group
		}
		return i
	}
	for _, l := range x.links {
		low, high := l.A.Node, l.B.Node
		if places[low].tier > places[high].tier {
			low, high = high, low
		}
		if places[low].tier == 0 || places[low].tier == places[high].tier {
			continue
		}
		if first, seen := firstBelow[high]; seen {
			places[root(low)].group = root(first)
		}
		if firstBelow[high] = low; l.Down == "" {
			places[low].up++
			places[high].down++
		}
	}
	groups := map[int][]treePlace{}
	for i, r := range places {
		if r.tier != 0 {
			groups[root(i)] = append(groups[root(i)], r)
		}
	}
	for i, r := range places {
		// A switch with fewer ports below it needs fewer above.
		peers := groups[root(i)]
		if usual, count := usualUplinks(peers); r.up < usual.up && 2*count >= len(peers) && r.down*usual.up > usual.down*r.up {
			x.find("uplinks", topology.Endpoint{Node: i}, "Look for its missing cables: iblinkinfo lists the ports that are down.",
				"uplinks: %d for %d ports below, where %d of the %d switches of its tier have %d", r.up, r.down, count, len(peers), usual.up)
		}
	}
}

// usualUplinks returns the commonest number of uplinks and how many peers have it. Of those peers, it
// returns the one with the most ports below.
func usualUplinks(peers []treePlace) (usual treePlace, count int) {
	counts := map[int]int{}
	for _, r := range peers {
		counts[r.up]++
	}
	for _, r := range peers {
		if cmp.Or(counts[r.up]-count, r.up-usual.up, r.down-usual.down) > 0 {
			usual, count = r, counts[r.up]
		}
	}
	return usual, count
}
