package daemon

import (
	"context"
	"errors"

	"github.com/softib/softib/internal/engine/node"
)

// SetPower takes nodes out of the fabric, or puts them back, and returns their names.
var SetPower = action("nodes/power", (*Instance).setPower)

// A Power turns nodes on or off. A host's name stands for all its adapters.
type Power struct {
	Nodes []string `json:"nodes"`
	On    bool     `json:"on"`
}

var powerEachPart = gather("nodes/power", (*Instance).setOwnPower)

func (in *Instance) setPower(ctx context.Context, req Power) ([]string, error) {
	if len(req.Nodes) == 0 {
		return nil, errors.New("name a node")
	}
	names, err := powerEachPart(in, ctx, req)
	if err == nil {
		in.settle(ctx)
	}
	return names, err
}

func (in *Instance) setOwnPower(_ context.Context, req Power) ([]string, error) {
	return locked(in, func() (names []string, _ error) {
		var all []*node.Base
		for _, name := range req.Nodes {
			nodes, err := in.findNodes(name)
			if err == nil {
				err = in.checkPresent(nodes[0])
			}
			if err != nil {
				return nil, err
			}
			all = append(all, nodes...)
		}
		for _, n := range all {
			if in.isHere(n) {
				n.SetPower(req.On)
				names = append(names, n.Info.Name)
			}
		}
		return names, nil
	})
}
