package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
	"github.com/softib/softib/internal/ops/description"
)

// ReplaceNode returns the new units.
var ReplaceNode = api.Action("nodes/replace", "Put a new switch or adapter in the place of one", api.AtLeader, func(f *Fabric, ctx context.Context, op Replacement) (units []Unit, _ error) {
	before := f.Description()
	if err := f.Apply(ctx, op); err != nil {
		return nil, err
	}
	after := f.Description()
	nodes, _ := before.Index.Nodes(op.Node) // the operation has found them
	for _, i := range nodes {
		if k, err := after.Index.Node(before.Nodes[i].Name); err == nil {
			old, unit := &before.Nodes[i], &after.Nodes[k]
			units = append(units, Unit{unit.Name, unit.GUID, partitionsLeft(after, old, unit)})
		}
	}
	return units, nil
})

// partitionsLeft names the partitions that list a port of the old unit by its GUID, and not that of the new one.
func partitionsLeft(d *description.Description, old, unit *plan.Node) []string {
	left := []string{}
	for _, given := range d.Policies() {
		for _, p := range given.Partitions {
			listed, _ := d.Index.Select(slices.Concat(p.Full, p.Limited, p.Both)) // the description has been checked
			for port, guid := range old.PortGUIDs {
				if name := p.PKey.String() + " " + p.Name; listed.GUIDs[guid] && !listed.GUIDs[unit.PortGUID(port)] && !slices.Contains(left, name) {
					left = append(left, name)
				}
			}
		}
	}
	return left
}

// A Replacement swaps a switch, an adapter or all the adapters of a host for new ones, which have power.
// Only the GUIDs differ, so whatever names the old unit by its GUID no longer applies.
type Replacement struct {
	Node string `json:"node"`
}

// A Unit is a switch or an adapter.
type Unit struct {
	Name string  `json:"name"`
	GUID ib.GUID `json:"guid"`
	// Left has the partitions that list the old unit by its GUID.
	Left []string `json:"partitions_left"`
}

func (op Replacement) edit(d *draft) error {
	nodes, err := d.Index.Nodes(op.Node)
	if err != nil {
		return d.unlessGuest(op.Node, err)
	}
	for _, i := range nodes {
		n := d.Nodes[i]
		if n.Kind == plan.Router {
			return fmt.Errorf("%s is a router; only switches and adapters can be replaced", n.Name)
		}
		for _, g := range d.AllGuests() {
			if at, _ := d.Index.AnyEndPort(g.At); at.Node == i {
				return fmt.Errorf("%s has the guest %s; move or remove that first", n.Name, g.Name)
			}
		}
		d.Replace(i, plan.GUIDFor(n.Name+"/"+n.GUID.String()))
	}
	d.PoweredOff = d.Mark(d.PoweredOff, nodes, false)
	return nil
}

// followReplacements replaces each node whose GUID is not the description's. It needs the fabric's lock.
func (f *Fabric) followReplacements(d *description.Description) (err error) {
	for i := range d.Nodes {
		at := f.engineIndex(d, i)
		switch n := f.Find.Node(at); {
		case n.GUID == d.Nodes[i].GUID:
		case f.Place.IsHere(n):
			err = errors.Join(err, f.Replace(at, &d.Nodes[i]))
		default:
			f.NoteReplacement(at, &d.Nodes[i])
		}
	}
	return err
}
