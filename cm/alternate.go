package cm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/sa"
	"github.com/softib/softib/verbs"
)

// LoadAlternate gives both queue pairs a second path, by LAP and APR. They move to it, with
// verbs.EventPathMigrated and no failed request, when retries on the first are used up. After that
// it can be called again.
//
// The path leaves by a port of our adapter and ends at a GID of the peer's. Port 0 and the zero GID
// mean another port than the one in use, if the adapter has one that is active.
func (c *Conn) LoadAlternate(ctx context.Context, port int, peer verbs.GID) error {
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	if c.scope.Closed() || c.over {
		return verbs.ErrClosed
	}
	if c.alternating {
		return errors.New("an alternate path is being loaded already")
	}
	c.alternating = true
	defer func() { c.alternating = false }()

	inUse := c.id.Conn.Primary
	if port == 0 {
		port = c.otherPort(inUse.Port.Number)
	}
	h, from, err := portOf(c.at, port)
	if err != nil {
		return err
	}
	candidates := []wire.GID{wire.GID(peer)}
	if peer == (verbs.GID{}) {
		n, _ := h.Neighbours(c.id.Dst.IP.Unmap())
		candidates = append(slices.DeleteFunc(slices.Clone(n.GIDs), func(g wire.GID) bool { return g == inUse.DGID }), inUse.DGID)
	}
	err = errors.New("both adapters have only the port that is in use")
	for _, gid := range candidates {
		if from == inUse.Port && gid == inUse.DGID {
			continue
		}
		if err = c.propose(ctx, from, gid); err == nil {
			return nil
		}
	}
	return fmt.Errorf("loading an alternate path to %v: %w", c.RemoteAddr(), err)
}

func (c *Conn) otherPort(inUse int) int {
	for _, p := range c.at.Adapter.Ports[1:] {
		if p.Number != inUse && p.State == link.Active {
			return p.Number
		}
	}
	return inUse
}

func (c *Conn) propose(ctx context.Context, from *ibcm.Port, to wire.GID) error {
	route, err := findPath(ctx, c.at, from, sa.PathQuery{DGID: to, PKey: c.id.Route.PKey, ServiceID: c.id.Conn.ServiceID})
	if err != nil {
		return err
	}
	if route.MTU < c.id.Conn.Primary.MTU {
		return fmt.Errorf("the path to %v has a smaller MTU than the one in use", to)
	}
	c.answer = nil
	if err := c.id.Conn.ProposeAlternate(route); err != nil {
		return err
	}
	switch err := c.at.Await(ctx, &c.scope, &c.changed, func() bool { return c.answer != nil || c.over }); {
	case err != nil:
		return err
	case c.over:
		return verbs.ErrClosed
	case c.answer.Kind == ibcm.AlternateTimedOut:
		return syscall.ETIMEDOUT
	case c.answer.Status != mad.APRLoaded:
		return fmt.Errorf("the peer refuses the path to %v, with status %d", to, c.answer.Status)
	}
	return nil
}

func (c *Conn) onAlternate(e ibcm.Event) {
	agreed := c.id.Conn
	if e.Kind == ibcm.AlternateOffered {
		_ = agreed.AnswerAlternate(c.load(&agreed.Offered)) // there is an offer
		return
	}
	if e.Kind == ibcm.AlternateAnswered && e.Status == mad.APRLoaded {
		e.Status = c.load(&agreed.Alternate)
	}
	c.answer = &e
}

// load gives the queue pair an alternate path, and returns the status for an APR.
func (c *Conn) load(r *ibcm.Route) uint8 {
	path, err := c.path(r)
	if err != nil || c.qp.Modify(&adapter.QPAttr{AltPath: path, Migration: adapter.Rearm}, adapter.AttrAltPath|adapter.AttrMigration) != nil {
		return mad.APRRejected
	}
	return mad.APRLoaded
}

func (c *Conn) onQPEvent(t adapter.EventType) {
	if t == adapter.EventPathMigrated {
		_ = c.id.Conn.Migrated() // if it fails, our messages keep to the old path
	}
}
