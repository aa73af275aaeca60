package inspect

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/lookup"
)

// lidOwners holds the port that has each LID. It is nil for one that separate subnets both use.
type lidOwners map[wire.LID]*node.Port

func (svc *Service) lidOwners() lidOwners {
	owners := lidOwners{}
	for _, n := range svc.Find.PhysicalNodes() {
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

func (o lidOwners) node(lid wire.LID) string {
	if p := o[lid]; p != nil {
		return p.Node.Info.Name
	}
	return "?"
}

func (o lidOwners) port(lid wire.LID) string {
	if p := o[lid]; p != nil {
		return lookup.PortName(&p.Port)
	}
	return ""
}

func (o lidOwners) describe(lid wire.LID) string {
	switch p := o[lid]; {
	case p != nil:
		return cmp.Or(p.Node.Info.Host, p.Node.Info.Name)
	case lid == 0 || lid == wire.PermissiveLID:
		return ""
	case lid.IsMulticast():
		return fmt.Sprintf("multicast LID %#x", uint16(lid))
	}
	return fmt.Sprintf("LID %d", lid)
}

// unowned says that no port has a unicast LID, or returns "" if one has.
func (o lidOwners) unowned(lid wire.LID) string {
	if _, taken := o[lid]; taken || lid == 0 || lid > wire.MaxUnicastLID {
		return ""
	}
	if swapped := wire.LID(bits.ReverseBytes16(uint16(lid))); o[swapped] != nil {
		return fmt.Sprintf("no port has LID %d, but with its bytes swapped it is %s's", lid, o.describe(swapped))
	}
	return fmt.Sprintf("no port has LID %d", lid)
}
