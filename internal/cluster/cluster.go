package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/manager"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/routing"
	"github.com/softib/softib/topology"
)

// Options say how a cluster runs. The zero value is a live fabric, with the managers that its file asks for.
type Options struct {
	Engine fabric.Options
	// NoManager leaves the subnets to someone else, such as OpenSM on a host.
	NoManager bool
	// Managers, unless empty, replaces the list in the fabric file.
	Managers []topology.Manager
	// StateDir, unless empty, holds a file for each manager, from which it starts the next time.
	// Package ops keeps the description there too.
	StateDir string
	// Routes is as in manager.Options.
	Routes *routing.Cache
	// Log, if set, is told what the managers do.
	Log *slog.Logger
	// Progress, if set, is told each stage of the first sweep. It is called with the lock held.
	Progress func(text string)
}

// A Cluster is a fabric and its managers. As with the fabric, methods need its lock
// unless they say otherwise.
type Cluster struct {
	*fabric.Fabric
	// Directory has each host's connection manager, and opens its devices for Go programs.
	Directory *host.Directory

	opts     Options
	subnets  []topology.Subnet
	policies []policy.Policy
	// changes is nil until Follow is called. partitions has each subnet's, with the changes made.
	changes    []manager.Changes
	partitions []policy.Partitions
	// changed is set once a policy has differed from the file's. Until then, programs are left to their own files.
	changed bool
	// lagging has the ports of the programs that are still to be given the changes.
	lagging  map[*node.Port]bool
	managers []*Manager
	guests   []*Guest
	claims   []*aliasClaim
	// routers is nil if the fabric has none.
	routers *routerPlan
	// managerEvent is woken by each event of a manager.
	managerEvent fabric.Signal
}

// Start builds a valid topology, starts its managers, and returns when the subnets are up.
func Start(ctx context.Context, t *topology.Fabric, opts Options) (*Cluster, error) {
	c, err := New(t, opts)
	if err != nil {
		return nil, err
	}
	if err := c.Up(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// New builds a valid topology. Its ports wait for Up.
func New(t *topology.Fabric, opts Options) (*Cluster, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	c := &Cluster{Fabric: fabric.New(t, opts.Engine), opts: opts, subnets: t.Subnets(), lagging: map[*node.Port]bool{}}
	c.Do(func() {
		c.Directory = host.NewDirectory(c.Fabric)
		catchUp := c.catchUp
		for _, n := range c.Nodes {
			madport.LayerOf(n.Common()).OnManagerProgram = catchUp
		}
	})
	err := c.readPolicies()
	if err == nil {
		c.Do(func() { err = c.addFileGuests() })
	}
	if err != nil {
		c.Fabric.Close()
		return nil, err
	}
	return c, nil
}

// Up starts the managers that the options or the fabric file ask for, and returns when the
// subnets are up. It is called once, without the lock.
func (c *Cluster) Up(ctx context.Context) error {
	if c.opts.NoManager {
		return nil
	}
	return c.UpWith(ctx, c.placeManagers)
}

// UpWith is Up for a caller that starts the managers itself, in start, which is called with the lock.
func (c *Cluster) UpWith(ctx context.Context, start func() error) (err error) {
	if c.Do(func() { err = start() }); err != nil {
		return err
	}
	err = c.Settle(ctx)
	c.Do(func() { c.opts.Progress = nil })
	return err
}

// Settle returns when the managers have dealt with all that has changed, as far as they can.
// It does not wait for a standby to notice that its master is gone. It is called without the lock.
func (c *Cluster) Settle(ctx context.Context) error {
	c.Do(func() {
		for _, m := range c.managers {
			m.checkOwnNode()
		}
	})
	for {
		c.Quiesce()
		c.Enter()
		busy := c.busy()
		var err error
		if busy {
			err = c.Wait(ctx, &c.managerEvent, clock.Never)
		} else if c.Timed() {
			// Traps take time to arrive.
			_ = c.Wait(ctx, nil, c.Clock.Now().Add(trapTime)) // it ends at the deadline
			busy = c.busy()
		}
		c.Leave()
		if err != nil || !busy {
			return err
		}
	}
}

// trapTime is more than a trap takes to cross any fabric.
const trapTime = 100 * clock.Microsecond

// Timed reports whether packets take time on links. It needs no lock.
func (c *Cluster) Timed() bool { return c.Env.Timed }

func (c *Cluster) busy() bool {
	return slices.ContainsFunc(c.managers, func(m *Manager) bool { return m.Running() && !m.Settled() }) ||
		slices.ContainsFunc(c.claims, (*aliasClaim).isBusy)
}

// Close stops the managers and the fabric. It is called without the lock.
func (c *Cluster) Close() error {
	var managers []*Manager
	c.Fabric.Close()
	c.Do(func() {
		managers, c.managers = c.managers, nil
		for _, m := range managers {
			m.Stop()
		}
	})
	var err error
	for _, m := range managers {
		err = errors.Join(err, m.closeFile())
	}
	return err
}

// inlineSwitches is the size up to which routing takes less than handing it to a goroutine.
const inlineSwitches = 64

// offload keeps a live fabric running while a manager routes.
func (c *Cluster) offload(subnet int) func(work, done func()) {
	return func(work, done func()) {
		if c.IsVirtual() || len(c.subnets[subnet].Switches) <= inlineSwitches {
			work()
			done()
			return
		}
		go func() {
			work()
			c.Do(done)
		}()
	}
}
