package daemon

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
)

// SetPower takes nodes out of the fabric, or puts them back, and returns their names.
var SetPower = api.Action("nodes/power", "Turn nodes off or on", api.Here, (*Instance).setPower)

// A Power turns nodes on or off. A host's name stands for all its adapters.
type Power struct {
	Nodes []string `json:"nodes"`
	On    bool     `json:"on"`
}

var powerEachPart = api.Internal("nodes/power/own", api.Gather, (*Instance).setOwnPower)

func (in *Instance) setPower(ctx context.Context, req Power) ([]string, error) {
	if len(req.Nodes) == 0 {
		return nil, errors.New("name a node")
	}
	names, err := powerEachPart.Call(ctx, in.API, req)
	if err == nil {
		in.Peers.Settle(ctx)
	}
	return names, err
}

func (in *Instance) setOwnPower(_ context.Context, req Power) ([]string, error) {
	return fabric.Locked(in.Fabric, func() (names []string, _ error) {
		var all []*node.Base
		for _, name := range req.Nodes {
			nodes, err := in.Find.Nodes(name)
			if err == nil {
				err = in.Place.CheckPresent(nodes[0])
			}
			if err != nil {
				return nil, err
			}
			all = append(all, nodes...)
		}
		for _, n := range all {
			if in.Place.IsHere(n) {
				n.SetPower(req.On)
				names = append(names, n.Info.Name)
			}
		}
		return names, nil
	})
}
