package manager

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// A discovery walks the subnet outward from the manager's port.
type discovery struct {
	*sweep
	b *batch
}

func (s *sweep) discover(b *batch) {
	d := discovery{s, b}
	b.get(nil, mad.AttrNodeInfo, 0, func(data []byte) {
		if p := d.identify(data); p != nil {
			d.net.Home = p.End()
			d.reach(p, nil, true)
		}
	})
}

// identify returns the port by which a request for NodeInfo came in, or nil.
func (d discovery) identify(data []byte) *subnet.Port {
	var info mad.NodeInfo
	mad.Decode(data, &info)
	if data == nil || info.LocalPortNum > info.NumPorts || info.LocalPortNum == 0 && info.NodeType != mad.NodeSwitch {
		return nil
	}
	n := d.net.Nodes[info.NodeGUID]
	if n == nil {
		n = subnet.NewNode(&info)
		d.net.Nodes[info.NodeGUID] = n
		d.reshaped = true
	} else if n.Info.NumPorts != info.NumPorts || n.Info.NodeType != info.NodeType {
		d.warn("two different nodes have the GUID %v; the second is left out", info.NodeGUID)
		return nil
	}
	p := &n.Ports[info.LocalPortNum]
	p.End().GUID = info.PortGUID
	return p
}

// reach visits the node of p, unless this sweep already has. The manager came out of from.
// If doubted is set, an adapter's port is read again.
func (d discovery) reach(p, from *subnet.Port, doubted bool) {
	end := p.End()
	if end.Reached == d.number {
		return
	}
	end.Reached = d.number
	if from == nil {
		end.Path = nil
	} else if before := from.End().Path; len(end.Path) != len(before)+1 || end.Path[len(before)] != from.Number || !slices.Equal(end.Path[:len(before)], before) {
		end.Path = append(slices.Clip(before), from.Number)
	}
	if d.thorough || !end.Known {
		d.readDescription(d.b, end)
	}
	switch {
	case p.Node.Switch != nil:
		d.visitSwitch(end)
	case from == nil:
		d.readPort(p, func() { d.follow(p) })
	case doubted:
		d.readPort(p, nil)
	}
}

func (m *Manager) readDescription(b *batch, end *subnet.Port) {
	b.get(end, mad.AttrNodeDescription, 0, func(data []byte) {
		if data != nil {
			var text mad.NodeDescription
			mad.Decode(data, &text)
			end.Node.Description = text.String()
		}
	})
}

// visitSwitch reads the ports of a switch, or trusts them if it reports no change.
func (d discovery) visitSwitch(zero *subnet.Port) {
	sw := zero.Node.Switch
	d.b.get(zero, mad.AttrSwitchInfo, 0, func(data []byte) {
		if data == nil {
			zero.Known = false
			return
		}
		top := sw.Info.LinearFDBTop
		mad.Decode(data, &sw.Info)
		if sw.Linear != nil && sw.Info.LinearFDBTop != top {
			// It was reset, or someone else has written to it.
			sw.Linear, sw.MulticastKnown, sw.Suspect, d.unrouted = nil, false, true, true
		}
		if zero.Known && !d.thorough && !d.rereadPorts && !sw.Suspect && !sw.Info.PortStateChange {
			d.trust(zero)
			return
		}
		sw.Suspect = false
		if !sw.Info.PortStateChange {
			d.readSwitch(zero)
			return
		}
		// The flag is cleared before the ports are read, so that no change can slip between.
		d.b.set(zero, mad.AttrSwitchInfo, 0, &sw.Info, func([]byte) { d.readSwitch(zero) })
	})
}

func (d discovery) trust(zero *subnet.Port) {
	for p := range zero.Ports {
		if p.Peer != nil {
			d.reach(p.Peer, p, false)
		}
	}
}

func (d discovery) readSwitch(zero *subnet.Port) {
	d.readPort(zero, func() {
		for i := 1; i < len(zero.Node.Ports); i++ {
			p := &zero.Node.Ports[i]
			d.readPort(p, func() { d.follow(p) })
		}
	})
}

// readPort reads PortInfo, and goes on if it came.
func (d discovery) readPort(p *subnet.Port, then func()) {
	d.b.get(p, mad.AttrPortInfo, portInfoModifier(p), func(data []byte) {
		if data == nil {
			p.Known = false
			d.doubt(p)
			return
		}
		before := p.Info
		mad.Decode(data, &p.Info)
		if !p.Known && p.IsEnd() {
			d.reshaped = true
		}
		if !p.Known || p.Info.Rate() != before.Rate() || p.IsEnd() && p.Info.LID != p.LID {
			d.unrouted = true
		}
		p.Known, p.Settled = true, 0
		if d.thorough || p.Info.State == mad.PortInit {
			p.PKeys = nil
		}
		if p.IsEnd() && p.Number != 0 && p.Info.State != mad.PortActive {
			d.restarted = append(d.restarted, p)
		}
		if then != nil {
			then()
		}
	})
}

