package peers

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
)

// A guest's P_Keys are decided where its subnet's master is.
var (
	decidedKeys = api.Internal("guests/keys", api.Here, func(ps *Peers, _ context.Context, _ api.None) (map[string][]wire.PKey, error) {
		return fabric.Locked(ps.Fabric, func() (map[string][]wire.PKey, error) { return ps.Cluster.DecidedKeys(), nil })
	})
	learnKeys = api.Internal("guests/keys/learn", api.EachPart, func(ps *Peers, _ context.Context, keys map[string][]wire.PKey) (api.None, error) {
		ps.Fabric.Do(func() { ps.Cluster.LearnKeys(keys) })
		return api.None{}, nil
	})
)

func (ps *Peers) shareGuestKeys(ctx context.Context) {
	if guests, _ := fabric.Locked(ps.Fabric, func() (int, error) { return len(ps.Cluster.Guests()), nil }); guests == 0 {
		return
	}
	shares, _ := decidedKeys.On(ps.API).Each(ctx, api.None{}) // without a master, guests keep the keys that they have
	for _, keys := range shares {
		if len(keys) > 0 {
			_, _ = learnKeys.Call(ctx, ps.API, keys)
		}
	}
}
