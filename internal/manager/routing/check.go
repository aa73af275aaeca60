package routing

import (
	"cmp"
	"fmt"
	"slices"
)

// maxFaults is how many examples a report gives.
const maxFaults = 10

// A Report is the verdict on one subnet's tables.
type Report struct {
	Switches int `json:"switches"`
	Ends     int `json:"ends"`
	// Why says where the routes came from, if that is known.
	Why string `json:"why,omitempty"`
	// Paths counts one from each end to each LID of every other; Unreachable those that fail.
	Paths       int64 `json:"paths"`
	Unreachable int64 `json:"unreachable"`
	// UnreachableSwitches counts the failing paths from a host to a switch's own LID, and back.
	UnreachableSwitches int64 `json:"unreachable_switches"`
	// Faults gives the causes of some of those failures.
	Faults []string `json:"faults"`
	// CreditLoop names the ports of a loop that traffic between ends can form.
	CreditLoop string `json:"credit_loop,omitempty"`
	// LanesUnknown says that CreditLoop was found with all paths on one lane, because their service
	// levels are not known. Routes that use several lanes may be free of loops all the same.
	LanesUnknown bool `json:"lanes_unknown,omitempty"`
	// Warnings do not change the verdict. They are about engines that stand in for others, and about
	// the rare traffic between switches and their aggregation nodes.
	Warnings []string `json:"warnings"`
	Lanes    int      `json:"lanes"`
	// Hops[n] counts the paths that cross n switches.
	Hops []int64 `json:"hops"`
	// Links lists each direction of each cable between switches, busiest first.
	Links []LinkLoad `json:"links"`
	// Failures is there if it was asked for.
	Failures *Failures `json:"failures,omitempty"`
}

// A LinkLoad is how many routes between hosts take one direction of a cable.
type LinkLoad struct {
	From   string  `json:"from"`
	To     string  `json:"to"`
	Gbps   float64 `json:"gbps"`
	Routes int     `json:"routes"`
}

// OK reports whether every path arrives and none can deadlock.
func (r *Report) OK() bool {
	return r.Unreachable == 0 && r.UnreachableSwitches == 0 && r.CreditLoop == ""
}

// AssumeOneLane notes that the service levels of the paths are not known, and why.
func (r *Report) AssumeOneLane(reason string) {
	r.LanesUnknown = r.CreditLoop != ""
	r.Warnings = append(r.Warnings, "all paths are taken to use one lane, because "+reason)
}

// Busiest returns the most routes on any link.
func (r *Report) Busiest() int {
	if len(r.Links) == 0 {
		return 0
	}
	return r.Links[0].Routes
}

// A checker holds the state of one Check.
type checker struct {
	Report
	tables    *Tables
	net       *network
	tracer    *tracer
	ends, all *waits
	load      []int32
	senders   []int64 // the ends of each switch
	rare      int64   // failed paths that join no host
	reported  map[Port]bool
}

// Check follows every route in the tables. Each multicast tree, given as the ports that
// its group leaves switches by, takes part in the search for credit loops on lane 0.
func Check(t *Tables, multicast ...[]Port) *Report {
	n, g := t.net, t.Graph()
	c := &checker{
		Report: Report{Switches: n.size(), Ends: len(g.Ends), Why: t.Why, Lanes: t.Lanes, Faults: []string{}, Warnings: append([]string{}, t.Warnings...), Hops: []int64{}},
		tables: t, net: n, tracer: newTracer(t), ends: newWaits(t), all: newWaits(t),
		load: make([]int32, len(n.chans)), senders: make([]int64, n.size()), reported: make(map[Port]bool),
	}
	c.countEnds()
	for d := range int32(n.size()) {
		for _, tg := range n.targets[d] {
			for lid := tg.lid; lid < tg.lid+tg.count; lid++ {
				c.checkLID(d, tg, lid)
			}
		}
	}
	for _, tree := range multicast {
		c.ends.addTree(n.channelsAt(tree))
	}
	if loop := c.ends.loop(); loop != nil {
		c.CreditLoop = loop.Describe(g)
	} else if loop := c.all.loop(); loop != nil {
		c.Warnings = append(c.Warnings, "traffic to and from the switches' own ports can form a credit loop: "+loop.Describe(g))
	}
	if c.rare > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%d paths from one switch or aggregation node to another do not arrive", c.rare))
	}
	c.listLinks()
	return &c.Report
}

