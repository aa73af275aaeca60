package lookup

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// LIDOwners holds the port that has each LID. It is nil for one that separate subnets both use.
type LIDOwners map[wire.LID]*node.Port

// LIDOwners returns those of the whole fabric. In a fabric in parts, the LIDs must have been shared.
func (f *Finder) LIDOwners() LIDOwners {
	owners := LIDOwners{}
	for _, n := range f.PhysicalNodes() {
		for _, p := range n.Ports {
			if p == nil || p.LID == 0 || p != p.EndPort() {
				continue
			}
			for offset := range wire.LID(1) << p.LMC {
				owner := p
				if other, taken := owners[p.LID+offset]; taken && (other == nil || other.Node != n) {
					owner = nil
				}
				owners[p.LID+offset] = owner
			}
		}
	}
	return owners
}

// Node returns the name of the node that has a LID, or "?".
func (o LIDOwners) Node(lid wire.LID) string {
	if p := o[lid]; p != nil {
		return p.Node.Info.Name
	}
	return "?"
}

// Port returns the name of the port that has a LID, or "".
func (o LIDOwners) Port(lid wire.LID) string {
	if p := o[lid]; p != nil {
		return PortName(&p.Port)
	}
	return ""
}

// Name returns the name of the host or switch that has a LID, or "".
func (o LIDOwners) Name(lid wire.LID) string {
	if p := o[lid]; p != nil {
		return cmp.Or(p.Node.Info.Host, p.Node.Info.Name)
	}
	return ""
}

// Describe is Name, but gives the number of a LID that has no one owner.
func (o LIDOwners) Describe(lid wire.LID) string {
	switch {
	case o[lid] != nil:
		return o.Name(lid)
	case lid == 0 || lid == wire.PermissiveLID:
		return ""
	case lid.IsMulticast():
		return fmt.Sprintf("multicast LID %#x", uint16(lid))
	}
	return fmt.Sprintf("LID %d", lid)
}

// Unowned says that no port has a unicast LID, or returns "" if one has.
func (o LIDOwners) Unowned(lid wire.LID) string {
	if _, taken := o[lid]; taken || lid == 0 || lid > wire.MaxUnicastLID {
		return ""
	}
	if swapped := wire.LID(bits.ReverseBytes16(uint16(lid))); o[swapped] != nil {
		return fmt.Sprintf("no port has LID %d, but with its bytes swapped it is %s's", lid, o.Name(swapped))
	}
	return fmt.Sprintf("no port has LID %d", lid)
}
