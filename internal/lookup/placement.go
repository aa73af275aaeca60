package lookup

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/parts"
)

// A Placement says which part of the fabric has each node. A fabric that is not in parts counts
// as its own only part. Parts are counted from 0.
type Placement struct {
	// Mesh is nil unless the fabric is in parts.
	Mesh *parts.Mesh

	fabric *fabric.Fabric
	// owners has the part of each added host and guest, by name. It needs no lock.
	owners sync.Map
}

// Assign records the part of a host or guest that the fabric file's nodes do not include.
func (pl *Placement) Assign(name string, part int) { pl.owners.Store(name, part) }

// PartOf returns the part that has a node.
func (pl *Placement) PartOf(n *node.Base) int {
	if pl.Mesh == nil {
		return 0
	}
	if index, err := pl.fabric.Index.Node(n.Info.Name); err == nil && pl.fabric.Nodes[index].Common() == n {
		return pl.Mesh.Owners[index]
	}
	if part, ok := pl.owners.Load(n.Info.Host); ok {
		return part.(int)
	}
	return pl.Mesh.Part
}

// IsHere reports whether a node is in this part.
func (pl *Placement) IsHere(n *node.Base) bool { return pl.Mesh == nil || pl.PartOf(n) == pl.Mesh.Part }

// IsPresent reports whether a part is this one or is connected.
func (pl *Placement) IsPresent(part int) bool {
	return pl.Mesh == nil || part == pl.Mesh.Part || pl.Mesh.Connected(part)
}

// isFirstPresent reports whether this part is the first of some that is present, or, if
// none is, the lowest of all that are.
func (pl *Placement) isFirstPresent(parts ...int) bool {
	if i := slices.IndexFunc(parts, pl.IsPresent); i >= 0 {
		return parts[i] == pl.Mesh.Part
	}
	part := 0
	for !pl.IsPresent(part) {
		part++
	}
	return part == pl.Mesh.Part
}

// DescribesNode reports whether this is the one part that describes a node.
func (pl *Placement) DescribesNode(n *node.Base) bool {
	return pl.Mesh == nil || pl.isFirstPresent(pl.PartOf(n))
}

// CheckPresent fails if the part that has a node is away.
func (pl *Placement) CheckPresent(n *node.Base) error {
	if part := pl.PartOf(n); !pl.IsPresent(part) {
		return fmt.Errorf("%s is in part %d, which is not running or cannot be reached at %s",
			cmp.Or(n.Info.Host, n.Info.Name), part+1, pl.Mesh.Peers[part])
	}
	return nil
}
