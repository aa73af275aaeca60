package peers

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
)

// A portLID is the address of an end port.
type portLID struct {
	Node string
	Port int
	LID  wire.LID
	LMC  uint8
}

var (
	gatherLIDs = api.Internal("lids", api.Gather, (*Peers).ownLIDs)
	learnLIDs  = api.Internal("lids/learn", api.EachPart, (*Peers).learnLIDs)
)

// ShareLIDs lets every part turn names into LIDs and back, for filters and explanations.
func ShareLIDs(ctx context.Context, server *api.Server) {
	if server.Peers != nil {
		lids, _ := gatherLIDs.Call(ctx, server, api.None{}) // the LIDs of a part that fails go unnamed
		_, _ = learnLIDs.Call(ctx, server, lids)
	}
}

// ShareLIDs implements ops.Parts.
func (ps *Peers) ShareLIDs(ctx context.Context) { ShareLIDs(ctx, ps.API) }

func (ps *Peers) ownLIDs(context.Context, api.None) ([]portLID, error) {
	return fabric.Locked(ps.Fabric, func() (lids []portLID, _ error) {
		for _, n := range ps.Find.PhysicalNodes() {
			for _, p := range n.Ports {
				if p != nil && p.LID != 0 && ps.Place.IsHere(n) {
					lids = append(lids, portLID{n.Info.Name, p.Number, p.LID, p.LMC})
				}
			}
		}
		return lids, nil
	})
}

func (ps *Peers) learnLIDs(_ context.Context, lids []portLID) (api.None, error) {
	return fabric.Locked(ps.Fabric, func() (api.None, error) {
		for _, l := range lids {
			if nodes, err := ps.Find.Nodes(l.Node); err == nil && !ps.Place.IsHere(nodes[0]) && nodes[0].Port(l.Port) != nil {
				p := nodes[0].Port(l.Port)
				p.LID, p.LMC = l.LID, l.LMC&7
			}
		}
		return api.None{}, nil
	})
}
