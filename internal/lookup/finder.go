package lookup

import (
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// A Finder resolves names in one fabric.
type Finder struct {
	// Hosts returns the present hosts and guests. It needs no lock. A fabric whose hosts have
	// other addresses than the usual ones replaces it.
	Hosts func() []topology.Host

	fabric  *fabric.Fabric
	place   *Placement
	removed map[*node.Base]bool
}

// New returns the finder and the placement of a fabric. It needs no lock.
func New(f *fabric.Fabric) (*Finder, *Placement) {
	place := &Placement{fabric: f}
	return &Finder{Hosts: f.Hosts, fabric: f, place: place, removed: map[*node.Base]bool{}}, place
}

// MarkRemoved says whether a host's adapters are gone from the fabric.
func (f *Finder) MarkRemoved(h topology.Host, removed bool) {
	for _, i := range h.Adapters {
		if i < len(f.fabric.Nodes) {
			f.removed[f.Node(i)] = removed
		}
	}
}
