package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/parts"
	"github.com/softib/softib/topology"
)

// PartOptions make an instance one part of a fabric. See parts.Config.
type PartOptions struct {
	Part   int
	Peers  []string
	Listen string
	Secret []byte
	// Job sets this fabric apart from others with the same file and secret.
	Job string
	// Wait is how long Start waits for parts that have not started. If it is 0, it goes on without them.
	Wait time.Duration
}

func (in *Instance) joinParts() error {
	o := in.Parts
	owners, err := parts.Split(in.Topology, len(o.Peers))
	if err != nil {
		return err
	}
	digest := sha256.New()
	_, _ = io.WriteString(digest, o.Job) // a hash cannot fail
	if err := in.Topology.Write(digest, topology.YAML); err != nil {
		return err
	}
	in.mesh, err = parts.Join(in.Fabric, parts.Config{
		Part: o.Part, Peers: o.Peers, Listen: o.Listen, Secret: o.Secret,
		Fabric: hex.EncodeToString(digest.Sum(nil)), Owners: owners, Log: in.Log,
	})
	if err != nil {
		return err
	}
	in.onClose(in.mesh.Close)
	in.Fabric.Do(func() {
		for _, g := range in.Cluster.Guests() {
			editService.of(in).owners.Store(g.Name, in.partOf(g.Trunk().Node))
		}
	})
	return nil
}

const partPoll = 10 * time.Millisecond

// meetParts waits for the trunks to the parts that have started, and for the subnet if all have.
func (in *Instance) meetParts(ctx context.Context) error {
	const slowPoll = 20 * partPoll
	deadline := time.Now().Add(in.Parts.Wait)
	startManagers := sync.OnceValue(in.startOwnManagers) // after the trunks, so that they find any master
	for {
		absent, err := in.probeParts(ctx)
		if others := in.partsWhere(true); err == nil && len(others) > 0 {
			_ = in.catchUp(ctx, others[0]) // a part that has just gone is found absent next
		}
		if err == nil {
			err = startManagers()
		}
		switch {
		case err != nil:
			return err
		case len(absent) == 0:
			return in.awaitSubnet(ctx)
		case in.Parts.Wait == 0:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%d of %d parts have not started after %v: %w", len(absent), len(in.Parts.Peers), in.Parts.Wait, absent[0])
		}
		in.Progress(fmt.Sprintf("Waiting for %d of %d parts", len(absent), len(in.Parts.Peers)))
		if err := sleep(ctx, slowPoll); err != nil {
			return err
		}
	}
}

// probeParts says why each part that is away cannot be reached. It fails if one can never join.
func (in *Instance) probeParts(ctx context.Context) (absent []error, err error) {
	failures := inParallel(in.partsWhere(false), func(part int) error {
		for {
			conn, err := in.mesh.Dial(ctx, part)
			if err != nil {
				return err
			}
			conn.Close()
			if err := sleep(ctx, partPoll); err != nil || slices.Contains(in.partsWhere(true), part) {
				return err
			}
		}
	})
	for _, failure := range failures {
		if errors.As(failure, new(parts.MismatchError)) {
			return nil, failure
		} else if failure != nil {
			absent = append(absent, failure)
		}
	}
	return absent, ctx.Err()
}

// awaitSubnet waits, within reason, until the managers that met have agreed on one master.
func (in *Instance) awaitSubnet(ctx context.Context) error {
	const longest = time.Minute
	in.Progress("Waiting for the subnet")
	for deadline := time.Now().Add(longest); time.Now().Before(deadline); {
		sum := in.settleParts(ctx)
		if sum.Away == 0 && (in.NoManager || sum.Inactive == 0 && sum.Masters <= len(in.Topology.Subnets())) {
			in.shareGuestKeys(ctx)
			return ctx.Err()
		}
		if err := sleep(ctx, partPoll); err != nil {
			return err
		}
	}
	in.Log.Warn("all parts have started, but the subnet is not whole; see \"softib link list --faulty\"")
	return nil
}

func sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A partState is what parts compare to learn whether anything is still under way.
type partState struct {
	// Sent and Taken count the management frames on trunks.
	Sent, Taken int
	// Away counts missing trunks, and Inactive the links that wait for a manager.
	Away, Inactive, Masters int
}

var settlePart = private("part/settle", (*Instance).settleHere)

func (in *Instance) settleHere(ctx context.Context, _ None) (s partState, err error) {
	in.Fabric.Do(in.mesh.Sync)
	if s.Away = len(in.partsWhere(false)); s.Away == 0 {
		in.Fabric.Do(in.startStandbys)
	}
	err = in.Cluster.Settle(ctx)
	in.Fabric.Do(func() {
		s.Sent, s.Taken = in.mesh.Management()
		s.Masters = len(in.Cluster.Masters())
		in.eachCable(func(p *link.Port) {
			if state := min(p.State, p.Peer().State); state == link.Init || state == link.Armed {
				s.Inactive++
			}
		})
	})
	return s, err
}

// settleParts ends when two rounds agree that no management packet is between parts.
// Stock tools can keep that from ever being so, and so the rounds are limited.
func (in *Instance) settleParts(ctx context.Context) (sum partState) {
	const rounds = 50
	for round := range rounds {
		before := sum
		states, _ := settlePart.onEachPart(ctx, in, None{}) // a part that fails is no longer waited for
		sum = partState{}
		for _, s := range states {
			sum = partState{sum.Sent + s.Sent, sum.Taken + s.Taken, sum.Away + s.Away, sum.Inactive + s.Inactive, sum.Masters + s.Masters}
		}
		if round > 0 && sum == before && sum.Sent == sum.Taken || ctx.Err() != nil {
			break
		}
	}
	return sum
}

// AwaitLeader returns when the instance is told to stop, or with an error if part 1 is gone.
func (in *Instance) AwaitLeader(ctx context.Context) error {
	const lookEvery, grace = 100 * time.Millisecond, 10
	for missed := 0; missed < grace; {
		select {
		case <-in.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lookEvery):
		}
		if missed++; slices.Contains(in.partsWhere(true), 0) {
			missed = 0
		}
	}
	return errors.New("part 1, which runs the program, is gone")
}
