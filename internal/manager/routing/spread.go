package routing

import (
	"math/bits"
	"slices"
)

// A spreader fills tables by arithmetic. Hosts are numbered along the leaves, and a switch
// sends host h by choice (h / divider) mod choices. On a regular tree every link then has
// the same load, and no two flows of a shift permutation share one.
type spreader struct {
	tables  *Tables
	shape   *shape
	ordinal []int32 // the number of each switch's first host
	moves   *moves  // which entries could not stay; nil if all are chosen afresh

	choices []channel
	slots   []uint8
	legal   [256]bool
}

func newSpreader(t *Tables, sh *shape, kept [][]uint8) *spreader {
	p := &spreader{tables: t, shape: sh, ordinal: make([]int32, t.net.size())}
	if kept != nil {
		p.moves = newMoves(t.net, kept)
	}
	next := int32(0)
	for _, u := range sh.walk {
		p.ordinal[u] = next
		next += t.net.hosts[u]
	}
	return p
}

// batchesAtOnce is how many batches fill searches before it writes. The LIDs of one batch lie all over a switch's
// row, so writing after each would bring all the tables into the cache each time.
const batchesAtOnce = 16

// fill writes every switch's entries, by the paths that a rank allows.
func (p *spreader) fill(rank []int32) {
	n := p.tables.net
	var searches []*search
	for dests := range slices.Chunk(p.shape.walk, batchesAtOnce*batchSize) {
		batches := slices.Collect(slices.Chunk(dests, batchSize))
		for i, batch := range batches {
			if i == len(searches) {
				searches = append(searches, newSearch(n, rank))
			}
			searches[i].run(batch)
		}
		for u := range int32(n.size()) {
			for i, batch := range batches {
				p.eachClass(searches[i], u, func(alike uint64) {
					for ; alike != 0; alike &= alike - 1 {
						p.assign(u, batch[bits.TrailingZeros64(alike)])
					}
				})
			}
		}
		for _, d := range dests {
			p.tables.deliver(d)
		}
	}
}

// eachClass visits each set of destinations for which switch u has the same choices, with
// those choices and their slots in place.
func (p *spreader) eachClass(s *search, u int32, visit func(alike uint64)) {
	allowed := s.allowed[s.net.first[u]:s.net.first[u+1]]
	var rest uint64
	for _, word := range allowed {
		rest |= word
	}
	for rest != 0 {
		alike := p.choose(s.net.out(u), allowed, rest)
		rest &^= alike
		p.slots = weightedSlots(p.slots[:0], p.choices)
		visit(alike)
	}
}

// deliver writes a switch's entries for its own ends.
func (t *Tables) deliver(u int32) {
	row := t.row(u)
	for _, tg := range t.net.targets[u] {
		for k := range tg.count {
			row[tg.lid+k] = tg.port
		}
	}
}

// choose sets the choices for the first destination in rest, and returns all of the
// destinations that have the same ones.
func (p *spreader) choose(out []channel, allowed []uint64, rest uint64) uint64 {
	p.forget()
	first := rest & -rest
	for i, word := range allowed {
		if word&first == 0 {
			rest &^= word
			continue
		}
		rest &= word
		p.choices = append(p.choices, out[i])
		p.legal[out[i].port] = true
	}
	return rest
}

// weightedSlots lists the ports of some channels so that neighbours take turns, and each cable
// comes up in proportion to its rate.
func weightedSlots(slots []uint8, choices []channel) []uint8 {
	const shares = 4 // the turns of the fastest cable, if rates differ
	fastest, even := choices[0].gbps, true
	for _, c := range choices {
		even = even && c.gbps == choices[0].gbps
		fastest = max(fastest, c.gbps)
	}
	if even {
		return interleave(slots, choices)
	}
	for turn := range shares {
		slots = interleave(slots, slices.DeleteFunc(slices.Clone(choices), func(c channel) bool {
			return c.gbps/fastest*shares < float32(shares-turn)-0.5
		}))
	}
	return slots
}

// interleave appends each neighbour's first cable, then each one's second, and so on.
func interleave(slots []uint8, choices []channel) []uint8 {
	for turn, end := 0, len(slots)+len(choices); len(slots) < end; turn++ {
		nth := 0
		for i, c := range choices {
			if nth++; i == 0 || c.to != choices[i-1].to {
				nth = 0
			}
			if nth == turn {
				slots = append(slots, c.port)
			}
		}
	}
	return slots
}

// assign writes the entries of switch u for the ends of switch d.
func (p *spreader) assign(u, d int32) {
	row, slots := p.tables.row(u), p.slots
	if p.moves != nil && p.moves.keepAll(row, u, d, &p.legal) {
		return
	}
	if port := slots[0]; len(slots) == 1 {
		for _, lid := range p.tables.net.lidsOf[d] {
			row[lid] = port
		}
	} else {
		p.takeTurns(row, u, d)
	}
	if p.moves != nil {
		p.moves.keepSome(row, u, d, &p.legal)
	}
}

// takeTurns is assign for a switch that has a choice. The LIDs of one end take successive slots, which lead to different neighbours.
func (p *spreader) takeTurns(row []uint8, u, d int32) {
	slots := p.slots
	size, divider, ordinal := uint32(len(slots)), uint32(p.shape.divider[u]), uint32(p.ordinal[d])
	if first, last := p.choices[0].to, p.choices[len(p.choices)-1].to; first != last && p.shape.level[first] < p.shape.level[u] {
		// Several children lead to d. Choose among them as d's side does on its way up.
		divider = uint32(p.shape.below[u])
	}
	slot, rest := ordinal/divider%size, ordinal%divider
	for _, tg := range p.tables.net.targets[d] {
		row[tg.lid] = slots[slot]
		for k := int32(1); k < tg.count; k++ {
			row[tg.lid+k] = slots[(slot+uint32(k))%size]
		}
		if !tg.host {
			continue
		}
		if rest++; rest == divider {
			if rest, slot = 0, slot+1; slot == size {
				slot = 0
			}
		}
	}
}

// chooseNeighbour makes the choices the cables to one switch.
func (p *spreader) chooseNeighbour(out []channel, v int32) {
	p.forget()
	for _, c := range out {
		if c.to == v {
			p.choices = append(p.choices, c)
			p.legal[c.port] = true
		}
	}
	p.slots = weightedSlots(p.slots[:0], p.choices)
}

func (p *spreader) forget() {
	for _, c := range p.choices {
		p.legal[c.port] = false
	}
	p.choices = p.choices[:0]
}
