package manager

import (
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/subnet"
)

// multicast keeps the switches' multicast tables in step with the groups. Changes that
// come while tables are being written are written together, afterwards.
type multicast struct {
	// changes are those that the tables have still to follow. all says that every tree must be built again.
	changes []admin.GroupChange
	all     bool
	// waiting are told when all the changes so far have been written.
	waiting []func(problem string)
	busy    bool
	// spans has the switches that each LID's tree crosses.
	spans map[wire.LID][]*subnet.Node
}

// A multicastBlock is one SMP's worth of a switch's table.
type multicastBlock struct {
	node            *subnet.Node
	block, position int
}

// updateTrees writes the trees that have changed, and then calls done.
func (m *Manager) updateTrees(done func(problem string)) {
	t := &m.multicast
	if t.waiting = append(t.waiting, done); !t.busy {
		m.writeTrees()
	}
}

func (m *Manager) writeTrees() {
	t, b := &m.multicast, m.newBatch()
	waiting, changed, stale := t.waiting, changedBlocks{seen: map[multicastBlock]bool{}}, map[wire.LID]bool{}
	if t.all {
		for _, mlid := range append(m.admin.MLIDs(), slices.Collect(maps.Keys(t.spans))...) {
			stale[mlid] = true
		}
	}
	for _, c := range t.changes {
		if !stale[c.MLID] && !changeOnePort(c, &changed) {
			stale[c.MLID] = true
		}
	}
	for _, mlid := range slices.Sorted(maps.Keys(stale)) {
		m.plant(mlid, m.growTree(mlid), &changed)
	}
	if t.all {
		m.scrub(&changed)
	}
	t.changes, t.all, t.waiting, t.busy = nil, false, nil, true
	each(b, changed.list, func(at multicastBlock) { m.writeMulticastBlock(b, at) })
	b.run(func() {
		if b.failures > 0 && m.sweep == nil {
			m.Sweep(false)
		}
		for _, done := range waiting {
			done(b.cause)
		}
		if t.busy = false; len(t.waiting) > 0 && b.term == m.term {
			m.writeTrees()
		}
	})
}

// changeOnePort applies a join or a leave by setting or clearing one port of one switch, and reports whether it could.
// It can if another end port of that switch receives the group. The tree then keeps its shape, and need not be built again.
func changeOnePort(c admin.GroupChange, changed *changedBlocks) bool {
	if c.Port == nil || !c.Port.Linked() || c.Port.Peer.Node.Switch == nil {
		return false
	}
	edge := c.Port.Peer
	ports := edge.Node.Switch.Multicast[c.MLID]
	for p := range edge.End().Ports {
		if p == edge || p.Peer == nil || !p.Peer.IsEnd() || !ports.Has(p.Number) {
			continue
		}
		if ports.Has(edge.Number) != c.Receives {
			ports.Flip(edge.Number)
			edge.Node.Switch.Multicast[c.MLID] = ports
			changed.add(multicastBlock{edge.Node, multicastBlockOf(c.MLID), int(edge.Number) / mad.MulticastPortsPerBlock})
		}
		return true
	}
	return false
}

// A tree has the ports of one multicast LID on each switch that it crosses.
type tree struct {
	ports map[*subnet.Node]*subnet.PortSet
	order []*subnet.Node
}

// add puts a switch on the tree, and reports whether it is new there.
func (t *tree) add(n *subnet.Node) bool {
	if t.ports[n] != nil {
		return false
	}
	t.ports[n], t.order = new(subnet.PortSet), append(t.order, n)
	return true
}

