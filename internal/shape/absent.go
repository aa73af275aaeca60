package shape

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/softib/softib/topology"
)

// A hole is the place of one absent switch: the same few ports, empty on each switch that it would join.
type hole struct {
	// tier is that of the absent switch.
	tier     int
	switches []int
	numbers  []int
	// wide is set if it is part of a longer run of empty ports, which alone says little.
	wide, explained bool
}

func (h *hole) ports() (ports []topology.Endpoint) {
	for _, i := range h.switches {
		for _, port := range h.numbers {
			ports = append(ports, at(i, port))
		}
	}
	return ports
}

// findHoles looks among the downlinks of each pod's upper switches. The top tier has no switches above
// it, so its holes are among the uplinks below. A run of empty ports after the last cable is room to
// grow, unless the pod is not the last and the other pods use those ports.
func (x *inference) findHoles() (holes []*hole) {
	type pattern struct {
		used map[int]bool
		each int
	}
	patterns, lastPorts, lastPod := map[*Pod]pattern{}, map[int]map[int]int{}, map[int]*Pod{}
	for _, p := range x.Pods {
		counts := map[int]int{}
		for _, n := range p.usual {
			counts[n]++
		}
		if !p.regular || len(counts) != 1 || len(p.Upper) < 2 || len(p.Lower) < 2 {
			continue
		}
		down, up := x.usedPorts(p)
		tier := x.tier(p.Lower[0])
		if lastPorts[tier] == nil {
			lastPorts[tier] = map[int]int{}
		}
		patterns[p], lastPod[tier] = pattern{down, commonest(counts)}, p
		lastPorts[tier][slices.Max(slices.Collect(maps.Keys(down)))]++
		if ports := slices.Sorted(maps.Keys(up)); x.podOf[p.Upper[0]] == nil && len(p.Upper) > 2 {
			holes = append(holes, x.holesAmong(p.Lower, tier+1, ports[0], ports[len(ports)-1], commonest(counts))...)
		}
	}
	growing := x.podsOfSameHosts(lastPod[1])
	for _, p := range x.Pods {
		if pattern, known := patterns[p]; known {
			tier, last := x.tier(p.Lower[0]), slices.Max(slices.Collect(maps.Keys(pattern.used)))
			if p != lastPod[tier] && !growing[p] {
				last = max(last, commonest(lastPorts[tier]))
			}
			holes = append(holes, x.holesAmong(p.Upper, tier, 1, last, pattern.each)...)
		}
	}
	return holes
}

// podsOfSameHosts returns the pods in which the hosts of a pod of leaves have their rails. Those pods grow together.
func (x *inference) podsOfSameHosts(p *Pod) map[*Pod]bool {
	pods := map[*Pod]bool{}
	for _, h := range x.hosts {
		leaves := x.leavesOf(h)
		if slices.ContainsFunc(leaves, func(leaf int) bool { return x.podOf[leaf] == p }) {
			for _, leaf := range leaves {
				pods[x.podOf[leaf]] = true
			}
		}
	}
	return pods
}

// usedPorts returns the numbers of the ports that join the pod's switches: of the upper ones, and of the lower.
func (x *inference) usedPorts(p *Pod) (down, up map[int]bool) {
	down, up = map[int]bool{}, map[int]bool{}
	for _, i := range p.Lower {
		for _, c := range x.uplinks(i) {
			if x.strayAt[c[0]] == nil {
				up[c[0].Port], down[c[1].Port] = true, true
			}
		}
	}
	return down, up
}

// holesAmong looks at the ports from first to last that are vacant on all of some switches, and divides them into holes
// of a size. Where there are many holes, the ports are spaced by design.
func (x *inference) holesAmong(switches []int, tier, first, last, size int) (holes []*hole) {
	var run, scattered []int
	for port := first; port <= last+1; port++ {
		if port <= last && !slices.ContainsFunc(switches, func(i int) bool { return !x.isAvailable(at(i, port)) || x.promised[at(i, port)] }) {
			run = append(run, port)
			continue
		}
		// Two switches may take turns on the ports, so what is left of the runs may make a hole too.
		odd := len(run) % size
		scattered, run = append(scattered, run[:odd]...), run[odd:]
		for numbers := range slices.Chunk(run, size) {
			holes = append(holes, &hole{tier: tier, switches: switches, numbers: numbers, wide: len(run)+odd > size})
		}
		run = nil
	}
	if len(scattered) == size && scattered[size-1]-scattered[0] == 2*(size-1) {
		holes = append(holes, &hole{tier: tier, switches: switches, numbers: scattered})
	}
	if narrow := len(slices.DeleteFunc(slices.Clone(holes), func(h *hole) bool { return h.wide })); narrow > 1 && 3*narrow*size > last-first+1 {
		return nil
	}
	return holes
}

