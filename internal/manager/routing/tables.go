package routing

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// NoRoute is the table entry of a LID that a switch cannot reach.
const NoRoute = 0xFF

// Tables are the routes of one graph. They are never changed once made, and neither may
// the graph be.
type Tables struct {
	// Ports[s][lid] is the port by which Graph.Switches[s] forwards a LID. Rows that
	// Route made all end at the highest LID in use.
	Ports [][]uint8
	// Engine made the tables, and Why is a sentence that gives the reason for it.
	Engine Engine
	Why    string
	// Warnings say where these routes are not those that were asked for.
	Warnings []string
	// Lanes is how many service levels the routes use. If it is above 1, each SL below it
	// must map to the VL of the same number on every cable between switches.
	Lanes int
	// Alternatives is indexed like Ports. It is nil unless adaptive routing was asked for, and can act.
	Alternatives []Alternatives

	net    *network
	levels []wire.SL // by source and destination switch; nil on one lane
	rank   []int32   // the up/down order, if the engine has one
	tree   []int32   // the channel to each switch's parent for multicast, if rank does not give it
	before *Tables   // the previous tables, if balancing was put off
}

// Hurried reports whether balancing was put off. [Route] makes up for that when it is
// given these tables as the previous ones.
func (t *Tables) Hurried() bool { return t != nil && t.before != nil }

// NewTables wraps rows that were read from switches or from a file, for [Check] or as
// [Options.Previous]. Rows are indexed like g.Switches, and may be short or nil.
func NewTables(g *Graph, rows [][]uint8) *Tables {
	t := &Tables{Ports: slices.Clone(rows), Engine: File, Lanes: 1, net: newNetwork(g)}
	for s, row := range rows {
		t.Ports[s] = padded(row, t.net.lids)
	}
	return t
}

// padded returns a row, or a copy of it that is long enough for so many LIDs.
func padded(row []uint8, lids int) []uint8 {
	if len(row) >= lids {
		return row
	}
	return slices.Concat(row, filled[uint8](lids-len(row), NoRoute))
}

func blankTables(n *network) *Tables {
	t := &Tables{Ports: make([][]uint8, n.size()), Lanes: 1, net: n}
	blank := filled[uint8](n.lids, NoRoute)
	for s := range t.Ports {
		t.Ports[s] = slices.Clone(blank)
	}
	return t
}

// Graph returns the graph that the tables route.
func (t *Tables) Graph() *Graph { return t.net.graph }

// SameRoutes reports whether two sets of tables have the same switches with the same entries.
func (t *Tables) SameRoutes(other *Tables) bool {
	if t.net.size() != other.net.size() {
		return false
	}
	for u := range int32(t.net.size()) {
		if t.net.info(u).GUID != other.net.info(u).GUID || !slices.Equal(t.row(u), other.row(u)) {
			return false
		}
	}
	return true
}

func (t *Tables) row(u int32) []uint8 { return t.Ports[t.net.outer[u]] }

// SL returns the service level for paths between the ends of two switches, which are
// indexes into Graph.Switches. It is the same in both directions.
func (t *Tables) SL(from, to int) wire.SL { return t.level(t.net.inner[from], t.net.inner[to]) }

func (t *Tables) level(from, to int32) wire.SL {
	if t.levels == nil {
		return 0
	}
	return t.levels[int(from)*t.net.size()+int(to)]
}

// rowsFor returns the rows that may be kept in another network, by its numbering. It
// returns nil if that network has gained a cable or a switch, or a rate has changed. The old
// routes would still work then, but would not use the new capacity. A drained switch adds none.
func (t *Tables) rowsFor(n *network) [][]uint8 {
	if t == nil {
		return nil
	}
	old := t.net
	known := old.byGUID()
	rows := make([][]uint8, n.size())
	for u := range int32(n.size()) {
		was, ok := known[n.info(u).GUID]
		if !ok && n.drained[u] {
			rows[u] = padded(nil, n.lids)
			continue
		} else if !ok || old.drained[was] && !n.drained[u] {
			return nil
		}
		for _, c := range n.out(u) {
			if i := old.at(was, c.port); !n.drained[u] && !n.drained[c.to] && (i == none || old.chans[i].gbps != c.gbps) {
				return nil
			}
		}
		rows[u] = padded(t.row(was), n.lids)
	}
	return rows
}

// Levels returns the service levels that the tables plan, for a graph of the same switches
// in any order. Switches hold no record of which SL a path should take; only their manager does.
func (t *Tables) Levels(g *Graph) Levels {
	known, at := t.net.byGUID(), make([]int32, g.maxLID()+1)
	note := func(lid wire.LID, lmc uint8, s int) {
		for k := range 1 << lmc {
			at[int(lid)+k] = known[g.Switches[s].GUID]
		}
	}
	for i, s := range g.Switches {
		note(s.LID, s.LMC, i)
	}
	for _, e := range g.Ends {
		note(e.LID, e.LMC, e.At.Switch)
	}
	return func(from int, to wire.LID) (wire.SL, bool) { return t.level(at[g.Ends[from].LID], at[to]), true }
}
