package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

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

	// port is the physical one, which the function shares.
	port  topology.Endpoint
	keys  []wire.PKey
	claim *aliasClaim
}

// Guests returns the guests, in the order in which they came.
func (c *Cluster) Guests() []*Guest { return c.guests }

// GuestNamed returns a guest, or nil.
func (c *Cluster) GuestNamed(name string) *Guest {
	if i := slices.IndexFunc(c.guests, func(g *Guest) bool { return g.Name == name }); i >= 0 {
		return c.guests[i]
	}
	return nil
}

// addFileGuests starts the guests of the fabric file.
func (c *Cluster) addFileGuests() error {
	for _, g := range c.Topology.AllGuests() {
		at, err := c.Index.AnyEndPort(g.At)
		if err == nil {
			err = c.AddGuest(g, at, c.Topology.Addresses[g.Name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AddGuest starts a guest at a host's port. The guest's own port is active once the subnet has
// settled. If address is zero, it gets one that is free.
func (c *Cluster) AddGuest(spec topology.Guest, at topology.Endpoint, address netip.Addr) error {
	guid := spec.PortGUID()
	slot, err := c.findSlot(at)
	if err != nil {
		return err
	}
	physical := c.Adapter(at.Node).Info
	n := c.NewNode(&topology.Node{
		Kind: topology.Adapter, Name: spec.Name + "/" + physical.Device, Host: spec.Name, Device: physical.Device,
		Description: spec.Name + " " + physical.Device, GUID: guid, SystemGUID: guid,
		VendorID: physical.VendorID, DeviceID: physical.DeviceID, Model: physical.Model, Ports: 1, PortGUIDs: []topology.GUID{0, guid},
	})
	if _, err := c.AddHost(n, address); err != nil {
		return err
	}
	a := n.(*adapter.Adapter)
	a.Quota[adapter.QPs] = adapter.MaxFunctionQPs
	for resource, most := range map[adapter.Resource]uint32{adapter.QPs: spec.Quota.QPs, adapter.CQs: spec.Quota.CQs, adapter.Regions: spec.Quota.Regions} {
		a.Quota[resource] = cmp.Or(int32(min(most, uint32(a.Quota[resource]))), a.Quota[resource])
	}
	g := &Guest{Guest: spec}
	c.guests = append(c.guests, g)
	c.plug(g, a, at, slot, nil)
	return nil
}

// MoveGuest moves a guest to another port, which is called name. It keeps its own name, address
// and GID, and has the LID of its new host. Its programs get a fatal device event.
func (c *Cluster) MoveGuest(g *Guest, name string, to topology.Endpoint) error {
	slot, err := c.findSlot(to)
	if err != nil {
		return err
	}
	c.unplug(g)
	g.At = name
	c.plug(g, g.Adapter, to, slot, g.claim)
	return nil
}

// RemoveGuest ends a guest.
func (c *Cluster) RemoveGuest(g *Guest) {
	c.unplug(g)
	c.RemoveHost(g.Name)
	c.guests = slices.DeleteFunc(slices.Clone(c.guests), func(other *Guest) bool { return other == g })
}

// findSlot returns an entry of a port's GUID table for one more guest. It counts down, because
// the fabric file's aliases count up. It passes over an entry that a departed guest still holds.
func (c *Cluster) findSlot(at topology.Endpoint) (int, error) {
	a := c.Adapter(at.Node)
	for slot := adapter.MaxSlot; slot > 0; slot-- {
		if a.SlotIsFree(slot) && a.Ports[at.Port].GUID(slot) == 0 {
			return slot, nil
		}
	}
	return 0, fmt.Errorf("%s already has its limit of %d guests and aliases", c.PortName(at), adapter.MaxSlot)
}

func (c *Cluster) plug(g *Guest, a *adapter.Adapter, at topology.Endpoint, slot int, previous *aliasClaim) {
	g.Function, g.port = c.Adapter(at.Node).Plug(a, at.Port, slot), at
	g.claim = c.claimAlias(c.Port(at), slot, g.PortGUID(), previous)
	c.allowKeys(g)
}

func (c *Cluster) unplug(g *Guest) {
	g.Unplug()
	g.claim.release()
}

// AllowGuestKeys brings each guest's P_Key table up to date with the partitions of its subnet.
func (c *Cluster) AllowGuestKeys() {
	for _, g := range c.guests {
		c.allowKeys(g)
	}
}

// allowKeys gives a guest the partitions that name it. While the partitions are known only to
// someone else's manager, such as OpenSM, it has all its host's.
func (c *Cluster) allowKeys(g *Guest) {
	subnet := c.SubnetOf(g.port)
	if c.opts.NoManager && len(c.managers) == 0 && (c.changes == nil || len(c.changes[subnet].Partitions) == 0) {
		g.keys = nil
	} else {
		g.keys, _ = c.partitions[subnet].Table(policy.Member{GUID: g.PortGUID(), Type: mad.NodeAdapter}, g.keys, node.PKeyCapacity)
	}
	g.AllowPKeys(g.keys)
}
