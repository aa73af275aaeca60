package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/softib/softib/topology"
)

// A Pod is the switches of one tier that have their uplinks on the same upper switches. A two-tier
// fabric is one pod. In a three-tier one, the spines under one group of cores are a pod too.
type Pod struct {
	// Lower and Upper are nodes, in the order of their names.
	Lower, Upper []int
	// usual has the number of cables that a lower switch should have to each upper one, and uplinks is their sum.
	usual   map[int]int
	uplinks int
	// regular is false if the lower switches differ too much to say which cables each should have.
	regular bool
	// portsTo has the ports on which most lower switches reach each upper one.
	portsTo map[int][]int
	// users counts the lower switches that reach an upper one on a port.
	users map[portTo]int
}

// findPods groups the switches of each tier but the top.
func (x *inference) findPods() {
	x.podOf = make([]*Pod, len(x.Nodes))
	upper, lower := make([][]int, len(x.Nodes)), make([][]int, len(x.Nodes))
	switches := slices.Concat(x.switches...)
	for _, i := range switches {
		for _, c := range x.uplinks(i) {
			if u := c[1].Node; !slices.Contains(upper[i], u) {
				upper[i], lower[u] = append(upper[i], u), append(lower[u], i)
			}
		}
	}
	shared := make([]int, len(x.Nodes))
	for _, first := range switches {
		if x.podOf[first] != nil || len(upper[first]) == 0 {
			continue
		}
		p := &Pod{Lower: []int{first}}
		x.podOf[first], x.Pods = p, append(x.Pods, p)
		for next := 0; next < len(p.Lower); next++ {
			for _, j := range similar(p.Lower[next], upper, lower, shared) {
				if x.podOf[j] == nil {
					x.podOf[j], p.Lower = p, append(p.Lower, j)
				}
			}
		}
	}
	x.adoptLoners(upper, lower)
	for _, p := range x.Pods {
		slices.SortFunc(p.Lower, x.byName)
		x.findUsual(p)
	}
}

// similar returns the switches that share more than half of their upper switches with switch i.
// Shared is scratch space, and all zero between calls.
func similar(i int, upper, lower [][]int, shared []int) []int {
	var met []int
	for _, u := range upper[i] {
		for _, j := range lower[u] {
			if shared[j]++; shared[j] == 1 {
				met = append(met, j)
			}
		}
	}
	return slices.DeleteFunc(met, func(j int) bool {
		n := shared[j]
		shared[j] = 0
		return 2*n <= max(len(upper[i]), len(upper[j]))
	})
}

// adoptLoners finds a pod for each switch that is like no other because half of its uplinks or more are lost or
// wrong. A switch with far fewer cables below it, such as one for management hosts, is meant to differ.
func (x *inference) adoptLoners(upper, lower [][]int) {
	x.Pods = slices.DeleteFunc(x.Pods, func(own *Pod) bool {
		if len(own.Lower) > 1 || x.isBundledByDesign(own.Lower[0]) {
			return false
		}
		i, best, most := own.Lower[0], -1, 0
		shared := map[int]int{}
		for _, u := range upper[i] {
			for _, j := range lower[u] {
				if j == i || len(upper[j]) < len(upper[i]) || 2*x.downlinks(i) < x.downlinks(j) {
					continue
				}
				shared[j]++
				if score := 2*shared[j] + x.samePorts(i, j, u); score > most {
					best, most = j, score
				}
			}
		}
		if best < 0 || 2*shared[best] < len(upper[i]) {
			return false
		}
		x.podOf[i] = x.podOf[best]
		x.podOf[i].Lower = append(x.podOf[i].Lower, i)
		return true
	})
}

// isBundledByDesign reports whether a switch has equal bundles of cables to more than a few upper switches. Mistakes
// are not so even.
func (x *inference) isBundledByDesign(i int) bool {
	const few = 4
	sizes, bundles := map[int]bool{}, byUpper(x.uplinks(i))
	for _, bundle := range bundles {
		sizes[len(bundle)] = true
	}
	return len(bundles) > few && len(sizes) == 1 && !sizes[1]
}

// samePorts returns 1 if switch i reaches upper switch u on a port on which j does too, and otherwise 0.
func (x *inference) samePorts(i, j, u int) int {
	for _, c := range x.uplinks(i) {
		if far, cabled := x.index.Peer(at(j, c[0].Port)); cabled && c[1].Node == u && far.Node == u {
			return 1
		}
	}
	return 0
}

// downlinks counts the cables from a switch to the hosts or switches below it.
func (x *inference) downlinks(node int) int {
	if x.tier(node) == 1 {
		return x.hostCables[node]
	}
	return len(x.cablesTo(node, x.tier(node)-1))
}

// A slot is the nth cable from a lower switch to an upper one.
type slot struct{ upper, nth int }

// A portTo is a port number of a lower switch, and the upper switch that it leads to.
type portTo struct{ port, upper int }

// A slotVote says how many lower switches fill a slot, and which was the first. It fits if the
// cable of one of them arrives on the same port number as another of its uplinks.
type slotVote struct{ votes, first, fits int }

// findUsual works out the uplinks that a switch of the pod should have. Those are the slots that
// most fill. Of the slots that just half fill, the likeliest are added up to the usual total.
func (x *inference) findUsual(p *Pod) {
	votes, totals := map[slot]slotVote{}, map[int]int{}
	p.usual, p.portsTo, p.users = map[int]int{}, map[int][]int{}, map[portTo]int{}
	cables, most, fewest := 0, 0, topology.MaxPorts
	for rank, i := range p.Lower {
		uplinks := x.uplinks(i)
		counts, arrivals := map[int]int{}, arrivals(uplinks)
		for _, c := range uplinks {
			u := c[1].Node
			counts[u]++
			p.users[portTo{c[0].Port, u}]++
			v, seen := votes[slot{u, counts[u]}]
			if v.votes++; !seen {
				v.first = rank
			}
			if arrivals[c[1].Port] > 1 {
				v.fits = 1
			}
			votes[slot{u, counts[u]}] = v
		}
		totals[len(uplinks)]++
		// A cable within the tier may be an uplink gone astray.
		meant := len(uplinks) + len(x.cablesTo(i, x.tier(i)))
		cables, most, fewest = cables+len(uplinks), max(most, meant), min(fewest, meant)
	}
	filled, total := 0, commonest(totals)
	for _, s := range slices.SortedFunc(maps.Keys(votes), func(a, b slot) int {
		v, w := votes[a], votes[b]
		return cmp.Or(w.votes-v.votes, a.nth-b.nth, w.fits-v.fits, v.first-w.first, a.upper-b.upper)
	}) {
		if n := votes[s].votes; 2*n > len(p.Lower) || 2*n == len(p.Lower) && p.uplinks < max(total, fewest) {
			p.usual[s.upper]++
			p.uplinks++
			filled += n
		}
	}
	p.Upper = slices.SortedFunc(maps.Keys(p.usual), x.byName)
	for s, n := range p.users {
		if 2*n >= len(p.Lower) {
			p.portsTo[s.upper] = append(p.portsTo[s.upper], s.port)
		}
	}
	// Where the uplinks go round the upper switches in turn, no switch fills all the common slots, or many fill others.
	if p.regular = p.uplinks <= most && 4*filled >= 3*cables; !p.regular {
		p.uplinks = total
	}
}

// arrivals counts the uplinks of a switch by the number of the port that they reach.
func arrivals(uplinks []Cable) map[int]int {
	counts := map[int]int{}
	for _, c := range uplinks {
		counts[c[1].Port]++
	}
	return counts
}
