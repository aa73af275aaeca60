package softib

import (
	"context"

	"github.com/softib/softib/internal/ops"
	"github.com/softib/softib/topology"
)

// AddHost cables a new host with one adapter to the port SWITCH:PORT, or to a switch's first free
// port. It returns when the host's port is active.
func (f *Fabric) AddHost(ctx context.Context, name, at string) error {
	return f.ops.Apply(ctx, ops.NewHost{Name: name, At: at})
}

// RemoveHost takes away a host with its cables, and its place in every partition. Devices that are
// open on it lose their links. A host that has a guest, or is in a tenant, cannot be removed.
func (f *Fabric) RemoveHost(ctx context.Context, name string) error {
	return f.ops.Apply(ctx, ops.HostRemoval{Host: name})
}

// AddGuest adds a host that owns a virtual function of another's adapter. Open takes its name.
func (f *Fabric) AddGuest(ctx context.Context, g topology.Guest) error {
	return f.ops.Apply(ctx, ops.NewGuest{Name: g.Name, At: g.At, GUID: g.GUID, QPs: g.Quota.QPs, CQs: g.Quota.CQs, Regions: g.Quota.Regions})
}

// MoveGuest moves a guest to another host's port. It keeps its GID, and its open devices report verbs.EventDeviceFatal.
func (f *Fabric) MoveGuest(ctx context.Context, name, to string) error {
	return f.ops.Apply(ctx, ops.GuestMove{Name: name, At: to})
}

// RemoveGuest ends a guest that belongs to no tenant.
func (f *Fabric) RemoveGuest(ctx context.Context, name string) error {
	return f.ops.Apply(ctx, ops.GuestRemoval{Name: name})
}
