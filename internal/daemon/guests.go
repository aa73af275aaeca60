package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// The routes for guests. Each returns the guests that it concerns, once the subnet has settled.
var (
	ListGuests  = view("guests", listGuests)
	AddGuest    = action("guests/add", changeGuest("guests/add", (*Instance).addGuest))
	MoveGuest   = action("guests/move", changeGuest("guests/move", (*Instance).moveGuest))
	RemoveGuest = action("guests/remove", changeGuest("guests/remove", func(in *Instance, r GuestRequest) error { return in.Cluster.RemoveGuest(r.Name) }))

	listGuests = gather("guests", (*Instance).ownGuests)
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

func (in *Instance) ownGuests(context.Context, None) ([]GuestInfo, error) {
	return locked(in, func() ([]GuestInfo, error) {
		list := []GuestInfo{}
		for _, g := range in.Cluster.Guests() {
			p := g.Ports[1]
			if !in.speaksForNode(p.Node) {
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

func changeGuest(name string, change func(*Instance, GuestRequest) error) handler[GuestRequest, []GuestInfo] {
	all := everywhere(name, nil, change)
	return func(in *Instance, ctx context.Context, req GuestRequest) ([]GuestInfo, error) {
		if _, err := all(in, ctx, req); err != nil {
			return nil, err
		}
		list, err := listGuests(in, ctx, None{})
		return slices.DeleteFunc(list, func(g GuestInfo) bool { return g.Name != req.Name }), err
	}
}

func (in *Instance) addGuest(r GuestRequest) error {
	at, err := in.Fabric.Index.EndPort(r.At)
	if err != nil {
		return err
	}
	return in.placeHost(r.Name, in.node(at.Node), func() error {
		_, err := in.Cluster.AddGuest(topology.Guest{Name: r.Name, At: r.At, GUID: r.GUID, Quota: topology.Quota{QPs: r.QPs, CQs: r.CQs, Regions: r.Regions}})
		return err
	})
}

func (in *Instance) moveGuest(r GuestRequest) error {
	at, err := in.Fabric.Index.EndPort(r.At)
	if err != nil {
		return err
	}
	if n := in.addedAdapter(r.Name); in.Isolate && n != nil && in.partOf(n) != in.partOf(in.node(at.Node)) {
		return fmt.Errorf("under --isolate a guest's network stays in its part, and %s is in another", r.At)
	}
	return in.placeHost(r.Name, in.node(at.Node), func() error { return in.Cluster.MoveGuest(r.Name, r.At) })
}
