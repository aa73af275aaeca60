package softib

import (
	"context"
	"maps"
	"slices"

	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// CreatePartition adds a partition, and returns when the ports have its key. A zero PKey means the lowest that is free.
func (f *Fabric) CreatePartition(ctx context.Context, p topology.Partition) error {
	return f.ops.Apply(ctx, ops.AddPartition{Partition: p})
}

// SetMembership gives some ports a place in the partition that has a name or a key. Members are as
// in a fabric file: hosts, guests, ports, ranges such as node[1-4], or ALL_CAS.
func (f *Fabric) SetMembership(ctx context.Context, partition string, place topology.Membership, members ...string) error {
	return f.ops.Apply(ctx, ops.Members{Partition: partition, Ports: members, Place: string(place)})
}

// DeletePartition ends the partition that has a name or a key. A tenant's ends only with the tenant.
func (f *Fabric) DeletePartition(ctx context.Context, partition string) error {
	return f.ops.Apply(ctx, ops.PartitionRemoval(partition))
}

// CreateTenant makes a tenant's partition and guests, all or none. It cannot have a VLAN, because
// the hosts of a Go program have no network interfaces.
func (f *Fabric) CreateTenant(ctx context.Context, t topology.Tenant) error {
	steps := []ops.Operation{ops.NewTenant{
		Name: t.Name, PKey: uint16(t.PKey), Hosts: t.Hosts, GuestsOn: t.GuestsOn, Exclusive: t.Exclusive, VLAN: t.VLAN, Subnet: t.Subnet,
	}}
	for _, port := range slices.Sorted(maps.Keys(t.Others)) {
		steps = append(steps, ops.Members{Partition: t.Name, Ports: []string{port}, Place: string(t.Others[port])})
	}
	return f.ops.Apply(ctx, steps...)
}

// DeleteTenant ends a tenant, with its partition and its guests.
func (f *Fabric) DeleteTenant(ctx context.Context, name string) error {
	return f.ops.Apply(ctx, ops.TenantRemoval{Name: name})
}

// SetQoS replaces the QoS of every subnet. A table that q leaves out returns to the default.
// The lists in q must not change afterwards.
func (f *Fabric) SetQoS(ctx context.Context, q topology.QoS) error {
	return f.ops.Apply(ctx, ops.ReplaceQoS{QoS: q})
}
