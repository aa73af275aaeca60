package daemon

import (
	"context"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// machineFinder returns what leads a host's loopback address to the machine that has the
// host, or nil if the fabric is not in parts.
func (in *Instance) machineFinder() func(netip.Addr) netip.Addr {
	if in.Parts == nil {
		return nil
	}
	return func(address netip.Addr) (machine netip.Addr) {
		hosts := in.hosts()
		if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Address == address }); i >= 0 && address.IsLoopback() {
			in.Fabric.Do(func() { machine = in.mesh.Machine(in.partOf(in.node(hosts[i].Adapters[0]))) })
		}
		return machine
	}
}

// A portLID is the address of an end port.
type portLID struct {
	Node string
	Port int
	LID  wire.LID
	LMC  uint8
}

var (
	gatherLIDs = gather("lids", (*Instance).ownLIDs)
	learnLIDs  = private("part/lids/learn", (*Instance).learnLIDs)
)

// shareLIDs lets every part turn names into LIDs and back, for filters and explanations.
func (in *Instance) shareLIDs(ctx context.Context) {
	if in.mesh != nil {
		lids, _ := gatherLIDs(in, ctx, None{}) // the LIDs of a part that fails go unnamed
		_, _ = learnLIDs.onEachPart(ctx, in, lids)
	}
}

func (in *Instance) ownLIDs(context.Context, None) ([]portLID, error) {
	return locked(in, func() (lids []portLID, _ error) {
		for _, n := range in.physicalNodes() {
			for _, p := range n.Ports {
				if p != nil && p.LID != 0 && in.isHere(n) {
					lids = append(lids, portLID{n.Info.Name, p.Number, p.LID, p.LMC})
				}
			}
		}
		return lids, nil
	})
}

func (in *Instance) learnLIDs(_ context.Context, lids []portLID) (None, error) {
	return locked(in, func() (None, error) {
		for _, l := range lids {
			if nodes, err := in.findNodes(l.Node); err == nil && !in.isHere(nodes[0]) && nodes[0].Port(l.Port) != nil {
				p := nodes[0].Port(l.Port)
				p.LID, p.LMC = l.LID, l.LMC&7
			}
		}
		return None{}, nil
	})
}

// A guest's P_Keys are decided where its subnet's master is.
var (
	decidedKeys = private("part/guests/keys", func(in *Instance, _ context.Context, _ None) (map[string][]wire.PKey, error) {
		return locked(in, func() (map[string][]wire.PKey, error) { return in.Cluster.DecidedKeys(), nil })
	})
	learnKeys = private("part/guests/keys/learn", func(in *Instance, _ context.Context, keys map[string][]wire.PKey) (None, error) {
		in.Fabric.Do(func() { in.Cluster.LearnKeys(keys) })
		return None{}, nil
	})
)

func (in *Instance) shareGuestKeys(ctx context.Context) {
	if guests, _ := locked(in, func() (int, error) { return len(in.Cluster.Guests()), nil }); guests == 0 {
		return
	}
	shares, _ := decidedKeys.onEachPart(ctx, in, None{}) // without a master, guests keep the keys that they have
	for _, keys := range shares {
		if len(keys) > 0 {
			_, _ = learnKeys.onEachPart(ctx, in, keys)
		}
	}
}
