package collective

import (
	"math"
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
)

// NCCL's costs. They are put in, and not predicted.
const (
	// launchTime is the time to start a kernel.
	launchTime = 6600 * clock.Nanosecond
	// proxyTime is how long the host's thread takes to see that a GPU has data, and to post it.
	proxyTime = 2 * clock.Microsecond
	// efficiency is the share of a link's data rate that NCCL fills: 24 GB/s on HDR.
	efficiency = 0.96

	// A transfer is cut into slices between these sizes, so that its hops overlap.
	minSlice, maxSlice = 32 << 10, 1 << 20
	// slicesInFlight is how many slices fit in the buffer of a connection.
	slicesInFlight = 4
	// minPerChannel is the least data for which another channel is used.
	minPerChannel = 16 << 10
)

// A Group is a set of ranks that do collectives together, which NCCL calls a communicator.
type Group struct {
	// NoProtocol leaves out the latencies of NCCL's protocols, so that a collective takes only the time of its transfers.
	NoProtocol bool

	network Network
	nvlink  NVLink
	ranks   int
	hosts   []*host
	// channels is the number of ports of the host that has the fewest.
	channels int
}

// A host is the part of a group that is in one host.
type host struct {
	gpus []*GPU
	// ports are those of its GPUs. Channel c uses ports[c].
	ports []*Port
}

// NewGroup returns the group of some GPUs. Rings pass their hosts in the order in which they first appear.
func NewGroup(network Network, nvlink NVLink, gpus []*GPU) *Group {
	g := &Group{network: network, nvlink: nvlink, ranks: len(gpus), channels: math.MaxInt}
	byNumber, hostsOnRail := make(map[int]*host), make(map[string]int)
	for _, gpu := range gpus {
		h := byNumber[gpu.Host]
		if h == nil {
			h = new(host)
			byNumber[gpu.Host], g.hosts = h, append(g.hosts, h)
		}
		h.gpus = append(h.gpus, gpu)
		for _, p := range gpu.Ports {
			if !slices.Contains(h.ports, p) {
				h.ports = append(h.ports, p)
				hostsOnRail[p.Rail]++
			}
		}
	}
	for _, h := range g.hosts {
		// Where some host lacks a rail, the channels go to the rails that the most hosts have.
		slices.SortStableFunc(h.ports, func(a, b *Port) int { return hostsOnRail[b.Rail] - hostsOnRail[a.Rail] })
		g.channels = min(g.channels, len(h.ports))
	}
	return g
}

// Hosts returns how many hosts the ranks are on.
func (g *Group) Hosts() int { return len(g.hosts) }

// Narrowest returns the ports of the host that has the fewest, and the most ports that any host has.
func (g *Group) Narrowest() (ports []*Port, most int) {
	byPorts := func(a, b *host) int { return len(a.ports) - len(b.ports) }
	return slices.MinFunc(g.hosts, byPorts).ports, len(slices.MaxFunc(g.hosts, byPorts).ports)
}

// An operation is one collective while it runs.
type operation struct {
	*Group
	// unfinished counts the parts that run side by side.
	unfinished int
	done       func(slowest Hop)
	// slowest is the hop of the message that took the longest beyond its time on the wire.
	slowest     Hop
	longestWait clock.Time
}

// Start begins a collective for which all ranks are ready. Size is as [Kind.Size] gives it.
// When all ranks have their results, it calls done with the hop that delayed a message the most.
func (g *Group) Start(kind Kind, algorithm Algorithm, size int, done func(slowest Hop)) {
	size = max(size, 1)
	start, op := g.network.Now(), &operation{Group: g, unfinished: 1}
	op.done = func(slowest Hop) {
		if delay := g.protocolDelay(kind, algorithm, size, g.network.Now()-start); delay > 0 {
			g.network.After(delay, func() { done(slowest) })
		} else {
			done(slowest)
		}
	}
	g.network.After(launchTime, func() {
		switch {
		case g.ranks == 1:
		case len(g.hosts) == 1:
			op.insideHost(kind, size)
		case kind == AllToAll || kind == Gather || kind == Scatter:
			op.exchange(kind, size)
		case g.usesTree(kind, algorithm, size):
			op.trees(size)
		default:
			op.rings(kind, size)
		}
		op.endPart()
	})
}

