package cluster

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// PlugHost cables a new host with one adapter to a free port. Its GUID follows from its name.
func (c *Cluster) PlugHost(name string, at *node.Port) error {
	if !textfile.IsPlainName(name) {
		return fmt.Errorf("%q cannot name a host: use up to 63 letters, digits, '_', '.' and '-'", name)
	}
	if _, err := c.Index.Nodes(name); err == nil {
		return fmt.Errorf("the name %s is already in use", name)
	}
	guid := topology.Guest{Name: name}.PortGUID()
	info := &topology.Node{
		Kind: topology.Adapter, Name: name + "/" + topology.DefaultDevice, Host: name, Device: topology.DefaultDevice,
		Description: name + " " + topology.DefaultDevice, GUID: guid, SystemGUID: guid, Ports: 1, PortGUIDs: []topology.GUID{0, guid},
	}
	if i := slices.IndexFunc(c.Topology.Nodes, func(n topology.Node) bool { return n.Host != "" }); i >= 0 {
		info.VendorID, info.DeviceID = c.Topology.Nodes[i].VendorID, c.Topology.Nodes[i].DeviceID
	}
	n := c.NewNode(info)
	if _, err := c.AddHost(n, netip.Addr{}); err != nil {
		return err
	}
	if pulled := at.Cable(); pulled != nil {
		pulled.Remove()
	}
	p := n.Common().Ports[1]
	for _, other := range at.Node.Ports[1:] {
		if other.Cable() != nil && other.Rate.Valid() {
			p.Support(other.Rate)
		}
	}
	link.Connect(&at.Port, &p.Port, 0)
	return nil
}

// UnplugHost takes away a host that is not a guest, and its cables.
func (c *Cluster) UnplugHost(h topology.Host) error {
	var ports []*node.Port
	for _, i := range h.Adapters {
		ports = append(ports, c.Node(i).Common().Ports[1:]...)
	}
	for _, g := range c.guests {
		if g.Name == h.Name {
			return c.RemoveGuest(g.Name)
		} else if slices.Contains(ports, g.Trunk()) {
			return fmt.Errorf("%s has the guest %s; move or remove that first", h.Name, g.Name)
		}
	}
	for _, m := range c.managers {
		if m.Running() && slices.Contains(ports, c.Port(m.At)) {
			return fmt.Errorf(`a subnet manager runs on %s; end it first, with "softib sm stop %s"`, h.Name, m.Name())
		}
	}
	for _, p := range ports {
		if cable := p.Cable(); cable != nil {
			cable.Remove()
		}
	}
	c.RemoveHost(h.Name)
	return nil
}
