package ops

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/internal/ops/description"
	"github.com/softib/softib/topology"
)

// management is what has been asked of this part's managers. All in this file needs the fabric's lock.
type management struct {
	// begun is set once managers may start, and allPartsMet once every part has been heard from.
	begun, allPartsMet bool
	// started has the ports at which the last description had a manager run.
	started map[plan.Endpoint]bool
	// qos has each subnet's, with the default in place of each table that was set and no longer is.
	qos []policy.QoS
	// unsent says that managers which are programs have yet to be given the latest changes.
	unsent bool
}

// followPolicy gives the managers the partitions, drains, QoS, routing, settings and guests of a description.
func (f *Fabric) followPolicy(d *description.Description) error {
	all := make([]manager.Changes, len(f.Policies()))
	if f.management.qos == nil {
		for _, p := range f.Policies() {
			f.management.qos = append(f.management.qos, p.QoS)
		}
	}
	given := slices.Repeat([]plan.Policy{{Settings: d.Settings, Routing: d.Routing, Partitions: d.Partitions, QoS: d.QoS}}, len(all))
	for i, o := range d.File().Overrides {
		at, _ := f.Index.EndPort(o.At) // the file has been checked
		plan.Overlay(reflect.ValueOf(&given[f.FileSubnetOf(at)]).Elem(), reflect.ValueOf(d.Overrides[i].Policy))
	}
	for i := range all {
		given[i].Partitions = d.Index.WithTenants(plan.CompletePartitions(given[i].Partitions))
		if routes := &given[i].Routing; routes.File != "" { // it was read at the start, and cannot change
			routes.Engine, routes.File = cmp.Or(routes.Engine, string(routing.File)), ""
		}
		wanted, err := policy.FromTopology((*topology.Fabric)(d.Fabric), d.Index, given[i])
		if err != nil {
			return err
		}
		first := &f.Policies()[i]
		all[i] = partitionChanges(d, first.Partitions.Complete(), wanted.Partitions)
		if f.management.qos[i] = wanted.QoS.Replacing(f.management.qos[i]); !reflect.DeepEqual(f.management.qos[i], first.QoS) {
			all[i].QoS = new(f.management.qos[i])
		}
		if !reflect.DeepEqual(wanted.Engine(), first.Engine()) {
			all[i].Engine = new(wanted.Engine())
		}
		if !reflect.DeepEqual(wanted.Settings, first.Settings) {
			all[i].Settings = &wanted.Settings
		}
	}
	drained, _ := d.Index.NodesNamed(d.Drained) // the description has been checked
	for _, i := range drained {
		changes := &all[f.SubnetOf(f.engineEnd(d, plan.Endpoint{Node: i}))]
		changes.Drained = append(changes.Drained, d.Nodes[i].GUID)
	}
	for _, g := range d.AllGuests() {
		at := f.endPort(d, g.At)
		changes := &all[f.SubnetOf(at)]
		if changes.Guests == nil {
			changes.Guests = map[ib.GUID]ib.GUID{}
		}
		if placed := f.GuestNamed(g.Name); placed != nil {
			changes.Guests[g.PortGUID()] = placed.Trunk().GUID(0)
		}
	}
	equal := func(a, b manager.Changes) bool { return a.Equal(&b) }
	if old := f.Changes(); old == nil || !slices.EqualFunc(old, all, equal) {
		f.management.unsent = old != nil
		f.Follow(all)
	}
	return nil
}

// partitionChanges returns how the wanted partitions differ from those of the fabric file. A manager
// that is a program has not read that file, so whatever tenants need counts as a change too.
func partitionChanges(d *description.Description, first, wanted policy.Partitions) (c manager.Changes) {
	for _, p := range wanted {
		forTenants := d.Tenant(p.Name) != nil || p.PKey == plan.DefaultPKey && slices.ContainsFunc(d.Tenants, func(t plan.Tenant) bool { return t.Exclusive })
		if old := first.Find(p.PKey); old == nil || !reflect.DeepEqual(*old, p) || forTenants || slices.Contains(d.Run.Adopted, p.PKey) {
			c.Partitions = append(c.Partitions, p)
		}
	}
	known := slices.Clone(d.Run.Adopted)
	for _, p := range first {
		known = append(known, p.PKey)
	}
	c.Removed = slices.DeleteFunc(known, func(key ib.PKey) bool { return wanted.Find(key) != nil })
	if len(c.Partitions) > 0 {
		for _, p := range wanted {
			c.Order = append(c.Order, p.PKey)
		}
	}
	return c
}

