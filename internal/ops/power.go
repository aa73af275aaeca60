package ops

import (
	"context"
	"errors"
)

// SetPower returns the names of the nodes.
var SetPower = operation("nodes/power", "Turn nodes off or on", func(_ context.Context, f *Fabric, op Power) (names []string, _ error) {
	d := f.Description()
	for _, name := range op.Nodes {
		nodes, _ := d.Index.Nodes(name) // none, if it has just been removed
		for _, i := range nodes {
			names = append(names, d.Nodes[i].Name)
		}
	}
	return names, nil
})

// A Power turns nodes on or off. A host's name stands for all its adapters.
type Power struct {
	Nodes []string `json:"nodes"`
	On    bool     `json:"on"`
}

func (op Power) edit(d *draft) error {
	if len(op.Nodes) == 0 {
		return errors.New("name a node")
	}
	var all []int
	for _, name := range op.Nodes {
		nodes, err := d.Index.Nodes(name)
		if err != nil {
			return d.unlessGuest(name, err)
		}
		all = append(all, nodes...)
	}
	d.PoweredOff = d.Mark(d.PoweredOff, all, !op.On)
	return nil
}