// growTree returns the least part of the subnet's spanning tree that joins the members.
func (m *Manager) growTree(mlid wire.LID) *tree {
	t := &tree{ports: map[*subnet.Node]*subnet.PortSet{}}
	hasMember, children := map[*subnet.Node]bool{}, map[*subnet.Node][]*subnet.Port{}
	var roots []*subnet.Node
	m.admin.Members(mlid, func(p *subnet.Port, receives bool) {
		if p.Node.Switch == nil {
			if p = p.Peer; p == nil || p.Node.Switch == nil {
				return
			}
		}
		hasMember[p.Node] = true
		for n := p.Node; t.add(n); {
			up := &n.Ports[n.Switch.Uplink]
			if up.Peer == nil || up.Peer.Node.Switch == nil {
				roots = append(roots, n)
				break
			}
			n = up.Peer.Node
			children[n] = append(children[n], up.Peer)
		}
		if receives {
			t.ports[p.Node].Add(p.Number)
		}
	})
	for _, n := range roots {
		for !hasMember[n] && len(children[n]) == 1 {
			below := children[n][0].Peer.Node
			delete(children, n)
			n = below
		}
	}
	for n, downlinks := range children {
		for _, down := range downlinks {
			t.ports[n].Add(down.Number)
			t.ports[down.Peer.Node].Add(down.Peer.Number)
		}
	}
	return t
}

// changedBlocks lists the blocks to write, each once.
type changedBlocks struct {
	list []multicastBlock
	seen map[multicastBlock]bool
}

func (c *changedBlocks) add(at multicastBlock) {
	if !c.seen[at] {
		c.seen[at], c.list = true, append(c.list, at)
	}
}

// plant records a LID's new tree in place of its old one.
func (m *Manager) plant(mlid wire.LID, t *tree, changed *changedBlocks) {
	for _, n := range append(m.multicast.spans[mlid], t.order...) {
		sw := n.Switch
		var want subnet.PortSet
		if ports := t.ports[n]; ports != nil {
			want = *ports
		}
		for position, mask := range sw.Multicast[mlid] {
			if mask != want[position] && n.Ports[0].Known {
				changed.add(multicastBlock{n, multicastBlockOf(mlid), position})
			}
		}
		switch {
		case want == subnet.PortSet{}:
			delete(sw.Multicast, mlid)
		case sw.Multicast == nil:
			sw.Multicast = map[wire.LID]subnet.PortSet{mlid: want}
		default:
			sw.Multicast[mlid] = want
		}
	}
	if m.multicast.spans == nil {
		m.multicast.spans = map[wire.LID][]*subnet.Node{}
	}
	if m.multicast.spans[mlid] = t.order; len(t.order) == 0 {
		delete(m.multicast.spans, mlid)
	}
}

func multicastBlockOf(mlid wire.LID) int {
	return int(mlid-wire.MinMulticastLID) / mad.MulticastBlockSize
}

// scrub rewrites the tables that may hold what another manager, or a failed write, left there.
func (m *Manager) scrub(changed *changedBlocks) {
	for _, n := range m.net.Switches {
		sw := n.Switch
		if sw.MulticastKnown {
			continue
		}
		sw.MulticastKnown = true
		for block := range sw.MulticastBlocks() {
			for position := range n.MulticastPositions() {
				changed.add(multicastBlock{n, block, position})
			}
		}
	}
}

func (m *Manager) writeMulticastBlock(b *batch, at multicastBlock) {
	sw, zero := at.node.Switch, &at.node.Ports[0]
	if at.block*mad.MulticastBlockSize >= int(sw.Info.MulticastFDBCap) {
		return
	}
	last := min(wire.MinMulticastLID+wire.LID((at.block+1)*mad.MulticastBlockSize-1), wire.PermissiveLID-1)
	if zero.Info.CapabilityMask&mad.CapMulticastFDBTop != 0 && sw.Info.MulticastFDBTop < last {
		sw.Info.MulticastFDBTop = last
		m.writeSwitchInfo(b, zero)
	}
	table := sw.MulticastBlock(at.block, at.position)
	b.set(zero, mad.AttrMulticastForwarding, mad.MulticastModifier(at.position, at.block), &table, func(data []byte) {
		if data == nil {
			sw.MulticastKnown, m.multicast.all = false, true
		}
	})
}
