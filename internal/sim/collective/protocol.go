package collective

import (
	"math"
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
)

// A protocol is one of NCCL's ways to pass data between GPUs. The figures are those of its tuning model, in src/graph/tuning.cc.
type protocol struct {
	ring, tree costs
	// post is the least time of a ring's step, and plateau what a ring all-reduce's latency is multiplied by.
	post, plateau float64
	// mostRate is in bytes for each microsecond.
	mostRate float64
}

// costs are in microseconds, but for share, which is the part of the links' rate that carries data.
type costs struct{ start, nvlinkStep, networkStep, share float64 }

var protocols = []protocol{
	{ring: costs{6.6, 0.6, 2.7, 0.5}, tree: costs{6.8, 0.6, 5, 0.92 / 3.8}, post: 1, plateau: 1, mostRate: 39e3},              // LL
	{ring: costs{14, 1.9, 4, 0.92}, tree: costs{14, 1.25, 8.5, 0.92 * 120 / 128}, post: 1, plateau: 1, mostRate: math.Inf(1)}, // LL128
	{ring: costs{8.4, 3.4, 14, 1}, tree: costs{8.4, 4, 14, 0.92}, post: 3, plateau: 1.4, mostRate: math.Inf(1)},               // Simple
}

// slicesThatHideLatency is so many on one channel that its latency does not show, however many ranks there are.
const slicesThatHideLatency = 32

// protocolDelay returns what to add to a collective whose packets have taken a time.
//
// The packets show the fabric's part, but not the GPUs' latency at each step. NCCL's estimate has that, and
// adds all of it to the transfer. That holds for small collectives, while a large one hides the latency behind its
// other slices. So the estimate counts in full for a tiny collective, and not at all once each rank's piece fills a slice.
//
// The estimate assumes an idle fabric. What the packets took beyond that comes on top of it.
func (g *Group) protocolDelay(kind Kind, algorithm Algorithm, size int, taken clock.Time) clock.Time {
	exposed := 1 - float64(size)/float64(min(g.ranks, slicesThatHideLatency)*g.channels*maxSlice)
	if g.NoProtocol || exposed <= 0 || len(g.hosts) == 1 || kind == AllToAll || kind == Gather || kind == Scatter {
		return 0
	}
	best, hasTree := math.Inf(1), kind == AllReduce || kind == Barrier
	for i := range protocols {
		if hasTree && algorithm != Ring {
			best = min(best, g.estimateTree(&protocols[i], size))
		}
		if !hasTree || algorithm != Tree {
			best = min(best, g.estimateRing(&protocols[i], kind, size))
		}
	}
	taken = min(taken, g.idleFabricTime(kind, algorithm, size))
	return clock.Time(exposed * (best*float64(clock.Microsecond) - float64(taken)))
}

// transfer returns the microseconds that so many bytes take on all channels together.
func (g *Group) transfer(p *protocol, c *costs, bytes float64) float64 {
	span := float64(g.network.Span(g.hosts[0].ports[0], maxSlice)) / float64(clock.Microsecond)
	return bytes / min(float64(g.channels)*maxSlice/span*efficiency*c.share, p.mostRate)
}

func (g *Group) estimateRing(p *protocol, kind Kind, size int) float64 {
	c, hosts := &p.ring, len(g.hosts)
	networkStep := c.networkStep
	if g.ranks == hosts { // nothing hides the latency
		networkStep = p.tree.networkStep
	}
	laps := float64(g.ringHops(kind) / (g.ranks - 1))
	latency := c.start + laps*(float64(g.ranks-hosts)*max(c.nvlinkStep, p.post)+float64(hosts-1)*networkStep)
	if kind == AllReduce && size >= 64*g.channels*g.ranks {
		latency *= p.plateau
	}
	return latency + g.transfer(p, c, float64(size)*kind.BusFactor(g.ranks))
}

// estimateTree lets each host send the data twice, unless the tree has only two.
func (g *Group) estimateTree(p *protocol, size int) float64 {
	c, hosts := &p.tree, len(g.hosts)
	latency := c.start + 2*(float64(g.ranks/hosts-1)*c.nvlinkStep+float64(bits.Len(uint(hosts))-1)*c.networkStep)
	return latency + g.transfer(p, c, float64(size*min(hosts-1, 2)))
}
