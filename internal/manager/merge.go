package manager

import "github.com/softib/softib/internal/engine/wire/mad"

// A master trusts a switch whose PortStateChange flag is clear, and the tables that it last wrote
// there. Another manager's discovery clears that flag, and another master writes those tables.
// So neither is trusted once such a manager has been heard from.

// noticeWalker takes the poll that ends another manager's discovery. A master may have no other
// sign of the cable by which that came: the trap can be lost, and the flag is gone.
func (m *Manager) noticeWalker(sender *mad.SMInfo) {
	if sender.State != mad.SMDiscovering && sender.State != mad.SMMaster || sender.SMKey != m.policy.SMKey || sender.GUID == m.port.GUID() {
		return
	}
	m.wary = true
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
