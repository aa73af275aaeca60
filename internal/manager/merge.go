package manager

import "github.com/softib/softib/internal/engine/wire/mad"

// A sweep usually skips a switch whose PortStateChange flag is clear, and assumes that its tables are
// as this master last wrote them. But another manager clears that flag when it discovers the subnet,
// and another master writes those tables. So after a poll from either, the master reads them again.

// noticeDiscovery handles the poll with which another manager ends its discovery. That poll may be the
// only sign of a new cable to that manager, because the trap can be lost and the flag is now clear.
func (m *Manager) noticeDiscovery(sender *mad.SMInfo) {
	if sender.State != mad.SMDiscovering && sender.State != mad.SMMaster || sender.SMKey != m.policy.SMKey || sender.GUID == m.port.GUID() {
		return
	}
	m.rereadPorts = true
	m.contested = m.contested || m.state == mad.SMMaster && sender.State == mad.SMMaster
	// Sweeps already repeat while a second master is known, and each would set off the other's.
	if r := m.others[sender.GUID]; r == nil || r.info.State != mad.SMMaster {
		m.Sweep(false)
	}
}

// reclaim ends the sweep that finds the last other master gone. The next reads all afresh.
func (s *sweep) reclaim() {
	s.contested, s.unrouted, s.stages = false, true, nil
	for _, n := range s.net.Switches {
		n.Switch.Linear, n.Switch.MulticastKnown = nil, false
	}
	// A standby may have been that master, or been fed by it.
	for _, r := range s.others {
		r.current, r.failures = false, 0
	}
	s.Sweep(true)
}
