package cluster

import (
	"context"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
)

// exchangeTimeout leaves a program on a busy machine the time to answer.
const exchangeTimeout = 5 * time.Second

// exchange sends a request from an end port, and returns its response. It gives up the lock meanwhile.
func (c *Cluster) exchange(ctx context.Context, from *node.Port, to madport.Address, request mad.MAD) (mad.MAD, error) {
	client, _ := madport.Of(from).Register(madport.Registration{}) // an agent that serves nothing is never refused
	defer client.Close()
	return fabric.Await(ctx, c.Fabric, func(done func(mad.MAD, error)) {
		client.Exchange(madport.Call{To: to, MAD: request, Timeout: exchangeTimeout}, done)
	})
}

// PathLevels asks the subnet administrator, whoever that is, for the service level from an
// end port to each LID that it may reach. It gives up the lock meanwhile.
func (c *Cluster) PathLevels(ctx context.Context, from *node.Port, visit func(wire.LID, wire.SL)) error {
	admin := sa.NewClient(madport.Of(from), exchangeTimeout)
	admin.Tries = 1 // a repeat would only add to the work of a long table
	defer admin.Agent.Close()
	paths, err := fabric.Await(ctx, c.Fabric, func(done func([]*mad.PathRecord, error)) { admin.AllPaths(done) })
	for _, p := range paths {
		visit(p.DLID, p.SL)
	}
	return err
}

// FindPath asks the subnet administrator for a path from an end port. It gives up the lock meanwhile.
func (c *Cluster) FindPath(ctx context.Context, from *node.Port, to wire.GID, timeout time.Duration) (*mad.PathRecord, error) {
	admin := sa.NewClient(madport.Of(from), timeout)
	defer admin.Agent.Close()
	return fabric.Await(ctx, c.Fabric, func(done func(*mad.PathRecord, error)) { admin.FindPath(sa.PathQuery{DGID: to}, done) })
}
