package peers

import (
	"context"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/engine/link"
)

// Settle implements ops.Parts.
func (ps *Peers) Settle(ctx context.Context) { ps.settleParts(ctx) }

// A partState is what parts compare to learn whether anything is still under way.
type partState struct {
	// Sent and Taken count the management frames on trunks.
	Sent, Taken int
	// Away counts missing trunks, and Inactive the links that wait for a manager.
	Away, Inactive int
	// Managers counts those that run, and Masters those of them that are in charge.
	Managers, Masters int
}

var settlePart = api.Internal("settle", api.Here, (*Peers).settleHere)

func (ps *Peers) settleHere(ctx context.Context, _ api.None) (s partState, err error) {
	ps.Fabric.Do(ps.Place.Mesh.Sync)
	if s.Away = len(ps.absent()); s.Away == 0 {
		ps.Fabric.Do(func() {
			if ps.Place.Mesh.HasHeardAll() { // a cable that was laid while this part was away may be its only way to the master
				ps.Ops.StartStandbys()
			}
		})
	}
	err = ps.Cluster.Settle(ctx)
	ps.Fabric.Do(func() {
		s.Sent, s.Taken = ps.Place.Mesh.Management()
		for _, m := range ps.Cluster.Managers() {
			if m.Running() {
				s.Managers++
			}
		}
		s.Masters = len(ps.Cluster.Masters())
		ps.Find.EachCable(func(p *link.Port) {
			if state := min(p.State, p.Peer().State); state == link.Init || state == link.Armed {
				s.Inactive++
			}
		})
	})
	return s, err
}

// settleParts has every part settle, in rounds. It ends when two rounds give the same counts and
// no management packet is between parts. A stock tool can send such packets without end, so the
// number of rounds is limited.
func (ps *Peers) settleParts(ctx context.Context) (sum partState) {
	const rounds = 50
	for round := range rounds {
		before := sum
		states, _ := settlePart.On(ps.API).Each(ctx, api.None{}) // a part that fails is no longer waited for
		sum = partState{}
		for _, s := range states {
			sum = partState{sum.Sent + s.Sent, sum.Taken + s.Taken, sum.Away + s.Away, sum.Inactive + s.Inactive, sum.Managers + s.Managers, sum.Masters + s.Masters}
		}
		if round > 0 && sum == before && sum.Sent == sum.Taken || ctx.Err() != nil {
			break
		}
	}
	return sum
}
