package ops

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/plan"
)

// partOf returns the part of the fabric that has a node of the draft.
func (d *draft) partOf(node int) int {
	mesh := d.fabric.Place.Mesh
	if mesh == nil {
		return 0
	}
	position := d.FileNode(node)
	if position < 0 {
		position, _ = d.File().Index.Node(d.Run.Beside[d.Nodes[node].Host]) // a switch is never removed
	}
	return mesh.Owners[position]
}

// partOfHost returns the part of the fabric that has a host or a guest.
func (d *draft) partOfHost(name string) int {
	guests := d.AllGuests()
	if i := slices.IndexFunc(guests, func(g plan.Guest) bool { return g.Name == name }); i >= 0 {
		name = guests[i].At
	}
	at, _ := d.Index.AnyEndPort(name) // the draft has it
	return d.partOf(at.Node)
}

// checkSamePart refuses to move a machine that has a network of its own to a host in another process.
func (d *draft) checkSamePart(from, to string) error {
	if d.fabric.opts.Isolate && d.partOfHost(from) != d.partOfHost(to) {
		return fmt.Errorf("the network of an isolated guest stays in its part of the fabric, and %s is in another", to)
	}
	return nil
}
