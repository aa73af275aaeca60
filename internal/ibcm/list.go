package ibcm

import (
	"cmp"
	"maps"
	"slices"
)

var stateNames = [...]string{
	reqSent: "connecting", repReceived: "connecting", sidrSent: "connecting",
	reqReceived: "accepting", repSent: "accepting", sidrReceived: "accepting",
	established: "established", dreqSent: "disconnecting", dreqReceived: "disconnecting", timeWait: "time-wait",
}

// State returns the stage that the connection is at, as a word for people.
func (c *Conn) State() string { return stateNames[c.state] }

// Services returns the services that have a listener, in order.
func (m *Manager) Services() []uint64 { return slices.Sorted(maps.Keys(m.listeners)) }

// Conns returns the connections, with those in time-wait, by service and then by queue pair.
func (m *Manager) Conns() []*Conn {
	return slices.SortedFunc(maps.Values(m.conns), func(a, b *Conn) int {
		return cmp.Or(cmp.Compare(a.ServiceID, b.ServiceID), cmp.Compare(a.Local.QPN, b.Local.QPN), cmp.Compare(a.ids.Local, b.ids.Local))
	})
}

// IsEnding reports whether either end has disconnected.
func (c *Conn) IsEnding() bool {
	return c.state == dreqSent || c.state == dreqReceived || c.state == timeWait
}
