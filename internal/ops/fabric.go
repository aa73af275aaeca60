package ops

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/lookup"
	"github.com/softib/softib/internal/ops/description"
	"github.com/softib/softib/topology"
)

// Options say how a fabric starts.
type Options struct {
	cluster.Options
	// Isolate says that the hosts will have networks of their own, which SetNetworks is given.
	Isolate bool
}

// Parts is what a fabric needs of the other processes that it runs in.
type Parts interface {
	// Settle returns when the managers of all parts have dealt with what has changed.
	Settle(context.Context)
	// ShareLIDs lets every part turn the names in a packet filter into LIDs.
	ShareLIDs(context.Context)
}

// A Fabric is a cluster that follows a description.
type Fabric struct {
	*cluster.Cluster
	Find  *lookup.Finder
	Place *lookup.Placement
	// API answers the routes of this package. The daemon adds its other services to it.
	API *api.Server
	// Parts is nil unless the fabric is in parts. It is set before Restore.
	Parts Parts
	// Warnings are for the user who started the fabric. Restore sets them.
	Warnings []string

	opts               Options
	editing, following sync.Mutex
	current            atomic.Pointer[revision]

	// What one call of follow leaves for the next. The lock named following guards networks, and
	// the fabric's lock guards the others.
	hardware    hardware
	management  management
	instruments instruments
	networks    networks
}

// A revision is a description, and its text for the other parts.
type revision struct {
	*description.Description
	text func() []byte
}

func revisionOf(d *description.Description) *revision { return &revision{d, sync.OnceValue(d.Encode)} }

// Start builds a valid fabric that is not in parts, and returns when its subnets are up.
func Start(ctx context.Context, file *topology.Fabric, opts Options) (*Fabric, error) {
	f, err := New(file, opts)
	if err != nil {
		return nil, err
	}
	if err := f.Up(ctx); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// New builds a valid fabric. It then waits for Up, or in parts for Restore and StartManagers.
func New(file *topology.Fabric, opts Options) (*Fabric, error) {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if len(opts.Managers) > 0 {
		placed := *file
		placed.Managers, file = opts.Managers, &placed
		if err := file.Validate(); err != nil {
			return nil, fmt.Errorf("the places of the subnet managers: %w", description.WithoutPlace(err))
		}
	}
	c, err := cluster.New(file, opts.Options)
	if err != nil {
		return nil, err
	}
	f := &Fabric{Cluster: c, API: new(api.Server), opts: opts}
	f.Find, f.Place = lookup.New(c.Fabric)
	f.API.Provide(f)
	f.current.Store(revisionOf(description.New((*plan.Fabric)(file), c.Index)))
	f.hardware = hardware{cables: c.Cables, added: map[description.HostID]int{}}
	return f, nil
}

// Description returns what the fabric should be. It needs no lock.
func (f *Fabric) Description() *description.Description { return f.current.Load().Description }

// Up brings the fabric to its first description, starts its managers, and returns when its subnets are up.
func (f *Fabric) Up(ctx context.Context) error {
	if err := f.Restore(); err != nil {
		return err
	}
	return f.UpWith(ctx, f.StartManagers)
}

// Settle returns when the managers have dealt with all that has changed. It is called without the lock.
func (f *Fabric) Settle(ctx context.Context) error {
	if f.Parts == nil {
		return f.Cluster.Settle(ctx)
	}
	f.Parts.Settle(ctx)
	return ctx.Err()
}
