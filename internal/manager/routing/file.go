package routing

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// Tables lays the dump over a graph. The result's graph is a copy that has the dump's own
// LIDs; a port that the dump does not know has LID 0 there.
func (d *Dump) Tables(g *Graph) (*Tables, error) {
	copied := &Graph{Switches: slices.Clone(g.Switches), Ends: slices.Clone(g.Ends), Cables: g.Cables}
	rows, found := make([][]uint8, len(g.Switches)), 0
	for i, s := range g.Switches {
		if rows[i] = d.rows[s.GUID]; rows[i] != nil {
			found++
		}
	}
	if found == 0 && len(g.Switches) > 0 {
		return nil, fmt.Errorf("none of the %d switches in %s has a GUID of this subnet: give the topology that it was taken from", len(d.rows), d.Name)
	}
	named := make(map[wire.GUID][]wire.LID)
	for lid, guid := range d.owners {
		named[guid] = append(named[guid], lid)
	}
	// Where the file names no owner, a LID belongs to the port that it is delivered to.
	delivered := d.deliveries(g, rows)
	lidsOf := func(guid wire.GUID, at Port) (wire.LID, uint8) {
		if lids := named[guid]; lids != nil {
			return lidRange(lids)
		}
		return lidRange(delivered[at])
	}
	for i := range copied.Switches {
		s := &copied.Switches[i]
		s.LID, s.LMC = lidsOf(s.GUID, Port{Switch: i})
	}
	for i := range copied.Ends {
		e := &copied.Ends[i]
		e.LID, e.LMC = lidsOf(e.GUID, e.At)
	}
	t := NewTables(copied, rows)
	t.Why = "the routes come from " + d.Name
	return t, nil
}

// deliveries returns the LIDs without a named owner that go to each port but the cables'.
func (d *Dump) deliveries(g *Graph, rows [][]uint8) map[Port][]wire.LID {
	n := newNetwork(g)
	named := make([]bool, 1<<16)
	for lid := range d.owners {
		named[lid] = true
	}
	delivered := make(map[Port][]wire.LID)
	for i, row := range rows {
		for lid, port := range row {
			if port != NoRoute && !named[lid] && n.at(n.inner[i], port) == none {
				delivered[Port{i, port}] = append(delivered[Port{i, port}], wire.LID(lid))
			}
		}
	}
	return delivered
}

// lidRange returns the largest aligned range that starts at the least of some LIDs.
func lidRange(lids []wire.LID) (base wire.LID, lmc uint8) {
	const maxLMC = 7
	if len(lids) == 0 {
		return 0, 0
	}
	slices.Sort(lids)
	run := 1
	for run < len(lids) && lids[run] == lids[0]+wire.LID(run) {
		run++
	}
	return lids[0], uint8(min(bits.Len(uint(run))-1, bits.TrailingZeros16(uint16(lids[0])), maxLMC))
}

// fromFile gives each port the routes that the file has for its GUID. Where those do not
// arrive, as after a fault, the switches on the broken part take computed ones.
func (r *router) fromFile() (*Tables, error) {
	if r.File == nil {
		return nil, errors.New("no file of routes was given")
	}
	n := r.net
	source, err := r.File.Tables(n.graph)
	if err != nil {
		return nil, err
	}
	t := blankTables(n)
	var computed *Tables
	tr, replaced := newTracer(t), 0
	for d := range int32(n.size()) {
		for _, tg := range n.targets[d] {
			for lid := tg.lid; lid < tg.lid+tg.count; lid++ {
				t.copyColumn(source, d, tg, lid)
				if tr.trace(d, tg.port, lid); len(tr.order) == n.size() {
					continue
				}
				if computed == nil {
					computed = r.auto()
				}
				replaced += t.replaceBroken(computed, tr.hops, lid)
			}
		}
	}
	if t.Why = "; the routes come from " + r.File.Name; replaced > 0 {
		t.Why += fmt.Sprintf(", but for %d entries that were missing or led nowhere", replaced)
		t.Warnings = []string{fmt.Sprintf("%d entries of %s were missing or led nowhere, and softib computed others", replaced, r.File.Name)}
	}
	return t, nil
}

// copyColumn takes the entries for one LID from tables that know its port by other LIDs.
func (t *Tables) copyColumn(source *Tables, d int32, tg target, lid int32) {
	base, lmc := source.net.info(d).LID, source.net.info(d).LMC
	if tg.end != none {
		base, lmc = source.Graph().Ends[tg.end].LID, source.Graph().Ends[tg.end].LMC
	}
	for s := 0; s < len(t.Ports) && base != 0; s++ {
		t.Ports[s][lid] = source.Ports[s][int32(base)+(lid-tg.lid)%(1<<lmc)]
	}
}

func (t *Tables) replaceBroken(computed *Tables, hops []int32, lid int32) (replaced int) {
	for u := range int32(len(hops)) {
		if port := computed.row(u)[lid]; hops[u] == none && t.row(u)[lid] != port {
			t.row(u)[lid] = port
			replaced++
		}
	}
	return replaced
}