// countEnds also fails the paths to ends that have no LID.
func (c *checker) countEnds() {
	g := c.net.graph
	for _, e := range g.Ends {
		c.senders[c.net.inner[e.At.Switch]]++
		if e.LID == 0 {
			c.Paths += int64(len(g.Ends) - 1)
			c.Unreachable += int64(len(g.Ends) - 1)
			c.fault(fmt.Sprintf("%s has no LID that a table delivers to it", cmp.Or(e.Name, e.GUID.String())))
		}
	}
}

func (c *checker) fault(text string) {
	if len(c.Faults) < maxFaults {
		c.Faults = append(c.Faults, text)
	}
}

func (c *checker) checkLID(d int32, tg target, lid int32) {
	tr := c.tracer
	tr.trace(d, tg.port, lid)
	c.all.add(tr, d, true)
	if tg.end != none {
		c.ends.add(tr, d, false)
	}
	if tg.host {
		tr.addLoad(c.load)
	}
	for u, hops := range tr.hops {
		senders := c.senders[u]
		if int32(u) == d && tg.end != none {
			senders--
		}
		if tg.end != none {
			c.Paths += senders
		}
		switch {
		case hops == none:
			c.countLost(int32(u), senders, tg, lid)
		case tg.end != none && senders > 0:
			for len(c.Hops) <= int(hops)+1 {
				c.Hops = append(c.Hops, 0)
			}
			c.Hops[hops+1] += senders
		}
	}
}

// countLost accounts for the paths from switch u and its ends to a LID that they cannot reach.
func (c *checker) countLost(u int32, senders int64, tg target, lid int32) {
	before, hosts := c.Unreachable+c.UnreachableSwitches, int64(c.net.hosts[u])
	switch {
	case tg.host:
		c.Unreachable += senders
		c.UnreachableSwitches++
	case tg.end != none:
		c.Unreachable += hosts
		c.rare += senders - hosts + 1
	default:
		c.UnreachableSwitches += hosts
		c.rare += senders - hosts + 1
	}
	if c.Unreachable+c.UnreachableSwitches > before && len(c.Faults) < maxFaults {
		c.explain(u, tg, lid)
	}
}

// explain finds the switch at which a path goes wrong. Each port is reported once.
func (c *checker) explain(u int32, tg target, lid int32) {
	n, g := c.net, c.net.graph
	for steps := 0; steps < n.size() && c.tracer.next[u] >= 0; steps++ {
		u = n.chans[c.tracer.next[u]].to
	}
	at := Port{int(n.outer[u]), c.tables.row(u)[lid]}
	if c.reported[at] {
		return
	}
	c.reported[at] = true
	what := fmt.Sprintf("LID %d (%s)", lid, c.ownerName(tg))
	switch name := g.switchName(at.Switch); {
	case c.tracer.next[u] >= 0:
		c.fault(fmt.Sprintf("packets for %s go round in a circle through %s", what, g.PortName(at)))
	case at.Number == NoRoute:
		c.fault(fmt.Sprintf("%s has no route to %s", name, what))
	case at.Number == 0 || slices.ContainsFunc(g.Ends, func(e End) bool { return e.At == at }):
		c.fault(fmt.Sprintf("%s delivers %s to port %d, where it does not belong", name, what, at.Number))
	default:
		c.fault(fmt.Sprintf("%s sends %s to port %d, which has no link", name, what, at.Number))
	}
}

func (c *checker) ownerName(tg target) string {
	g := c.net.graph
	if tg.end != none {
		return cmp.Or(g.Ends[tg.end].Name, g.Ends[tg.end].GUID.String())
	}
	return g.switchName(slices.IndexFunc(g.Switches, func(s Switch) bool { return int32(s.LID) == tg.lid }))
}

func (c *checker) listLinks() {
	n, g := c.net, c.net.graph
	c.Links = make([]LinkLoad, 0, len(n.chans))
	for _, cable := range g.Cables {
		for _, way := range [][2]Port{{cable.A, cable.B}, {cable.B, cable.A}} {
			if i := n.at(n.inner[way[0].Switch], way[0].Number); i != none {
				c.Links = append(c.Links, LinkLoad{g.PortName(way[0]), g.PortName(way[1]), cable.Gbps, int(c.load[i])})
			}
		}
	}
	slices.SortStableFunc(c.Links, func(a, b LinkLoad) int { return cmp.Compare(b.Routes, a.Routes) })
}