func (op *operation) endPart() {
	if op.unfinished--; op.unfinished == 0 {
		op.done(op.slowest)
	}
}

// insideHost is the whole of a collective that needs no network.
func (op *operation) insideHost(kind Kind, size int) {
	op.unfinished++
	sending := op.nvlink.sendFromAll(op.network.Now(), op.hosts[0].gpus, int(float64(size)*kind.BusFactor(op.ranks)))
	op.network.After(sending+clock.Time(op.ringHops(kind)-1)*op.nvlink.Latency, op.endPart)
}

// send posts a message as soon as its port has had time for those before it.
func (op *operation) send(hop Hop, size int, delivered func()) {
	now, span := op.network.Now(), op.network.Span(hop.From, size)
	posted := max(now+proxyTime, hop.From.free)
	hop.From.free = posted + clock.Time(float64(span)/efficiency)
	op.network.Send(hop, size, posted-now, func() {
		if wait := op.network.Now() - posted - span; wait > op.longestWait || op.slowest == (Hop{}) {
			op.slowest, op.longestWait = hop, wait
		}
		delivered()
	})
}

func (g *Group) channelsFor(size int) int { return min(g.channels, divideUp(size, minPerChannel)) }

// networkHop is about what a short message takes from one host's GPU to the next host's.
const networkHop = proxyTime + clock.Microsecond

// An estimate is what the messages of a collective take if they meet no others. The two parts may overlap.
type estimate struct{ transfer, latency clock.Time }

func (g *Group) estimates(kind Kind, size int) (ring, tree estimate) {
	hosts := len(g.hosts)
	once := float64(g.network.Span(g.hosts[0].ports[0], size/g.channelsFor(size))) / efficiency
	ring.transfer = clock.Time(kind.BusFactor(g.ranks) * once)
	ring.latency = clock.Time(g.ringHops(kind)/(g.ranks-1)) * (clock.Time(g.ranks-hosts)*g.nvlink.Latency + clock.Time(hosts-1)*networkHop)
	// Each host sends the data twice, unless the tree has only two.
	tree.transfer = clock.Time(float64(min(hosts-1, 2)) * once)
	tree.latency = 2 * (clock.Time(g.ranks/hosts-1)*g.nvlink.Latency + clock.Time(bits.Len(uint(hosts-1)))*networkHop)
	return ring, tree
}

// usesTree reports whether a collective across hosts does. A ring sends the least, and a tree has the fewest hops.
func (g *Group) usesTree(kind Kind, algorithm Algorithm, size int) bool {
	if kind != AllReduce && kind != Barrier || algorithm == Ring {
		return false
	}
	ring, tree := g.estimates(kind, size)
	return algorithm == Tree || tree.transfer+tree.latency < max(ring.transfer, ring.latency)
}

// idleFabricTime returns about the most that a ring or a tree takes if no link is congested or slow.
func (g *Group) idleFabricTime(kind Kind, algorithm Algorithm, size int) clock.Time {
	ring, tree := g.estimates(kind, size)
	if g.usesTree(kind, algorithm, size) {
		return launchTime + tree.transfer + tree.latency
	}
	// A piece that starts in the middle of a host crosses the fabric once more in each of two laps.
	return launchTime + ring.transfer + ring.latency + 2*networkHop
}

// NetworkBytes returns about how much a collective sends between hosts.
func (g *Group) NetworkBytes(kind Kind, size int) float64 {
	hosts := float64(len(g.hosts))
	elsewhere := float64(size) * (hosts - 1) / hosts
	switch {
	case hosts == 1:
		return 0
	case kind == AllToAll:
		return elsewhere * float64(g.ranks)
	case kind == Gather || kind == Scatter:
		return elsewhere
	case kind == Broadcast || kind == Reduce:
		return elsewhere * hosts
	}
	return float64(size) * kind.BusFactor(g.ranks) * hosts
}

func divideUp(n, by int) int { return (n + by - 1) / by }
