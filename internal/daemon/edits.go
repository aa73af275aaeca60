package daemon

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/topology"
)

// edits are the ways in which the running fabric has left its file. The fabric's lock guards them.
type edits struct {
	// partitions is set if the file's no longer describe the fabric.
	partitions bool
	qos        topology.QoS
	mirrors    []*placedMirror
	tenants    []TenantInfo
	// provisioning is held, before the fabric's lock, while a tenant is made or ended.
	provisioning sync.Mutex
	// steering is held, after that, while the managers are given a change.
	steering sync.Mutex
}

// saveEdits brings a copy of the file's sections up to date.
func (in *Instance) saveEdits(s *topology.Sections) {
	e := &in.edits
	s.QoS, s.Addresses = e.qos, maps.Clone(s.Addresses)
	maps.DeleteFunc(s.Addresses, func(name string, _ netip.Addr) bool { _, err := in.Find.Host(name); return err != nil })
	if !e.partitions {
		return
	}
	masters, err := in.masters(context.Background())
	if err != nil {
		return // the file's partitions are all that is left
	}
	given := s.Policy().Partitions
	s.Partitions = nil
	for _, m := range masters {
		members := m.Members
		for _, g := range in.Cluster.Guests() {
			members = append(members, policy.Member{GUID: wire.GUID(g.PortGUID()), Type: mad.NodeAdapter})
		}
		for _, p := range m.Partitions {
			hasKey := func(other topology.Partition) bool { return wire.PKey(other.PKey) == p.PKey }
			if !slices.ContainsFunc(s.Partitions, hasKey) {
				saved := topology.Partition{Name: p.Name, PKey: topology.PKey(p.PKey), Index0: p.First, IPoIB: len(p.Groups) > 0}
				saved.SL = uint8(p.SL)
				if i := slices.IndexFunc(given, hasKey); i >= 0 && given[i].Name == p.Name {
					saved = given[i]
					saved.Full, saved.Limited, saved.Both = nil, nil, nil
				}
				if i := slices.IndexFunc(e.tenants, func(t TenantInfo) bool { return t.Name == p.Name }); i >= 0 {
					saved.VLAN = e.tenants[i].VLAN
				}
				s.Partitions = append(s.Partitions, saved)
			}
			in.saveMembers(&s.Partitions[slices.IndexFunc(s.Partitions, hasKey)], &p, members, len(masters) == 1)
		}
	}
}

// saveMembers adds a subnet's members to a saved partition. If that is the only subnet, it may write ALL.
func (in *Instance) saveMembers(saved *topology.Partition, p *policy.Partition, members []policy.Member, only bool) {
	byPlace := map[policy.Membership][]wire.GUID{}
	for _, m := range members {
		m.Self = false // what a master has by right is not saved: it may be elsewhere next time
		place := p.Membership(m)
		byPlace[place] = append(byPlace[place], m.GUID)
	}
	for place, list := range map[policy.Membership]*[]string{policy.Limited: &saved.Limited, policy.Full: &saved.Full, policy.Both: &saved.Both} {
		if only && len(byPlace[place]) == len(members) {
			*list = []string{"ALL"}
		} else {
			*list = append(*list, in.portNames(byPlace[place])...)
			if p.Self == place && !slices.Contains(*list, "SELF") {
				*list = append(*list, "SELF")
			}
		}
	}
}
