package cluster

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// placeManagers starts those that are asked for, and one in each subnet that then has none.
func (c *Cluster) placeManagers() error {
	asked, unplaced := c.opts.Managers, topology.Manager{}
	if len(asked) == 0 {
		asked = c.Topology.Managers
	}
	for _, spec := range asked {
		if spec.At == "" {
			unplaced = spec
		} else if _, err := c.StartManager(spec); err != nil {
			return err
		}
	}
	return c.PlaceDefaultManagers(unplaced)
}

// PlaceDefaultManagers starts a manager, with the priority in spec, in each subnet that has none.
func (c *Cluster) PlaceDefaultManagers(spec topology.Manager) error {
	managed := make([]bool, len(c.subnets))
	for _, m := range c.managers {
		managed[m.Subnet] = true
	}
	for i := range c.subnets {
		if managed[i] {
			continue
		}
		m := c.newManager(c.usualPlace(i), i, spec)
		m.isDefault = true
		if err := m.open(); err != nil {
			return err
		}
	}
	return nil
}

// usualPlace is the switch of the subnet's first host, which leaves every host free to run a
// manager of its own. It passes over a switch that is cut off. With no switch, it is an end port.
func (c *Cluster) usualPlace(subnet int) topology.Endpoint {
	s := c.subnets[subnet]
	if len(s.Switches) == 0 {
		return s.EndPorts[0]
	}
	for _, e := range s.EndPorts {
		if peer, ok := c.Index.Peer(e); ok && c.Topology.Nodes[e.Node].Host != "" && c.Port(e).State != link.Down {
			return topology.Endpoint{Node: peer.Node}
		}
	}
	i := slices.IndexFunc(s.Switches, func(i int) bool { return !cutOff(c.Nodes[i].Common()) })
	return topology.Endpoint{Node: s.Switches[max(i, 0)]}
}

// cutOff reports whether a node has no link.
func cutOff(n *node.Base) bool {
	return !slices.ContainsFunc(n.Ports[1:], func(p *node.Port) bool { return p.State != link.Down })
}

// checkOwnNode stops, starts or moves a manager whose own node has lost or regained its power
// or its links. No trap can tell the manager of that.
func (m *Manager) checkOwnNode() {
	if m.isDefault {
		m.moveIfCutOff()
	}
	switch powered := m.cluster.Port(m.At).Node.Ports[1].Powered(); {
	case m.Running() && !powered:
		m.Stop()
		m.unpowered = true
	case m.unpowered && powered:
		if err := m.start(false); err != nil {
			m.log.Log.Error("the subnet manager could not start again", "error", err)
		}
	case m.Running() && m.Settled() && m.Status().State == mad.SMDiscovering:
		m.Sweep(false)
	}
}

// moveIfCutOff moves a manager that nobody placed, with its state, off a switch that has lost all its
// links. Otherwise removing one switch would leave the whole subnet with no manager.
func (m *Manager) moveIfCutOff() {
	c := m.cluster
	if !m.Running() && !m.unpowered || !cutOff(c.Port(m.At).Node) {
		return
	}
	to := c.usualPlace(m.Subnet)
	if cutOff(c.Nodes[to.Node].Common()) || c.ManagerAt(to) != nil {
		return
	}
	c.opts.Log.Info("the subnet manager moves, because its switch has no link", "from", m.Name(), "to", c.Topology.Nodes[to.Node].Name)
	m.Stop()
	m.At = to
	if err := m.start(true); err != nil {
		c.opts.Log.Error("the subnet manager could not move", "error", err)
	}
}
