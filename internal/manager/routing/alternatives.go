package routing

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
)

// Alternatives are the ports of one switch that are as good as its route, for each LID.
type Alternatives struct {
	// Group has an index into Ports for each LID. Group 0 is empty.
	Group []uint16
	Ports [][]uint8
}

// adaptivePrefix starts the names of the engines of NVIDIA's OpenSM that route adaptively.
const adaptivePrefix = "ar_"

// Fixed returns the engine that gives e's routes and does not ask for adaptive routing.
func (e Engine) Fixed() Engine {
	if strings.HasPrefix(string(e), adaptivePrefix) {
		return standIns[e].engine
	}
	return e
}

// IsAdaptive reports whether the options ask for adaptive routing.
func (o *Options) IsAdaptive() bool { return o.Adaptive || o.Engine != o.Engine.Fixed() }

// adapt sets t.Alternatives, or warns that there are none. Packets must be able to take any of them
// and still form no credit loop. Only up/down and fat-tree routes can promise that.
func (t *Tables) adapt() {
	if t.rank == nil {
		t.Warnings = append(t.Warnings, fmt.Sprintf("adaptive routing is off: it needs the fattree or updown engine, and this fabric has %s; "+
			"set \"routing: ar_updn\" in its file", t.Engine))
		return
	}
	if all := t.findAlternatives(); slices.ContainsFunc(all, Alternatives.offerChoice) {
		t.Alternatives = all
	} else {
		t.Warnings = append(t.Warnings, "adaptive routing changes nothing here: no switch has two equally good ports towards any other")
	}
}

func (a Alternatives) offerChoice() bool {
	return slices.ContainsFunc(a.Ports, func(ports []uint8) bool { return len(ports) > 1 })
}

func (t *Tables) findAlternatives() []Alternatives {
	n := t.net
	all, s, p := make([]Alternatives, n.size()), newSearch(n, t.rank), new(spreader)
	for i := range all {
		all[i] = Alternatives{Group: make([]uint16, n.lids), Ports: [][]uint8{nil}}
	}
	for dests := range slices.Chunk(sequence(n.size()), batchSize) {
		s.run(dests)
		for u := range int32(n.size()) {
			a := &all[n.outer[u]]
			p.eachClass(s, u, func(alike uint64) {
				group := slices.IndexFunc(a.Ports, func(ports []uint8) bool { return slices.Equal(ports, p.slots) })
				if group < 0 {
					group, a.Ports = len(a.Ports), append(a.Ports, slices.Clone(p.slots))
				}
				for ; alike != 0; alike &= alike - 1 {
					for _, tg := range n.targets[dests[bits.TrailingZeros64(alike)]] {
						for k := range tg.count {
							a.Group[tg.lid+k] = uint16(group)
						}
					}
				}
			})
		}
	}
	return all
}
