package routing

import "math"

// Capacity is what a subnet's routes let its hosts send.
type Capacity struct {
	// Routes counts one from each host port to each other that it reaches, by that port's first LID.
	Routes int64 `json:"routes"`
	// Busiest is the most of them on one direction of a cable between switches.
	Busiest int `json:"busiest_link"`
	// CableGbps adds up the rates of the cables between switches that have a route, each once.
	CableGbps float64 `json:"cable_gbps"`
	// AllToAllGbps is what each host port can send when all send evenly to all. The busiest link or the
	// slowest host sets it. It is a data rate, before headers.
	AllToAllGbps float64 `json:"all_to_all_gbps"`
}

// An Effect is what a change has done to the routes of a subnet.
type Effect struct {
	Before Capacity `json:"before"`
	After  Capacity `json:"after"`
	// Moved counts the routes that were there before and after, and now take other cables.
	Moved int64 `json:"moved"`
}

// A meter adds up the routes of one set of tables.
type meter struct {
	*tracer
	load   []int32
	routes int64
}

func newMeter(t *Tables) *meter {
	return &meter{tracer: newTracer(t), load: make([]int32, len(t.net.chans))}
}

// hostTargets yields each host port, with its switch.
func (n *network) hostTargets(yield func(int32, target) bool) {
	for d, targets := range n.targets {
		for _, tg := range targets {
			if tg.host && !yield(int32(d), tg) {
				return
			}
		}
	}
}

// add counts the routes to a host port of switch d.
func (m *meter) add(d int32, tg target) {
	m.trace(d, tg.port, tg.lid)
	m.addLoad(m.load)
	m.routes += int64(max(m.flow[d]-1, 0)) * int64(min(len(m.order), 1))
}

func (m *meter) capacity() Capacity {
	n := m.tables.net
	c, hosts := Capacity{Routes: m.routes, AllToAllGbps: math.Inf(1)}, 0
	for _, tg := range n.hostTargets {
		if hosts++; n.graph.Ends[tg.end].Gbps > 0 {
			c.AllToAllGbps = min(c.AllToAllGbps, n.graph.Ends[tg.end].Gbps)
		}
	}
	for i, ch := range n.chans {
		routes := m.load[i]
		if routes > 0 {
			c.Busiest, c.AllToAllGbps = max(c.Busiest, int(routes)), min(c.AllToAllGbps, float64(ch.gbps)*float64(hosts-1)/float64(routes))
		}
		if ch.from < ch.to && routes+m.load[n.at(ch.to, ch.farPort)] > 0 {
			c.CableGbps += float64(ch.gbps)
		}
	}
	if m.routes == 0 || math.IsInf(c.AllToAllGbps, 1) {
		c.AllToAllGbps = 0
	}
	return c
}

// Compare measures two sets of tables of one subnet. Switches are matched by name, and hosts by the
// port that they are cabled to, so a unit that was replaced is the same one.
func Compare(before, after *Tables) Effect {
	old, now := newMeter(before), newMeter(after)
	byName := make(map[string]int32, before.net.size())
	for u := range int32(before.net.size()) {
		byName[before.net.info(u).Name] = u + 1
	}
	was := make([]int32, after.net.size()) // each switch's number before, or none
	for u := range was {
		was[u] = byName[after.net.info(int32(u)).Name] - 1
	}
	type place struct {
		at   int32
		port uint8
	}
	earlier := map[place]target{}
	for d, tg := range before.net.hostTargets {
		earlier[place{d, tg.port}] = tg
	}
	var moved int64
	differs := make([]bool, after.net.size())
	for d, tg := range after.net.hostTargets {
		now.add(d, tg)
		oldTarget, there := earlier[place{was[d], tg.port}]
		if !there {
			continue
		}
		delete(earlier, place{was[d], tg.port})
		old.add(was[d], oldTarget)
		for _, u := range now.order { // each comes after the switch that it sends to
			arrived := was[u] != none && old.hops[was[u]] != none
			differs[u] = u != d && (!arrived || differs[after.net.chans[now.next[u]].to] || after.row(u)[tg.lid] != before.row(was[u])[oldTarget.lid])
			if arrived && differs[u] {
				moved += int64(min(after.net.hosts[u], before.net.hosts[was[u]]))
			}
		}
	}
	for at, tg := range earlier {
		old.add(at.at, tg)
	}
	return Effect{old.capacity(), now.capacity(), moved}
}
