package routing

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"
)

// A Failure is what the loss of one switch, or of one cable between switches, would do.
type Failure struct {
	// Name is a switch, or the two ports of a cable.
	Name string `json:"name"`
	// CutOff counts the host ports that would lose their way to most of the others.
	CutOff int `json:"cut_off"`
	// Routes counts those that cross it now.
	Routes int `json:"routes"`
	// After is the capacity once the manager has routed round it. It is nil if hosts are cut
	// off, and in a large subnet for all but the failures that look worst.
	After *Capacity `json:"after,omitempty"`

	// pressure estimates the harm: the routes that must move, for each Gb/s that is left to take them.
	pressure float64
	// without takes the switch or the cable out of a copy of the graph.
	without func(*Graph)
}

// Failures ranks the single failures of a subnet, worst first.
type Failures struct {
	Now      Capacity  `json:"now"`
	Switches []Failure `json:"switches"`
	Cables   []Failure `json:"cables"`
}

// rerouteWork bounds the table entries that are computed for each of the two lists, and so the time: a few seconds.
const rerouteWork = 100_000_000

// RankFailures tries the loss of each switch and of each cable between switches. Options are those of the subnet's manager.
func RankFailures(t *Tables, o Options) *Failures {
	n, now := t.net, measure(t)
	ranked := &Failures{Now: now.capacity(), Switches: []Failure{}, Cables: []Failure{}}
	bySwitch, byChannel := n.cutOffs()
	inUse := make([]float64, n.size()) // the rates of each switch's channels that have routes
	for i, c := range n.chans {
		if now.load[i] > 0 {
			inUse[c.from] += float64(c.gbps)
		}
	}
	pressure := func(u int32, routes int32, gbps float32) float64 {
		return float64(routes) / max(inUse[u]-float64(gbps), 1e-9)
	}
	for u := range int32(n.size()) {
		f := Failure{Name: n.graph.switchName(int(n.outer[u])), CutOff: int(bySwitch[u]), without: func(g *Graph) { g.isolate(int(n.outer[u])) }}
		for cables := n.out(u); len(cables) > 0; {
			peer, routes, gbps := cables[0].to, int32(0), float32(0)
			for ; len(cables) > 0 && cables[0].to == peer; cables = cables[1:] {
				routes, gbps = routes+now.load[n.at(peer, cables[0].farPort)], gbps+cables[0].gbps
			}
			f.Routes, f.pressure = f.Routes+int(routes), max(f.pressure, pressure(peer, routes, gbps))
		}
		ranked.Switches = append(ranked.Switches, f)
	}
	for k, cable := range n.graph.Cables {
		i, back := n.at(n.inner[cable.A.Switch], cable.A.Number), n.at(n.inner[cable.B.Switch], cable.B.Number)
		if i == none {
			continue // it joins a switch to itself
		}
		c := n.chans[i]
		ranked.Cables = append(ranked.Cables, Failure{
			Name: n.graph.PortName(cable.A) + " - " + n.graph.PortName(cable.B), CutOff: int(max(byChannel[i], byChannel[back])), Routes: int(now.load[i] + now.load[back]),
			pressure: max(pressure(c.from, now.load[i], c.gbps), pressure(c.to, now.load[back], c.gbps)),
			without:  func(g *Graph) { g.Cables = slices.Delete(g.Cables, k, k+1) },
		})
	}
	o.Previous = t
	ranked.rank(ranked.Switches, o)
	ranked.rank(ranked.Cables, o)
	return ranked
}

func measure(t *Tables) *meter {
	m := newMeter(t)
	for d, tg := range t.net.hostTargets {
		m.add(d, tg)
	}
	return m
}

// isolate takes away all the cables of a switch.
func (g *Graph) isolate(s int) {
	g.Cables = slices.DeleteFunc(g.Cables, func(c Cable) bool { return c.A.Switch == s || c.B.Switch == s })
}

// rank routes round as many of the failures as the work allows, on all cores, and sorts them.
func (r *Failures) rank(list []Failure, o Options) {
	slices.SortStableFunc(list, func(a, b Failure) int { return cmp.Or(b.CutOff-a.CutOff, cmp.Compare(b.pressure, a.pressure)) })
	n := o.Previous.net
	tries := max(rerouteWork/(n.size()*n.lids+1), 3)
	var work sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i := range list {
		if f := &list[i]; f.CutOff == 0 && f.Routes == 0 {
			f.After = &r.Now
		} else if f.CutOff == 0 && tries > 0 {
			tries--
			cores <- struct{}{}
			work.Go(func() {
				g := *n.graph
				g.Cables = slices.Clone(g.Cables)
				f.without(&g)
				f.After = new(measure(Route(&g, o)).capacity())
				<-cores
			})
		}
	}
	work.Wait()
	unknown := Capacity{AllToAllGbps: math.Inf(1)} // sorts last
	left := func(f Failure) Capacity { return *cmp.Or(f.After, &unknown) }
	slices.SortStableFunc(list, func(a, b Failure) int {
		return cmp.Or(b.CutOff-a.CutOff, cmp.Compare(left(a).AllToAllGbps, left(b).AllToAllGbps), left(b).Busiest-left(a).Busiest, b.Routes-a.Routes)
	})
}

// cutOffs returns, for the loss of each switch and of each channel's cable, how many host ports would be
// outside the largest part that is left. It finds articulation points and bridges by one depth-first search.
func (n *network) cutOffs() (bySwitch, byChannel []int32) {
	bySwitch, byChannel = make([]int32, n.size()), make([]int32, len(n.chans))
	entered, clock := make([]int32, n.size()), int32(0)
	var all int32 // the hosts that the present search can reach
	// visit returns the hosts below u, and the earliest switch that another cable leads to from there.
	var visit func(u, cameBy int32) (hosts, earliest int32)
	visit = func(u, cameBy int32) (hosts, earliest int32) {
		clock++
		entered[u], hosts, earliest = clock, n.hosts[u], clock
		rest, largest := all-n.hosts[u], int32(0)
		for i := n.first[u]; i < n.first[u+1]; i++ {
			switch c := n.chans[i]; {
			case i == cameBy:
			case entered[c.to] != 0:
				earliest = min(earliest, entered[c.to])
			default:
				below, reach := visit(c.to, n.at(c.to, c.farPort))
				if hosts, earliest = hosts+below, min(earliest, reach); reach >= entered[u] {
					rest, largest = rest-below, max(largest, below)
				}
				if reach > entered[u] {
					byChannel[i] = min(below, all-below)
				}
			}
		}
		bySwitch[u] = all - max(rest, largest)
		return hosts, earliest
	}
	for root := range int32(n.size()) {
		if entered[root] != 0 {
			continue
		}
		all = 0
		for u, hops := range n.distances(root) {
			if hops != none {
				all += n.hosts[u]
			}
		}
		visit(root, none)
	}
	return bySwitch, byChannel
}
