package cluster

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/topology"
)

// NewHost adds a host with one adapter and no cable.
func (c *Cluster) NewHost(info topology.Node, address netip.Addr) (topology.Host, error) {
	n := c.NewNode(&info)
	madport.LayerOf(n.Common()).OnManagerProgram = c.catchUp
	return c.AddHost(n, address)
}

// DropHost takes away a host that has no cable and no guest left, with any managers that it had.
func (c *Cluster) DropHost(h topology.Host) (err error) {
	c.managers = slices.DeleteFunc(slices.Clone(c.managers), func(m *Manager) bool {
		gone := slices.Contains(h.Adapters, m.At.Node)
		if gone {
			m.Stop()
			err = errors.Join(err, m.closeFile())
		}
		return gone
	})
	c.RemoveHost(h.Name)
	return err
}

// PortName returns the shortest name of an end port that commands take. It needs no lock.
func (c *Cluster) PortName(e topology.Endpoint) string {
	n := c.Node(e.Node).Common().Info
	name := n.Name
	if nodes, _ := c.Index.Nodes(n.Host); n.Host != "" && (len(nodes) == 1 || e.Node >= len(c.Nodes)) {
		name = n.Host
	}
	if n.Kind == topology.Switch || n.Ports == 1 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, e.Port)
}

// SubnetOf returns the position, among the subnets of the fabric file, of the one that an end
// port is in now. A port that is in none counts as in the first.
func (c *Cluster) SubnetOf(e topology.Endpoint) int {
	if len(c.subnets) <= 1 {
		return 0
	}
	if p := c.Port(e); !p.Node.IsSwitch() && p.Peer() != nil {
		if peer, err := c.Index.Node(p.Peer().Place().Node); err == nil && c.Switch(peer) != nil {
			e = topology.Endpoint{Node: peer}
		}
	}
	return c.FileSubnetOf(e)
}

// Subnets returns the subnets as the fabric file cables them.
func (c *Cluster) Subnets() []topology.Subnet { return c.subnets }

// FileSubnetOf is like SubnetOf, but goes by the cables of the fabric file.
func (c *Cluster) FileSubnetOf(e topology.Endpoint) int {
	return max(0, slices.IndexFunc(c.subnets, func(s topology.Subnet) bool {
		return slices.Contains(s.Switches, e.Node) || slices.Contains(s.EndPorts, e)
	}))
}

// eachPort visits the ports of every node, added ones too.
func (c *Cluster) eachPort(visit func(topology.Endpoint, *node.Port)) {
	for i := range len(c.Nodes) + len(c.Added()) {
		for _, p := range c.Node(i).Common().Ports {
			if p != nil {
				visit(topology.Endpoint{Node: i, Port: p.Number}, p)
			}
		}
	}
}
