package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// The routes for guests. Each returns the guests that it concerns, once the subnet has settled.
var (
	ListGuests  = api.View("guests", "List the guests", api.Gather, (*Instance).ownGuests)
	AddGuest    = api.Action("guests/add", "Add a guest with a virtual function", api.Here, changeGuest("guests/add", (*Instance).addGuest))
	MoveGuest   = api.Action("guests/move", "Move a guest to another host", api.Here, changeGuest("guests/move", (*Instance).moveGuest))
	RemoveGuest = api.Action("guests/remove", "Remove a guest", api.Here, changeGuest("guests/remove", func(in *Instance, r GuestRequest) error { return in.Cluster.RemoveGuest(r.Name) }))
)

// A GuestRequest names a guest. At is its physical port, as NODE[:PORT]. The rest is for a
// new guest, and may be zero.
type GuestRequest struct {
	Name    string        `json:"name"`
	At      string        `json:"at"`
	GUID    topology.GUID `json:"guid"`
	QPs     uint32        `json:"qps"`
	CQs     uint32        `json:"cqs"`
	Regions uint32        `json:"regions"`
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

func (in *Instance) ownGuests(context.Context, api.None) ([]GuestInfo, error) {
	return fabric.Locked(in.Fabric, func() ([]GuestInfo, error) {
		list := []GuestInfo{}
		for _, g := range in.Cluster.Guests() {
			p := g.Ports[1]
			if !in.Place.DescribesNode(p.Node) {
				continue
			}
			usage := func(r adapter.Resource) Usage { return Usage{g.Used()[r], g.Adapter.Quota[r]} }
			info := GuestInfo{
				Name: g.Name, At: g.At, State: p.State.String(), GID: p.GID(0).String(), LID: int(p.LID), PKeys: []int{},
				QPs: usage(adapter.QPs), CQs: usage(adapter.CQs), Regions: usage(adapter.Regions),
			}
			for i := range node.PKeyCapacity {
				if key := p.PKey(i); key != wire.PKey(0) {
					info.PKeys = append(info.PKeys, int(key))
				}
			}
			list = append(list, info)
		}
		return list, nil
	})
}

func changeGuest(name string, change func(*Instance, GuestRequest) error) api.Handler[*Instance, GuestRequest, []GuestInfo] {
	all := everywhere(name, nil, change)
	return func(in *Instance, ctx context.Context, req GuestRequest) ([]GuestInfo, error) {
		if _, err := all(in, ctx, req); err != nil {
			return nil, err
		}
		list, err := ListGuests.Call(ctx, in.API, api.None{})
		return slices.DeleteFunc(list, func(g GuestInfo) bool { return g.Name != req.Name }), err
	}
}

func (in *Instance) addGuest(r GuestRequest) error {
	at, err := in.Fabric.Index.EndPort(r.At)
	if err != nil {
		return err
	}
	return in.Place.PlaceHost(r.Name, in.Find.Node(at.Node), func() error {
		_, err := in.Cluster.AddGuest(topology.Guest{Name: r.Name, At: r.At, GUID: r.GUID, Quota: topology.Quota{QPs: r.QPs, CQs: r.CQs, Regions: r.Regions}})
		return err
	})
}

func (in *Instance) moveGuest(r GuestRequest) error {
	at, err := in.Fabric.Index.EndPort(r.At)
	if err != nil {
		return err
	}
	if n := in.Find.AddedAdapter(r.Name); in.Isolate && n != nil && in.Place.PartOf(n) != in.Place.PartOf(in.Find.Node(at.Node)) {
		return fmt.Errorf("under --isolate a guest's network stays in its part, and %s is in another", r.At)
	}
	return in.Place.PlaceHost(r.Name, in.Find.Node(at.Node), func() error { return in.Cluster.MoveGuest(r.Name, r.At) })
}
