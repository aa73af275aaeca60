package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/ib"
)

// The routes for guests. Each change returns the guest that it concerns, if that is still there.
var (
	ListGuests  = api.View("guests", "List the guests", api.Gather, (*Fabric).ownGuests)
	AddGuest    = operation("guests/add", "Add a guest with a virtual function", namedGuest[NewGuest])
	MoveGuest   = operation("guests/move", "Move a guest to another host", namedGuest[GuestMove])
	RemoveGuest = operation("guests/remove", "Remove a guest", namedGuest[GuestRemoval])
)

// A NewGuest is a guest at a physical port, which is NODE[:PORT]. The other fields may be zero.
type NewGuest struct {
	Name    string  `json:"name"`
	At      string  `json:"at"`
	GUID    ib.GUID `json:"guid"`
	QPs     uint32  `json:"qps"`
	CQs     uint32  `json:"cqs"`
	Regions uint32  `json:"regions"`
}

func (op NewGuest) guest() string { return op.Name }

func (op NewGuest) edit(d *draft) error {
	if err := d.claimName(op.Name, "guest"); err != nil {
		return err
	}
	at, err := d.hostPort(op.At)
	if err != nil {
		return err
	}
	d.Guests = append(d.Guests, plan.Guest{Name: op.Name, At: at, GUID: op.GUID, Quota: plan.Quota{QPs: op.QPs, CQs: op.CQs, Regions: op.Regions}})
	d.giveAddress(op.Name)
	d.Reindex()
	return nil
}

// hostPort returns the name of a host's port that can take a guest.
func (d *draft) hostPort(spec string) (string, error) {
	at, err := d.Index.EndPort(spec)
	if err != nil {
		return "", d.unlessGuest(spec, err)
	} else if d.Nodes[at.Node].Host == "" {
		return "", fmt.Errorf("%s is not the adapter of a host", spec)
	}
	return d.PortName(at), nil
}

// A GuestMove moves a guest to the physical port At. It uses only Name and At. It accepts the other fields so that
// a client can send back the request that added the guest.
type GuestMove NewGuest

func (op GuestMove) guest() string { return op.Name }

func (op GuestMove) edit(d *draft) error {
	from, tenant, i, err := d.findGuest(op.Name)
	if err != nil {
		return err
	}
	to, err := d.hostPort(op.At)
	if err != nil {
		return err
	} else if err := d.checkSamePart(d.Index.HostOf(from.At), d.Index.HostOf(to)); err != nil {
		return err
	}
	if tenant == nil {
		d.Guests[i].At = to
	} else {
		tenant.GuestsOn = plan.ExpandAll(tenant.GuestsOn)
		tenant.GuestsOn[i] = to
	}
	return nil
}

// findGuest returns a guest, its tenant if it has one, and its position among that tenant's guests or the listed ones.
func (d *draft) findGuest(name string) (g plan.Guest, tenant *plan.Tenant, position int, err error) {
	named := func(g plan.Guest) bool { return g.Name == name }
	if i := slices.IndexFunc(d.Guests, named); i >= 0 {
		return d.Guests[i], nil, i, nil
	}
	for k := range d.Tenants {
		guests := d.Tenants[k].Guests()
		if i := slices.IndexFunc(guests, named); i >= 0 {
			return guests[i], &d.Tenants[k], i, nil
		}
	}
	return g, nil, 0, fmt.Errorf(`there is no guest %q; "softib guest list" lists them`, name)
}

// A GuestRemoval ends a guest, with its virtual NICs and its place in every partition.
// It uses only Name, and accepts the other fields as a GuestMove does.
type GuestRemoval NewGuest

func (op GuestRemoval) guest() string { return op.Name }

func (op GuestRemoval) edit(d *draft) error {
	_, _, i, err := d.findGuest(op.Name)
	if err != nil {
		return err
	} else if t := d.TenantOf(op.Name); t != nil {
		return fmt.Errorf("%s belongs to the tenant %s; delete the tenant to remove it", op.Name, t.Name)
	}
	d.Guests = slices.Delete(d.Guests, i, i+1)
	d.Prune()
	return nil
}

// A GuestInfo describes a guest.
type GuestInfo struct {
	Name    string `json:"name"`
	At      string `json:"at"`
	State   string `json:"state"`
	GID     string `json:"gid"`
	LID     int    `json:"lid"`
	PKeys   []int  `json:"pkeys"`
	QPs     Usage  `json:"qps"`
	CQs     Usage  `json:"cqs"`
	Regions Usage  `json:"regions"`
}

// A Usage is how much of a quota is used.
type Usage struct {
	Used  int32 `json:"used"`
	Quota int32 `json:"quota"`
}

func namedGuest[Op interface{ guest() string }](ctx context.Context, f *Fabric, op Op) ([]GuestInfo, error) {
	list, err := ListGuests.Call(ctx, f.API, api.None{})
	return slices.DeleteFunc(list, func(g GuestInfo) bool { return g.Name != op.guest() }), err
}

func (f *Fabric) ownGuests(context.Context, api.None) ([]GuestInfo, error) {
	return fabric.Locked(f.Fabric, func() (list []GuestInfo, _ error) {
		for _, g := range f.Guests() {
			p := g.Ports[1]
			if !f.Place.DescribesNode(p.Node) {
				continue
			}
			usage := func(r adapter.Resource) Usage { return Usage{g.Used()[r], g.Adapter.Quota[r]} }
			info := GuestInfo{
				Name: g.Name, At: g.At, State: p.State.String(), GID: p.GID(0).String(), LID: int(p.LID), PKeys: []int{},
				QPs: usage(adapter.QPs), CQs: usage(adapter.CQs), Regions: usage(adapter.Regions),
			}
			for i := range node.PKeyCapacity {
				if key := p.PKey(i); key != 0 {
					info.PKeys = append(info.PKeys, int(key))
				}
			}
			list = append(list, info)
		}
		return list, nil
	})
}
