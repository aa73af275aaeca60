package manager

import (
	"bytes"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/manager/subnet"
)

// readLinear learns the tables that another manager left, so that routes in use can stay.
func (s *sweep) readLinear(b *batch) {
	each(b, s.net.Switches, func(n *subnet.Node) {
		sw := n.Switch
		size := min(int(sw.Info.LinearFDBTop), int(s.net.TopLID())) + 1
		if sw.Linear != nil || size == 1 {
			return
		}
		table, left := make([]uint8, size), blocks(size)
		for block := range left {
			b.get(&n.Ports[0], mad.AttrLinearForwarding, uint32(block), func(data []byte) {
				if data == nil {
					return
				}
				copy(table[block*mad.LinearBlockSize:], data)
				if left--; left == 0 {
					sw.Linear = table
				}
			})
		}
	})
}

func blocks(lids int) int { return (lids + mad.LinearBlockSize - 1) / mad.LinearBlockSize }

// route computes new tables if anything has changed. The administrator goes on answering meanwhile.
// In a subnet that has no tables yet the sweep goes on too, unless the ports' settings may depend on the routes.
func (s *sweep) route(b *batch) {
	if !s.unrouted && !s.routes.Hurried() || len(s.net.Switches) == 0 {
		s.unrouted = false
		return
	}
	s.unrouted = false
	graph, lanes := s.graph()
	options := s.policy.Routing
	options.Lanes, options.Previous, options.Hurry = lanes, s.routes, true
	if s.newEngine {
		options.Previous = nil
	}
	var found [][]uint8
	if s.routes == nil && slices.ContainsFunc(s.net.Switches, func(n *subnet.Node) bool { return n.Switch.Linear != nil }) {
		for _, n := range s.net.Switches {
			found = append(found, n.Switch.Linear)
		}
	}
	var tables *routing.Tables
	var tree []uint8
	var crossed []string
	if s.routing = true; s.routes != nil || found != nil || options.Engine.UsesLanes() {
		s.awaitRoutes(b)
	}
	s.port.Offload(func() {
		if found != nil {
			options.Previous = routing.NewTables(graph, found)
		}
		tables = s.opts.Routes.Route(graph, options)
		tree, crossed = tables.SpanningTree(), tables.StillCrossed()
	}, func() {
		if s.sweep == s {
			s.crossed, s.newEngine = crossed, s.newEngine && s.unrouted // the engine may have changed again meanwhile
			s.adopt(tables, tree)
			if s.routing = false; s.routed != nil {
				s.routed()
			}
		}
	})
}

// awaitRoutes holds the sweep until route has its tables.
func (s *sweep) awaitRoutes(b *batch) {
	if s.routing {
		s.routed = b.hold()
	}
}

func (s *sweep) adopt(tables *routing.Tables, tree []uint8) {
	if s.routes != nil && s.routes.Lanes != tables.Lanes {
		s.revision++
	}
	s.routes, s.net.RouteSL = tables, nil
	for i, n := range s.net.Switches {
		n.Switch.Index, n.Switch.Uplink = i, tree[i]
	}
	if tables.Lanes > 1 {
		s.net.RouteSL = func(from, to *subnet.Switch) wire.SL {
			if from.Index < 0 || to.Index < 0 {
				return 0
			}
			return tables.SL(from.Index, to.Index)
		}
	}
	s.multicast.all = true
	if tables.Hurried() {
		s.Sweep(false)
	}
}

// graph describes the subnet to a routing engine, and returns the lanes that every cable between switches has.
func (s *sweep) graph() (g *routing.Graph, lanes int) {
	switches := s.net.Switches
	g = &routing.Graph{Switches: make([]routing.Switch, len(switches)), Ends: make([]routing.End, 0, len(s.net.Ends)-len(switches))}
	index, drained := make(map[*subnet.Node]int, len(switches)), drainedIn(&s.store)
	for i, n := range switches {
		index[n] = i
		g.Switches[i] = routing.Switch{GUID: n.Info.NodeGUID, Name: n.String(), LID: n.Ports[0].LID, Drained: slices.Contains(drained, n.Info.NodeGUID)}
	}
	lanes = int(wire.VL15)
	for i, n := range switches {
		for p := range n.Ports[0].Ports {
			if !p.Linked() {
				continue
			}
			here, peer := routing.Port{Switch: i, Number: p.Number}, p.Peer
			if peer.Node.Switch == nil {
				g.Ends = append(g.Ends, routing.End{
					GUID: peer.GUID, Name: peer.Node.String(), LID: peer.LID, LMC: peer.LMC, At: here, Service: routing.IsService(peer.Node.Description),
				})
			} else if j := index[peer.Node]; j > i {
				g.Cables = append(g.Cables, routing.Cable{A: here, B: routing.Port{Switch: j, Number: peer.Number}, Gbps: p.Info.Rate().Gbps()})
				lanes = min(lanes, mad.VLCount(mad.VLCode(s.linkLimit(p).Lanes)))
			}
		}
	}
	return g, lanes
}

// writeLinear sends each switch the blocks that differ from what it has.
func (s *sweep) writeLinear(b *batch) {
	each(b, s.net.Switches, func(n *subnet.Node) {
		sw, zero := n.Switch, &n.Ports[0]
		old, table := sw.Linear, s.routes.Ports[sw.Index]
		top, life := wire.LID(max(len(table), 1)-1), policy.Setting(s.policy.Lifetimes.Switch, sw.Info.LifeTimeValue)
		if sw.Info.LinearFDBTop != top || sw.Info.LifeTimeValue != life {
			sw.Info.LinearFDBTop, sw.Info.LifeTimeValue = top, life
			s.writeSwitchInfo(b, zero)
		}
		if sw.Linear = table; len(old) == len(table) && (len(old) == 0 || &old[0] == &table[0]) {
			return
		}
		check := func(data []byte) {
			if data == nil {
				sw.Linear = nil
			}
		}
		for block := range blocks(len(table)) {
			first := block * mad.LinearBlockSize
			entries := table[first:min(first+mad.LinearBlockSize, len(table))]
			if first < len(old) && bytes.HasPrefix(old[first:], entries) {
				continue
			}
			s.report.Blocks++
			data := b.setRaw(zero, mad.AttrLinearForwarding, uint32(block), check)
			for i := copy(data, entries); i < len(data); i++ {
				data[i] = mad.NoPort
			}
		}
	})
}

// writeSwitchInfo sends the settings of a switch, and leaves its flag for changes as it is.
func (m *Manager) writeSwitchInfo(b *batch, zero *subnet.Port) {
	info := zero.Node.Switch.Info
	info.PortStateChange = false
	b.set(zero, mad.AttrSwitchInfo, 0, &info, nil)
}
