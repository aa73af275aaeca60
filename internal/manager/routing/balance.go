package routing

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// balanceWork bounds a balancer's steps, each some nanoseconds. It is a count and not
	// a time, so that the tables do not depend on the machine.
	balanceWork = 22_000_000
	// idleWork is how much of that may go on passes that do not relieve the busiest link.
	idleWork = 5_000_000
	// repairWork bounds the work after a fault: no new pass starts once this much is spent.
	repairWork = 4_000_000
	// balancePasses is the most times that it goes over all destinations.
	balancePasses = 24
)

// A balancer lowers the load on the busiest links under all-to-all traffic. It changes one
// table entry at a time, whenever that lowers the sum over all channels of a high power
// of load over rate.
type balancer struct {
	tables *Tables
	net    *network
	search *search
	moves  *moves // the only entries that may change, or nil for all
	work   int

	load      []int32   // routes on each channel
	scale     []float64 // turns a load into a share of the busiest channel's
	unit      []float64 // the price of one more route
	hot       []bool    // channels worth relieving in this pass
	squarings int       // the power is 2 to this

	// For the present destination switch:
	order   []int32 // the switches that reach it, nearest first
	first   []int32 // by position in order: where the switch's choices start
	choices []int32
	fixed   []bool // by switch: none of its entries may change
	// For a few of its LIDs, interleaved by switch:
	nexts, flows []int32
	// For the present LID:
	next, flow []int32
	cost       []float64
}

func newBalancer(t *Tables, s *search, m *moves) *balancer {
	n := t.net
	return &balancer{
		tables: t, net: n, search: s, moves: m, fixed: filled(n.size(), m != nil), load: make([]int32, len(n.chans)),
		scale: make([]float64, len(n.chans)), unit: make([]float64, len(n.chans)), hot: make([]bool, len(n.chans)),
		next: make([]int32, n.size()), flow: make([]int32, n.size()), cost: make([]float64, n.size()),
	}
}

func (b *balancer) run(walk []int32) {
	dests := slices.DeleteFunc(slices.Clone(walk), func(d int32) bool { return b.net.hosts[d] == 0 })
	b.measure(dests)
	if b.moves != nil {
		dests = slices.DeleteFunc(dests, func(d int32) bool { return len(b.moves.switches[d]) == 0 })
	}
	before := math.Inf(1)
	for pass := range balancePasses {
		top := b.startPass(pass)
		if top >= before && b.work > idleWork || b.moves != nil && b.work > repairWork {
			return
		}
		before = top
		moves := 0
		for batch := range slices.Chunk(dests, batchSize) {
			b.search.run(batch)
			for i, d := range batch {
				if b.work > balanceWork {
					return
				}
				moves += b.relieveSwitch(d, i)
			}
		}
		if moves == 0 {
			return
		}
	}
}

// startPass sets the scale and the power for a pass, and returns the greatest load over rate.
// Later passes use a higher power, so that only the busiest links count.
func (b *balancer) startPass(pass int) (top float64) {
	const firstSquarings, lastSquarings = 4, 7
	for i, c := range b.net.chans {
		top = max(top, float64(b.load[i])/float64(c.gbps))
	}
	for i, c := range b.net.chans {
		b.scale[i] = 1 / (max(top, 1e-9) * float64(c.gbps))
	}
	b.squarings = min(firstSquarings+pass/2, lastSquarings)
	// A channel is hot if it is near the top, or far above the others of its switch.
	near := 1 - 1/float64(int(1)<<(b.squarings-1))
	for u := range int32(b.net.size()) {
		first, last, sum := b.net.first[u], b.net.first[u+1], 0.0
		for c := first; c < last; c++ {
			sum += b.share(c, 0)
			b.unit[c] = b.price(c, 1)
		}
		for c := first; c < last; c++ {
			b.hot[c] = b.share(c, 0) >= near || pass == 0 && b.share(c, 0)*float64(last-first) > 1.5*sum
		}
	}
	return top
}

func (b *balancer) share(c, extra int32) float64 { return float64(b.load[c]+extra) * b.scale[c] }

// price returns what adding some routes to a channel adds to the sum.
func (b *balancer) price(c, routes int32) float64 {
	before, after := b.share(c, 0), min(b.share(c, routes), 8)
	for range b.squarings {
		// The conversions forbid fused arithmetic, which would differ between processors.
		before, after = float64(before*before), float64(after*after)
	}
	return after - before
}

// A hostLID is one LID of a host.
type hostLID struct {
	*target
	number int32
}

// hostLIDs lists the LIDs of a switch's hosts: those that only has moved, or all if it is nil.
func (b *balancer) hostLIDs(d int32, only *moves) (lids []hostLID) {
	for i, tg := range b.net.targets[d] {
		for lid := tg.lid; lid < tg.lid+tg.count && tg.host; lid++ {
			if only == nil || only.moved[lid] {
				lids = append(lids, hostLID{&b.net.targets[d][i], lid})
			}
		}
	}
	return lids
}

// relieveSwitch works on the hosts of d, which is number i of the batch just searched.
func (b *balancer) relieveSwitch(d int32, i int) (moves int) {
	b.first = b.first[:0]
	b.setFixed(d, false)
	defer b.setFixed(d, true)
	for lids := range slices.Chunk(b.hostLIDs(d, b.moves), lidsAtOnce) {
		b.order = b.search.reached(i)
		b.work += len(b.order) * len(lids) / 2
		for hot := b.follow(lids); hot != 0; hot &= hot - 1 {
			if len(b.first) == 0 {
				b.listChoices(i)
			}
			k := bits.TrailingZeros32(hot)
			for _, u := range b.order {
				b.next[u], b.flow[u] = b.nexts[int(u)*len(lids)+k], b.flows[int(u)*len(lids)+k]
			}
			b.work += len(b.order)
			moves += b.relieve(*lids[k].target, lids[k].number)
		}
	}
	return moves
}

// setFixed sets fixed for the switches that have a new entry for d.
func (b *balancer) setFixed(d int32, fixed bool) {
	if b.moves != nil {
		for _, u := range b.moves.switches[d] {
			b.fixed[u] = fixed
		}
	}
}

func (b *balancer) listChoices(i int) {
	b.choices = b.choices[:0]
	scanned := 0
	for _, u := range b.order {
		b.first = append(b.first, int32(len(b.choices)))
		if b.fixed[u] {
			continue
		}
		scanned += len(b.net.out(u))
		for c := b.net.first[u]; c < b.net.first[u+1]; c++ {
			if b.search.allowed[c]>>i&1 != 0 {
				b.choices = append(b.choices, c)
			}
		}
	}
	b.first = append(b.first, int32(len(b.choices)))
	b.work += scanned / 4
}