// reportLacks reports the hosts that lack a rail, and the switches that are absent. A leaf is absent if a whole group
// lacks one rail, or if its spines have a hole. Where both are seen, they are reported as one.
func (x *inference) reportLacks(lacks []lack, holes []*hole) {
	for _, l := range lacks {
		absent := len(l.hosts) == len(l.group.hosts) && len(l.hosts) > 1 && len(l.group.leaves) == len(l.hosts[0].rails)
		if x.reportLack(l, absent); !absent {
			continue
		}
		d := Departure{
			Kind: AbsentLeaf, Remedy: "Check the power and the uplinks of that leaf.",
			Evidence: fmt.Sprintf("no leaf has rail %v of the %d hosts on %s: %s", l.rail, len(l.hosts), x.listNodes(l.group.leaves),
				listed(l.hosts, func(h *host) string { return h.name })),
		}
		d.Cost, d.Load = railCost(len(l.class.rails)-1, len(l.class.rails))
		place := at(l.group.leaves[0], 0)
		if h := x.holeNear(l.group.leaves[0], holes); h != nil {
			h.explained, d.Ports, place = true, h.ports(), at(h.switches[0], h.numbers[0])
			d.Evidence += "; " + x.describeHole(h)
			d.Remedy = "Check the power of the leaf that belongs on those ports, and its uplinks."
		}
		x.report(place, d)
	}
	for _, h := range holes {
		if !h.explained && !h.wide {
			x.reportHole(h)
		}
	}
}

// holeNear returns the leaf's hole whose port numbers are closest to those of a leaf of the same group.
func (x *inference) holeNear(leaf int, holes []*hole) (best *hole) {
	uplinks := x.uplinks(leaf)
	if len(uplinks) == 0 {
		return nil
	}
	distance := func(h *hole) int { return max(h.numbers[0]-uplinks[0][1].Port, uplinks[0][1].Port-h.numbers[0]) }
	for _, h := range holes {
		if h.tier == 1 && !h.explained && (best == nil || distance(h) < distance(best)) {
			best = h
		}
	}
	return best
}

func (x *inference) describeHole(h *hole) string {
	ports := fmt.Sprintf("port %d is", h.numbers[0])
	if len(h.numbers) > 1 {
		ports = fmt.Sprintf("ports %s are", listed(h.numbers, strconv.Itoa))
	}
	return fmt.Sprintf("%s vacant on each of %s, among ports that lead to tier %d", ports, x.listNodes(h.switches), h.tier)
}

func (x *inference) reportHole(h *hole) {
	d := Departure{
		Kind: AbsentLeaf, Ports: h.ports(), Evidence: x.describeHole(h), Cost: "the hosts of that leaf have no route",
		Remedy: "Check the power of the switch that belongs on those ports, and its cables, unless the ports are kept free.",
	}
	if h.tier > 1 {
		left := x.spinesLeft(h)
		d.Kind, d.Load = AbsentSpine, float64(left+1)/float64(max(left, 1))
		d.Cost = fmt.Sprintf("the switches below it share %d upper switches in place of %d, which is %s more routes on each", left, left+1, percentMore(d.Load))
	}
	x.report(at(h.switches[0], h.numbers[0]), d)
}

// spinesLeft returns the number of upper switches of the pod that has lost one.
func (x *inference) spinesLeft(h *hole) int {
	if x.tier(h.switches[0]) < h.tier {
		return len(x.podOf[h.switches[0]].Upper)
	}
	// The hole was seen from above. The pod is the one with the fewest.
	left := 0
	for _, p := range x.Pods {
		if x.tier(p.Lower[0]) == h.tier-1 && len(p.Lower) > 1 && (left == 0 || len(p.Upper) < left) {
			left = len(p.Upper)
		}
	}
	return left
}
