package description

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/manager/policy"
)

// EditPartitions calls edit with the partitions that subnets have in common, and then with the list of
// each subnet that has its own. A list has the default partition first, and no tenant's.
func (d *Draft) EditPartitions(edit func([]plan.Partition) []plan.Partition) {
	d.Tenants = plan.KeyedTenants(&d.Sections) // or a tenant with no key of its own could get another
	d.Partitions = edit(plan.CompletePartitions(d.Partitions))
	for i := range d.Overrides {
		if o := &d.Overrides[i]; len(o.Partitions) > 0 {
			o.Partitions = edit(plan.CompletePartitions(o.Partitions))
		}
	}
}

// tidyPartitions writes the partitions as the file does, if they are still the file's.
func (d *Draft) tidyPartitions() {
	completed := plan.CompletePartitions(d.Partitions)
	if d.Partitions = completed; reflect.DeepEqual(completed, plan.CompletePartitions(d.file.Partitions)) {
		d.Partitions = d.file.Partitions
	}
}

// SetMembership returns a partition in which some ports have a new place, whatever they had.
func (d *Description) SetMembership(p plan.Partition, ports plan.PortSet, place plan.Membership) (plan.Partition, error) {
	resolved, err := policy.PartitionFromTopology(d.Index, p)
	if err != nil {
		return p, err
	}
	d.nameMembers(&p, resolved.With(ports, policy.MembershipOf(place), d.Members()))
	return p, nil
}

// Members returns the ports that can be in a partition, those of guests too.
func (d *Description) Members() (members []policy.Member) {
	for i := range d.Nodes {
		n := &d.Nodes[i]
		for _, guid := range n.PortGUIDs[plan.FirstEndPort(n):] {
			members = append(members, policy.Member{GUID: guid, Type: mad.NodeType(n.Kind)})
		}
	}
	for _, g := range d.AllGuests() {
		members = append(members, policy.Member{GUID: g.PortGUID(), Type: mad.NodeAdapter})
	}
	return members
}

// PortNames returns a name for each port GUID: that of its port or its guest, or else the GUID itself.
func (d *Description) PortNames(guids []ib.GUID) []string {
	guests := map[ib.GUID]string{}
	for _, g := range d.AllGuests() {
		guests[g.PortGUID()] = g.Name
	}
	names := make([]string, len(guids))
	for i, guid := range guids {
		name := guests[guid]
		if e, known := d.Index.ByGUID(guid); known {
			name = d.PortName(e)
		}
		if names[i] = name; name == "" || name == plan.ManagerPort || plan.KindWords[name] != nil {
			names[i] = guid.String()
		}
	}
	return names
}

// nameMembers writes the members of a manager's partition into p, in the words of a fabric file.
func (d *Description) nameMembers(p *plan.Partition, from policy.Partition) {
	var lists [policy.Both + 1][]string
	add := func(place policy.Membership, names ...string) { lists[place] = append(lists[place], names...) }
	if from.Adapters == from.Switches && from.Switches == from.Routers {
		add(from.Adapters, plan.EveryPort)
	} else {
		add(from.Adapters, "ALL_CAS")
		add(from.Switches, "ALL_SWITCHES")
		add(from.Routers, "ALL_ROUTERS")
	}
	add(from.Self, plan.ManagerPort)
	for _, r := range from.Ranges {
		add(r.Membership, r.First.String()+"-"+r.Last.String())
	}

	// A port is named only if its place differs from what those rules give it. The lists can raise
	// its place, and only an exception can lower it.
	rules, kinds := from, map[ib.GUID]mad.NodeType{}
	rules.Ports, rules.Exceptions = nil, nil
	for _, m := range d.Members() {
		kinds[m.GUID] = m.Type
	}
	guids := slices.Concat(slices.Collect(maps.Keys(from.Ports)), slices.Collect(maps.Keys(from.Exceptions)))
	slices.Sort(guids)
	guids, p.Except = slices.Compact(guids), nil
	var raised [policy.Both + 1][]string
	for i, name := range d.PortNames(guids) {
		member := policy.Member{GUID: guids[i], Type: kinds[guids[i]]}
		switch place, byRule := from.Membership(member), rules.Membership(member); {
		case place > byRule:
			raised[place] = append(raised[place], name)
		case place < byRule:
			put(&p.Except, name, place.Name())
		}
	}
	for place, names := range raised {
		slices.SortFunc(names, hostlist.Compare)
		add(policy.Membership(place), names...)
	}
	p.Limited, p.Full, p.Both = lists[policy.Limited], lists[policy.Full], lists[policy.Both]
}

// AdoptPartition puts a manager's partition in the draft, in place of any with its key.
func (d *Draft) AdoptPartition(from policy.Partition) {
	p := plan.Partition{Name: from.Name, PKey: from.PKey, Index0: from.First}
	d.nameMembers(&p, from)
	for _, g := range from.Groups {
		settings := plan.GroupSettings{
			Rate: ib.StaticRate(g.Rate), SL: uint8(g.SL), QKey: plan.Hex(g.QKey), TrafficClass: g.TClass, FlowLabel: g.FlowLabel,
		}
		if g.MTU != 0 {
			settings.MTU = g.MTU.Bytes()
		}
		if g.MGID == policy.Broadcast(from.PKey).MGID && g.SL == from.SL && !p.IPoIB {
			if p.IPoIB, p.GroupSettings = true, settings; g.QKey == policy.BroadcastQKey {
				p.QKey = 0
			}
		} else {
			p.Groups = append(p.Groups, plan.Group{MGID: netip.AddrFrom16(g.MGID), GroupSettings: settings})
		}
	}
	p.SL = uint8(from.SL)
	d.EditPartitions(func(list []plan.Partition) []plan.Partition {
		i := slices.IndexFunc(list, func(old plan.Partition) bool { return old.PKey == p.PKey })
		if i < 0 {
			return append(list, p)
		}
		vlan := list[i].VLAN // a manager knows nothing of VLANs
		list[i] = p
		list[i].VLAN = vlan
		return list
	})
}

// RemovePartition takes the partition with a key out of every subnet.
func (d *Draft) RemovePartition(key ib.PKey) {
	d.EditPartitions(func(list []plan.Partition) []plan.Partition {
		return slices.DeleteFunc(list, func(p plan.Partition) bool { return p.PKey == key })
	})
}
