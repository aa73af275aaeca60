package cluster

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/manager"
)

// The architecture has no attribute for adaptive routing. So, like a router's routes, its settings
// are put in the nodes directly, and only a built-in manager can turn it on.

const needsBuiltInManager = "adaptive routing is off: only softib's own subnet manager turns it on, and "

// adapt gives the switches the alternatives that go with the routes that m has written, and has the end
// ports mark their packets for them. If the routes have no alternatives, it takes both away.
func (m *Manager) adapt() {
	c, routes := m.cluster, m.Routes()
	if routes == nil || routes.Alternatives == nil && !m.adaptive || !slices.Contains(c.Masters(), m) {
		return
	}
	m.adaptive = routes.Alternatives != nil
	for i, s := range routes.Graph().Switches {
		var alternatives *switches.Alternatives
		if m.adaptive {
			alternatives = (*switches.Alternatives)(&routes.Alternatives[i])
		}
		if at, ok := c.ByGUID(s.GUID); ok && c.Switch(at.Node) != nil {
			c.Switch(at.Node).SetAdaptive(alternatives, m.checkLapse)
		}
	}
	for _, end := range routes.Graph().Ends {
		if at, ok := c.ByGUID(end.GUID); ok && c.Port(at) != nil {
			c.Port(at).Adaptive = m.adaptive
		}
	}
}

// checkLapse is called when a switch has forgotten its alternatives, because its table was changed. A
// built-in master gives it new ones at the end of its sweep.
func (m *Manager) checkLapse() {
	c := m.cluster
	if m.adaptive && !slices.ContainsFunc(c.Masters(), func(master *Manager) bool { return master.Subnet == m.Subnet }) {
		m.adaptive = false
		m.onEvent(manager.Event{Kind: manager.Warned, Text: needsBuiltInManager + "another has taken over"})
	}
}

// AdaptiveWarnings says where adaptive routing is asked for and the cluster cannot set it up. What is
// due to the routes themselves is in their own warnings.
func (c *Cluster) AdaptiveWarnings() (warnings []string) {
	for i := range c.policies {
		if c.opts.NoManager && c.policies[i].Routing.IsAdaptive() {
			return []string{needsBuiltInManager + "none is running"}
		}
	}
	for _, m := range c.Masters() {
		if m.adaptive && c.Remote != nil {
			warnings = append(warnings, fmt.Sprintf("adaptive routing acts only in the part that runs the subnet manager %s: "+
				"other parts' switches and connections keep to fixed routes", m.Name()))
		}
	}
	return warnings
}