// A wantedManager is one that is to run, at a port of the engine.
type wantedManager struct {
	plan.Manager
	port plan.Endpoint
	// standby marks the second of the two that a fabric in parts has by default.
	standby bool
}

// wantedManagers lists the managers of all parts that are to run. It leaves out the default manager
// of a fabric that is not in parts, which package cluster places.
func (f *Fabric) wantedManagers(d *description.Description) (list []wantedManager) {
	for _, m := range d.Managers {
		if m.At != "" {
			list = append(list, wantedManager{Manager: m, port: f.endPort(d, m.At)})
		}
	}
	if f.Place.Mesh != nil && !f.opts.NoManager {
		placed := list
		for i, subnet := range f.Subnets() {
			if !slices.ContainsFunc(placed, func(m wantedManager) bool { return f.SubnetOf(m.port) == i }) {
				list = append(list, f.defaultsInParts(subnet)...)
			}
		}
	}
	return slices.DeleteFunc(list, func(m wantedManager) bool { return f.isStopped(d, m.port) })
}

func (f *Fabric) isStopped(d *description.Description, port plan.Endpoint) bool {
	return slices.ContainsFunc(d.Run.Stopped, func(m plan.Manager) bool { return f.endPort(d, m.At) == port })
}

// defaultsInParts puts a subnet's master on the switch of its first port, and a standby in another part.
func (f *Fabric) defaultsInParts(subnet plan.Subnet) (list []wantedManager) {
	owners := f.Place.Mesh.Owners
	for _, e := range subnet.EndPorts {
		if peer, _ := f.Index.Peer(e); len(subnet.Switches) > 0 {
			e = plan.Endpoint{Node: peer.Node}
		}
		m := wantedManager{Manager: plan.Manager{At: f.PortName(e)}, port: e}
		if list == nil {
			m.Priority = new(uint8(policy.DefaultPriority))
			list = append(list, m)
		} else if owners[e.Node] != owners[list[0].port.Node] {
			m.Priority, m.standby = new(uint8(0)), true
			return append(list, m)
		}
	}
	return list
}

// followManagers starts and stops this part's managers.
func (f *Fabric) followManagers(d *description.Description) (err error) {
	state := &f.management
	if !state.begun {
		return nil
	}
	wanted := map[plan.Endpoint]bool{}
	for _, w := range f.wantedManagers(d) {
		if !f.Place.IsHere(f.Port(w.port).Node) || w.standby && !state.allPartsMet {
			continue
		}
		wanted[w.port] = true
		m := f.ManagerAt(w.port)
		if !state.started[w.port] && (m == nil || m.Stopped()) {
			_, failure := f.StartManagerAt(w.port, w.Manager)
			err = errors.Join(err, failure)
		}
		if m != nil {
			m.Pin()
		}
	}
	for _, m := range f.Managers() {
		if !wanted[m.At] && (!m.IsDefault() || f.isStopped(d, m.At)) {
			m.Stop()
		}
	}
	state.started = wanted
	return err
}

// StartManagers starts the managers of this part, for the first time.
func (f *Fabric) StartManagers() error {
	d := f.Description()
	f.management.begun = true
	if err := f.followManagers(d); err != nil || f.opts.NoManager || f.Place.Mesh != nil {
		return err
	}
	return f.PlaceDefaultManagers(unplacedManager(d))
}

// unplacedManager returns the entry that gives the default managers their priority, or the zero Manager.
func unplacedManager(d *description.Description) plan.Manager {
	if len(d.Managers) == 1 && d.Managers[0].At == "" {
		return d.Managers[0]
	}
	return plan.Manager{}
}

// StartStandbys is called when every part has been heard from. A default standby that started sooner
// would become the master of its own share, and give out LIDs that must then change.
func (f *Fabric) StartStandbys() {
	if f.management.allPartsMet {
		return
	}
	f.management.allPartsMet = true
	if err := f.followManagers(f.Description()); err != nil {
		f.opts.Log.Warn("the standby manager did not start", "error", err)
	}
}
