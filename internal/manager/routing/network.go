package routing

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// A network is a Graph laid out for the engines. Its switches are numbered in GUID order,
// so that no result depends on the order of discovery.
type network struct {
	graph   *Graph
	outer   []int32 // each switch's index in the graph
	inner   []int32 // the inverse of outer
	first   []int32 // where each switch's channels start; one entry more than switches
	chans   []channel
	byPort  []int32 // the channel that leaves each port, or none; stride entries to a switch
	stride  int
	targets [][]target
	lidsOf  [][]int32 // each switch's LIDs and those of its ends
	hosts   []int32   // how many ends that count for load each switch has
	drained []bool
	lids    int // the length of a table
}

// none stands for no switch or no channel.
const none = -1

// A channel is one direction of a cable. A switch's channels are sorted by peer.
type channel struct {
	from, to int32
	// port is at from, and farPort at to.
	port, farPort uint8
	gbps          float32
}

// A target is a range of LIDs behind one port of a switch.
type target struct {
	lid, count int32
	port       uint8
	host       bool
	end        int32 // index into Graph.Ends, or none for the switch itself
}

func newNetwork(g *Graph) *network {
	size := len(g.Switches)
	n := &network{
		graph: g, outer: sequence(size), inner: make([]int32, size), lids: g.maxLID() + 1,
		targets: make([][]target, size), hosts: make([]int32, size), drained: make([]bool, size),
	}
	slices.SortStableFunc(n.outer, func(a, b int32) int { return cmp.Compare(g.Switches[a].GUID, g.Switches[b].GUID) })
	for u, i := range n.outer {
		n.inner[i], n.drained[u] = int32(u), g.Switches[i].Drained
	}
	n.addChannels()
	n.addTargets()
	return n
}

func (n *network) addChannels() {
	lists := make([][]channel, n.size())
	for _, c := range n.graph.Cables {
		a, b, gbps := n.inner[c.A.Switch], n.inner[c.B.Switch], float32(cmp.Or(c.Gbps, 1))
		if a != b {
			n.stride = max(n.stride, int(c.A.Number)+1, int(c.B.Number)+1)
			lists[a] = append(lists[a], channel{a, b, c.A.Number, c.B.Number, gbps})
			lists[b] = append(lists[b], channel{b, a, c.B.Number, c.A.Number, gbps})
		}
	}
	n.first, n.byPort = make([]int32, n.size()+1), filled[int32](n.size()*n.stride, none)
	n.chans = make([]channel, 0, 2*len(n.graph.Cables))
	for u, list := range lists {
		slices.SortFunc(list, func(a, b channel) int { return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.port, b.port)) })
		for _, c := range list {
			n.byPort[u*n.stride+int(c.port)] = int32(len(n.chans))
			n.chans = append(n.chans, c)
		}
		n.first[u+1] = int32(len(n.chans))
	}
}

func (n *network) addTargets() {
	for u, i := range n.outer {
		if s := &n.graph.Switches[i]; s.LID != 0 {
			n.targets[u] = append(n.targets[u], target{lid: int32(s.LID), count: 1 << s.LMC, end: none})
		}
	}
	for i, e := range n.graph.Ends {
		if e.LID == 0 {
			continue
		}
		u := n.inner[e.At.Switch]
		n.targets[u] = append(n.targets[u], target{int32(e.LID), 1 << e.LMC, e.At.Number, !e.Service, int32(i)})
		if !e.Service {
			n.hosts[u]++
		}
	}
	n.lidsOf = make([][]int32, n.size())
	for u, list := range n.targets {
		slices.SortFunc(list, func(a, b target) int { return cmp.Compare(a.port, b.port) })
		for _, tg := range list {
			for k := range tg.count {
				n.lidsOf[u] = append(n.lidsOf[u], tg.lid+k)
			}
		}
	}
}

func (n *network) size() int { return len(n.outer) }

// out returns the channels that leave a switch.
func (n *network) out(u int32) []channel { return n.chans[n.first[u]:n.first[u+1]] }

// at returns the channel that leaves a port, or none.
func (n *network) at(u int32, port uint8) int32 {
	if int(port) < n.stride {
		return n.byPort[int(u)*n.stride+int(port)]
	}
	return none
}

// peers returns a switch's neighbours, each once.
func (n *network) peers(u int32) []int32 {
	var peers []int32
	for _, c := range n.out(u) {
		peers = append(peers, c.to)
	}
	return slices.Compact(peers)
}

func (n *network) info(u int32) *Switch { return &n.graph.Switches[n.outer[u]] }

func (n *network) byGUID() map[wire.GUID]int32 {
	known := make(map[wire.GUID]int32, n.size())
	for u := range int32(n.size()) {
		known[n.info(u).GUID] = u
	}
	return known
}

// distances returns the hops from each switch to the nearest source, or none.
func (n *network) distances(sources ...int32) []int32 {
	dist := filled[int32](n.size(), none)
	for _, u := range sources {
		dist[u] = 0
	}
	queue := slices.Clone(sources)
	for i := 0; i < len(queue); i++ {
		for _, c := range n.out(queue[i]) {
			if dist[c.to] == none {
				dist[c.to] = dist[c.from] + 1
				queue = append(queue, c.to)
			}
		}
	}
	return dist
}

func sequence(size int) []int32 {
	s := make([]int32, size)
	for i := range s {
		s[i] = int32(i)
	}
	return s
}

func filled[T any](size int, value T) []T { return slices.Repeat([]T{value}, size) }
