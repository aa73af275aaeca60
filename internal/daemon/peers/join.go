package peers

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

	"github.com/softib/softib/internal/parts"
	"github.com/softib/softib/topology"
)

// Join starts the trunks to the other parts, and does not wait for them. The caller closes Place.Mesh.
func (ps *Peers) Join(file *topology.Fabric) error {
	o := ps.Parts
	owners, err := parts.Split(ps.Topology, len(o.Peers))
	if err != nil {
		return err
	}
	digest := sha256.New()
	_, _ = io.WriteString(digest, o.Job) // a hash cannot fail
	if err := file.Write(digest, topology.YAML); err != nil {
		return err
	}
	ps.joined = make(chan struct{}, 1)
	ps.Place.Mesh, err = parts.Join(ps.Fabric, parts.Config{
		Part: o.Part, Peers: o.Peers, Listen: o.Listen, Secret: o.Secret,
		Fabric: hex.EncodeToString(digest.Sum(nil)), Owners: owners, Log: ps.Log, Joined: ps.noteJoin,
	})
	return err
}

func (ps *Peers) noteJoin() {
	select {
	case ps.joined <- struct{}{}:
	default:
	}
}

// FollowJoins catches up with each part that connects. Either of the two may have missed changes.
// It returns when the context ends.
func (ps *Peers) FollowJoins(ctx context.Context) {
	for {
		select {
		case <-ps.joined:
			ps.Ops.CatchUp(ctx)
		case <-ctx.Done():
			return
		}
	}
}

const partPoll = 10 * time.Millisecond

// Meet waits for the trunks to the parts that have started, and for the subnet if all have.
func (ps *Peers) Meet(ctx context.Context) error {
	const slowPoll = 20 * partPoll
	deadline := time.Now().Add(ps.Parts.Wait)
	startManagers := sync.OnceValue(func() (err error) { // after the trunks, so that they find any master
		ps.Fabric.Do(func() { err = ps.Ops.StartManagers() })
		return err
	})
	for {
		absent, err := ps.probeParts(ctx)
		if err == nil {
			ps.Ops.CatchUp(ctx)
			err = startManagers()
		}
		switch {
		case err != nil:
			return err
		case len(absent) == 0:
			return ps.awaitSubnet(ctx)
		case ps.Parts.Wait == 0:
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%d of %d parts have not started after %v: %w", len(absent), len(ps.Parts.Peers), ps.Parts.Wait, absent[0])
		}
		ps.Progress(fmt.Sprintf("Waiting for %d of %d parts", len(absent), len(ps.Parts.Peers)))
		if err := sleep(ctx, slowPoll); err != nil {
			return err
		}
	}
}

// probeParts dials each part that has no trunk yet. If that part answers, it waits for the trunk,
// and otherwise it lists the cause. It fails if a part can never join, as with another secret.
func (ps *Peers) probeParts(ctx context.Context) (absent []error, err error) {
	failures := inParallel(ps.absent(), func(part int) error {
		for {
			conn, err := ps.Place.Mesh.Dial(ctx, part)
			if err != nil {
				return err
			}
			conn.Close()
			if err := sleep(ctx, partPoll); err != nil || slices.Contains(ps.Present(), part) {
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

// awaitSubnet waits up to a minute until every link is active and each subnet has one master.
func (ps *Peers) awaitSubnet(ctx context.Context) error {
	const longest = time.Minute
	ps.Progress("Waiting for the subnet")
	for deadline := time.Now().Add(longest); time.Now().Before(deadline); {
		sum := ps.settleParts(ctx)
		if sum.Away == 0 && (ps.NoManager || sum.Managers == 0 || sum.Inactive == 0 && sum.Masters <= len(ps.Topology.Subnets())) {
			return ctx.Err()
		}
		if err := sleep(ctx, partPoll); err != nil {
			return err
		}
	}
	ps.Log.Warn("all parts have started, but the subnet is not whole; see \"softib link list --faulty\"")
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

// AwaitLeader returns when the fabric is told to stop, or with an error if part 1 is gone.
func (ps *Peers) AwaitLeader(ctx context.Context) error {
	const lookEvery, grace = 100 * time.Millisecond, 10
	for missed := 0; missed < grace; {
		select {
		case <-ps.Done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lookEvery):
		}
		if missed++; slices.Contains(ps.Present(), 0) {
			missed = 0
		}
	}
	return errors.New("part 1, which runs the program, is gone")
}
