package manager

import (
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/subnet"
)

// listPending finds the ports that may not follow the policy.
func (s *sweep) listPending() {
	s.applied = s.revision
	for _, end := range s.net.Ends {
		for p := range end.Ports {
			// A switch port mirrors the keys of the end port behind it.
			stale := p.Settled != s.revision || p.Peer != nil && p.Peer.IsEnd() && p.Peer.Settled != s.revision
			if stale && end.LID != 0 && (p.Number == 0 || p.Linked()) {
				s.pending = append(s.pending, p)
			}
		}
	}
}

// reconfigure has the next sweep write a port's tables again. A sweep that is under way may already
// have worked them out, and so must not mark the port as settled.
func (m *Manager) reconfigure(p *subnet.Port) {
	if p.Settled = 0; m.sweep != nil {
		m.sweep.outdated[p] = true
	}
	m.Sweep(false)
}

// trouble notes that p could not be configured, and has the next sweep read it again.
func (s *sweep) trouble(p *subnet.Port) {
	if s.troubled == nil {
		s.troubled = map[*subnet.Port]bool{}
	}
	s.troubled[p] = true
	if sw := p.Edge(); sw != nil {
		sw.Suspect = true
	}
}

// check returns a callback for a Set that p must not fail.
func (s *sweep) check(p *subnet.Port) func([]byte) {
	return func(data []byte) {
		if data == nil {
			s.trouble(p)
		}
	}
}

// linkLimit returns the MTU and the lanes that both ends of p's cable can do and may use.
func (m *Manager) linkLimit(p *subnet.Port) policy.Limit {
	limit := m.policy.Limit
	for _, q := range [...]*subnet.Port{p, p.Peer} {
		limit = limit.Narrow(policy.Limit{MTU: max(q.Info.MTUCap, wire.MTU256), Lanes: max(mad.VLCount(q.Info.VLCap), 1)})
		limit = limit.Narrow(policy.Limit{Lanes: m.policy.QoS.For(q.Node.Info.NodeType, q.Number).Max})
	}
	return limit
}

// wanted returns the PortInfo that p should have, with no change of state.
func (s *sweep) wanted(p *subnet.Port) mad.PortInfo {
	want := p.Info
	if p.IsEnd() {
		want.LID, want.LMC, want.GIDPrefix = p.LID, p.LMC, s.policy.Prefix
		want.MasterSMLID, want.MasterSMSL, want.SubnetTimeout = s.net.Home.LID, s.net.SL(p, s.net.Home), s.policy.SubnetTimeout
		key := s.policy.MKey
		want.MKey, want.MKeyProtectBits, want.MKeyLeasePeriod = key.Value, key.Protection, key.Lease
	} else {
		sw, enforce := &p.Node.Switch.Info, s.enforces(p) && p.PKeys != nil
		want.PartitionEnforcementInbound = enforce && sw.InboundEnforcementCap
		want.PartitionEnforcementOutbound = enforce && sw.OutboundEnforcementCap
		queue := s.policy.Lifetimes.Core
		if p.Peer.IsEnd() {
			queue = s.policy.Lifetimes.Leaf
		}
		want.HOQLife, want.VLStallCount = policy.Setting(queue.Head, want.HOQLife), policy.Setting(queue.Stalls, want.VLStallCount)
	}
	if p.Number != 0 {
		limit := s.linkLimit(p)
		want.NeighborMTU, want.OperationalVLs = limit.MTU, mad.VLCode(limit.Lanes)
	}
	if limit := s.policy.QoS.For(p.Node.Info.NodeType, p.Number).HighLimit; limit != nil {
		want.VLHighLimit = *limit
	}
	return want
}

// arm gives each port its addresses and settings, and moves it from Init to Armed.
func (s *sweep) arm(b *batch) {
	each(b, s.pending, func(p *subnet.Port) {
		// A port that is new to the administrator, and was active all along, does not know what it has lost.
		if p.IsEnd() && p.Info.State == mad.PortActive && (s.reregister || s.admin != nil && !p.Announced) {
			p.Forgotten = p.Info.CapabilityMask&mad.CapClientReregister != 0
		}
		want := s.wanted(p)
		arm := p.Info.State == mad.PortInit && !s.troubled[p]
		if want == p.Info && !arm {
			return
		}
		if p.Number == 0 && want.MasterSMLID != p.Info.MasterSMLID {
			// Until now, the switch could not have sent this manager a trap.
			s.Sweep(false)
		}
		want.KeepLink()
		if arm {
			want.State = mad.PortArmed
		}
		s.writePort(b, p, &want)
	})
}

// activateCore activates the ports of switches and the manager's own. Those of adapters come
// last, because programs ask the administrator as soon as their port is active.
func (s *sweep) activateCore(b *batch) {
	s.reregister = false
	s.openAdmin()
	s.activate(b, true)
}

func (s *sweep) activateEdge(b *batch) { s.activate(b, false) }

// activate needs the far end to be Armed too, and so comes after all of arm.
func (s *sweep) activate(b *batch, core bool) {
	each(b, s.pending, func(p *subnet.Port) {
		activate := core == (p.Node.Switch != nil || p == s.net.Home) && p.Info.State == mad.PortArmed && (p.Peer == nil || p.Peer.Info.State >= mad.PortArmed)
		reregister := !core && p.Forgotten
		if !activate && !reregister {
			return
		}
		want := s.wanted(p)
		want.KeepLink()
		if want.ClientReregister = reregister; activate {
			want.State = mad.PortActive
		}
		s.writePort(b, p, &want)
	})
}

func (s *sweep) writePort(b *batch, p *subnet.Port, want *mad.PortInfo) {
	reregisters := want.ClientReregister
	b.set(p, mad.AttrPortInfo, portInfoModifier(p), want, func(data []byte) {
		if data != nil {
			mad.Decode(data, &p.Info)
			p.Info.ClientReregister, p.Forgotten = false, p.Forgotten && !reregisters
			return
		}
		// A response may have been lost, and the retry refused because the state had moved on.
		s.trouble(p)
		b.get(p, mad.AttrPortInfo, portInfoModifier(p), func(data []byte) {
			if data != nil {
				mad.Decode(data, &p.Info)
			}
		})
	})
}

// publish tells subscribers of the new ports, and brings the multicast trees up to date.
func (s *sweep) publish(b *batch) {
	for _, p := range s.pending {
		if !s.troubled[p] && !s.outdated[p] && (p.Number == 0 || p.Info.State == mad.PortActive) {
			p.Settled = s.applied
		}
		if p.IsEnd() && !p.Announced {
			p.Announced = true
			s.admin.PortCame(p)
		}
	}
	s.multicast.changes = append(s.multicast.changes, s.admin.TakeChanges()...)
	release := b.hold()
	s.updateTrees(func(problem string) {
		s.problem(problem)
		release()
	})
	for _, r := range s.otherManagers() {
		s.replicate(r, nil)
	}
}