// portInfoModifier says that the manager knows of extended speeds. A node that does not ignores it.
func portInfoModifier(p *subnet.Port) uint32 { return uint32(p.Number) | mad.PortInfoExtendedSpeeds }

// doubt makes the next sweep look at p again, from the switch that it is on or cabled to.
func (d discovery) doubt(p *subnet.Port) {
	if sw := p.Edge(); sw != nil {
		sw.Suspect = true
	}
	d.unrouted = true
}

// follow goes through the cable of a port that has just been read.
func (d discovery) follow(p *subnet.Port) {
	switch {
	case p.Info.State <= mad.PortDown:
		d.unlink(p)
	case len(p.End().Path) == mad.MaxHops:
		if p.Peer == nil {
			d.warn("%v is %d hops from the manager, and directed routes go no further", p.Node, mad.MaxHops)
		}
	case p.Probed == d.number:
	case p.Linked() && p.Info.State == mad.PortActive && !d.thorough:
		d.reach(p.Peer, p, false)
	default:
		d.b.queue = append(d.b.queue, request{to: p, probe: true, method: mad.MethodGet, attr: mad.AttrNodeInfo, done: func(data []byte) { d.probed(p, data) }})
	}
}

func (d discovery) unlink(p *subnet.Port) {
	if peer := p.Peer; p.Unlink() {
		d.unrouted = true
		if p.Info.State <= mad.PortDown && peer.Info.State > mad.PortDown {
			peer.Info.State, peer.Info.PhysState = mad.PortDown, mad.PhysPolling
		}
	}
}

// probed takes the NodeInfo of whatever is behind p.
func (d discovery) probed(p *subnet.Port, data []byte) {
	peer := d.identify(data)
	if peer != nil && peer.Probed == d.number && peer.Peer != p {
		d.warn("two nodes have the GUID %v: one behind %v and one behind %v; the second is left out", peer.Node.Info.NodeGUID, peer.Peer, p)
		peer = nil
	}
	if peer == nil {
		if p.Probed != d.number {
			d.unlink(p)
		}
		if data == nil {
			d.doubt(p)
		}
		return
	}
	p.Probed, peer.Probed = d.number, d.number
	if subnet.Link(p, peer) {
		d.unrouted = true
	}
	d.reach(peer, p, true)
	// A switch need not report the change of a link that it was told to take down.
	if !peer.IsEnd() && peer.Known && peer.Info.State != p.Info.State {
		d.readPort(peer, nil)
	}
}

// prune forgets what the walk did not come to.
func (s *sweep) prune(*batch) {
	if !s.believable() {
		s.stages = nil
		return
	}
	for guid, n := range s.net.Nodes {
		if !s.pruneNode(n) {
			delete(s.net.Nodes, guid)
			s.reshaped = true
		}
	}
	if s.reshaped {
		before := s.net.Ends
		s.net.Index()
		s.unrouted = true
		for _, p := range before {
			if !p.Known && s.admin != nil {
				s.admin.PortGone(p)
			}
		}
	}
}

// believable reports whether what the walk did not come to is gone, with all that its
// clients had asked for. If not, the sweep ends and another follows.
func (s *sweep) believable() bool {
	switch home := s.net.Home; {
	case home == nil || !home.Known || home.Number != 0 && home.Info.State <= mad.PortDown:
		s.problem("the manager's own port is down")
		if s.state == mad.SMMaster {
			s.become(mad.SMDiscovering)
		}
	case s.retry > 0:
		return true
	case s.failed && !s.thorough:
		// A path that was trusted may be gone, and what lies behind it still there.
		s.Sweep(true)
	case len(s.net.Nodes) > 1 && !slices.ContainsFunc(home.Node.Ports, func(p subnet.Port) bool { return p.Peer != nil }):
		s.problem("the manager's own node has lost all its links")
	default:
		return true
	}
	return false
}

// pruneNode reports whether any end port of n is left.
func (s *sweep) pruneNode(n *subnet.Node) (alive bool) {
	for i := range n.Ports {
		p := &n.Ports[i]
		if end := p.End(); end.Known && end.Reached == s.number {
			if n.Switch != nil {
				return true
			}
			alive = true
			continue
		}
		if p.Peer != nil && p.End().Reached == s.number {
			discovery{sweep: s}.doubt(p.Peer)
		}
		if p.Unlink() || p.Known {
			s.reshaped = true
		}
		p.Known = false
	}
	return alive
}
