package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/topology"
)

// A Guest is a host that owns a virtual function of another host's adapter.
type Guest struct {
	topology.Guest
	*adapter.Function

	subnet int
	keys   []wire.PKey
	claim  *aliasClaim
	// told is set if the keys came from a master in another part.
	told bool
}

// Guests returns the guests, in the order in which they came.
func (c *Cluster) Guests() []*Guest { return c.guests }

func (c *Cluster) guest(name string) (*Guest, error) {
	for _, g := range c.guests {
		if g.Name == name {
			return g, nil
		}
	}
	return nil, fmt.Errorf("there is no guest %q; \"softib guest list\" lists them", name)
}

// AddGuest starts a guest. Its port is active once the subnet has settled.
func (c *Cluster) AddGuest(spec topology.Guest) (*Guest, error) {
	guid := spec.PortGUID()
	if !textfile.IsPlainName(spec.Name) {
		return nil, fmt.Errorf("%q cannot name a guest: use up to 63 letters, digits, '_', '.' and '-'", spec.Name)
	}
	if _, err := c.Index.Nodes(guid.String()); err == nil || slices.ContainsFunc(c.guests, func(g *Guest) bool { return g.PortGUID() == guid }) {
		return nil, fmt.Errorf("guest %s: its name or its GUID %v is already in use", spec.Name, guid)
	}
	at, slot, err := c.findSlot(spec.At)
	if err != nil {
		return nil, err
	}
	physical := &c.Topology.Nodes[at.Node]
	n := c.NewNode(&topology.Node{
		Kind: topology.Adapter, Name: spec.Name + "/" + physical.Device, Host: spec.Name, Device: physical.Device,
		Description: spec.Name + " " + physical.Device, GUID: guid, SystemGUID: guid,
		VendorID: physical.VendorID, DeviceID: physical.DeviceID, Model: physical.Model, Ports: 1, PortGUIDs: []topology.GUID{0, guid},
	})
	if _, err := c.AddHost(n, netip.Addr{}); err != nil {
		return nil, err
	}
	a := n.(*adapter.Adapter)
	a.Quota[adapter.QPs] = adapter.MaxFunctionQPs
	for resource, most := range map[adapter.Resource]uint32{adapter.QPs: spec.Quota.QPs, adapter.CQs: spec.Quota.CQs, adapter.Regions: spec.Quota.Regions} {
		a.Quota[resource] = cmp.Or(int32(min(most, uint32(a.Quota[resource]))), a.Quota[resource])
	}
	g := &Guest{Guest: spec}
	c.guests = append(c.guests, g)
	c.plug(g, a, at, slot, nil)
	return g, nil
}

// MoveGuest moves a guest to the adapter at NODE[:PORT]. It keeps its name, address and GID,
// and has the LID of its new host. Its programs get a fatal device event.
func (c *Cluster) MoveGuest(name, to string) error {
	g, err := c.guest(name)
	if err != nil {
		return err
	}
	at, slot, err := c.findSlot(to)
	if err != nil {
		return err
	}
	c.unplug(g)
	g.At = to
	c.plug(g, g.Adapter, at, slot, g.claim)
	return nil
}

// RemoveGuest ends a guest.
func (c *Cluster) RemoveGuest(name string) error {
	g, err := c.guest(name)
	if err != nil {
		return err
	}
	c.unplug(g)
	c.RemoveHost(name)
	c.guests = slices.DeleteFunc(c.guests, func(other *Guest) bool { return other == g })
	return nil
}

// findSlot returns a physical port, and an entry of its GUID table for one more guest. It
// counts down, because the fabric file's aliases count up.
func (c *Cluster) findSlot(spec string) (topology.Endpoint, int, error) {
	at, err := c.Index.EndPort(spec)
	if err != nil {
		return at, 0, err
	}
	a := c.Adapter(at.Node)
	if a == nil || a.Info.Host == "" {
		return at, 0, fmt.Errorf("%s is not the adapter of a host", spec)
	}
	for slot := adapter.MaxSlot; slot > 0; slot-- {
		if a.SlotIsFree(slot) && a.Ports[at.Port].GUID(slot) == 0 {
			return at, slot, nil
		}
	}
	return at, 0, fmt.Errorf("%s already has its limit of %d guests and aliases", spec, adapter.MaxSlot)
}

func (c *Cluster) plug(g *Guest, a *adapter.Adapter, at topology.Endpoint, slot int, previous *aliasClaim) {
	g.Function, g.subnet = c.Adapter(at.Node).Plug(a, at.Port, slot), c.SubnetOf(at)
	g.claim = c.claimAlias(c.Port(at), slot, wire.GUID(g.PortGUID()), previous)
	c.allowKeys(g)
}

func (c *Cluster) unplug(g *Guest) {
	g.Unplug()
	g.claim.release()
	if !g.claim.isBusy() {
		// The old host cannot speak, so the administrator's own tool frees the GUID.
		for _, m := range c.Masters() {
			_ = m.SetAlias(g.Trunk().GUID(0), g.Slot(), 0) // fails in a subnet that lacks the port
		}
	}
}

// allowKeys gives a guest the partitions that name it. Under another manager it has all its host's.
func (c *Cluster) allowKeys(g *Guest) {
	if c.opts.NoManager {
		return
	}
	partitions := c.policies[g.subnet].Partitions.Complete()
	for _, m := range c.Masters() {
		if m.Subnet == g.subnet {
			partitions, g.told = m.Partitions(), false
		}
	}
	if g.told {
		g.AllowPKeys(g.keys)
		return
	}
	g.keys, _ = partitions.Table(policy.Member{GUID: wire.GUID(g.PortGUID()), Type: mad.NodeAdapter}, g.keys, node.PKeyCapacity)
	g.AllowPKeys(g.keys)
}

// DecidedKeys returns the P_Keys of the guests whose master is one of this cluster's managers.
func (c *Cluster) DecidedKeys() map[string][]wire.PKey {
	keys := map[string][]wire.PKey{}
	for _, g := range c.guests {
		if slices.ContainsFunc(c.Masters(), func(m *Manager) bool { return m.Subnet == g.subnet }) {
			keys[g.Name] = slices.Clone(g.keys)
		}
	}
	return keys
}

// LearnKeys takes the DecidedKeys of another part of the fabric.
func (c *Cluster) LearnKeys(keys map[string][]wire.PKey) {
	for _, g := range c.guests {
		if given, ok := keys[g.Name]; ok {
			g.keys, g.told = given, true
			c.allowKeys(g)
		}
	}
}
