package cm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/verbs"
)

// Params are what one side says as a connection is made, beyond its queue pair's settings.
type Params struct {
	// Private goes to the peer. A request has room for 56 bytes, or 92 on "ib" and "sdp", and an
	// answer for 196. For a datagram service the figures are 180, 216 and 136.
	Private []byte
}

// A RejectError says that the peer refused a connection. It wraps syscall.ECONNREFUSED.
type RejectError struct {
	// Reason is the architecture's code: 8 if nothing listens, and 28 if the listener said no.
	Reason int
	// Private is what the listener gave, padded with zeros.
	Private []byte
}

func (e *RejectError) Error() string {
	return fmt.Sprintf("connection rejected: %v", mad.RejectReason(e.Reason))
}

// Unwrap returns syscall.ECONNREFUSED.
func (e *RejectError) Unwrap() error { return syscall.ECONNREFUSED }

// A Conn is a connection between two queue pairs. When either side ends it, both go to the error
// state, so that their requests complete as verbs.Flushed.
type Conn struct {
	at      *host.Attachment
	network string
	id      *cma.ID
	qp      *host.QP
	scope   host.Scope
	changed fabric.Signal

	reached     cma.Kind // the last step of the setup
	failure     error
	private     []byte
	ready       bool // the queue pair is connected
	over        bool
	alternating bool
	answer      *ibcm.Event // to our LAP
}

// Dial connects a new RC or UC queue pair to a listener. If the listener's host rejects the request
// the error is a *RejectError, and if it does not answer, in about 70 s, it wraps syscall.ETIMEDOUT.
func Dial(ctx context.Context, qp *verbs.QP, network, address string, p Params) (*Conn, error) {
	c := &Conn{at: host.Inside(qp.PD().Device()), network: network, qp: host.Inside(qp)}
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	err := checkNew(c.qp)
	if err == nil {
		err = c.dial(ctx, address, p)
	}
	if err != nil {
		_ = c.scope.Close() // it may be closed already
		return nil, fmt.Errorf("connecting to %s: %w", address, err)
	}
	return c, nil
}

func checkNew(qp *host.QP) error {
	switch {
	case qp.Scope.Closed():
		return verbs.ErrClosed
	case qp.State() != adapter.Init:
		return errors.New("only an RC or UC queue pair that is new or has been Reset can be connected")
	}
	return nil
}

// dial takes a connection, or a question about a datagram service, through its steps.
func (c *Conn) dial(ctx context.Context, address string, p Params) error {
	dst, err := parse(c.at, c.network, address)
	if err != nil {
		return err
	}
	h, port, err := portOf(c.at, c.qp.Port)
	if err != nil {
		return err
	}
	c.id = h.NewID(spaces[c.network], c.qp.Type() == adapter.UD, c.onEvent)
	c.id.Via, c.id.Partition = port, c.qp.PKey
	if c.qp.Type() == adapter.UC {
		c.id.Transport = mad.TransportUC
	}
	c.reached = cma.AddrError
	c.scope.Open(&c.qp.Scope, c.free)
	if err := c.step(ctx, cma.AddrResolved, c.id.ResolveAddr(cma.Addr{}, dst)); err != nil {
		return err
	}
	if err := c.step(ctx, cma.RouteResolved, c.id.ResolveRoute(0)); err != nil {
		return err
	}
	c.id.Route.MTU = min(c.id.Route.MTU, cmp.Or(c.qp.MTU, wire.MTU4096))
	return c.step(ctx, cma.Established, c.id.Connect(c.end(p, host.Reads, host.Reads)))
}

// step waits for the outcome of a call that has returned started.
func (c *Conn) step(ctx context.Context, want cma.Kind, started error) error {
	if started != nil {
		return started
	}
	err := c.at.Await(ctx, &c.scope, &c.changed, func() bool { return c.reached == want || c.failure != nil })
	if err != nil || c.reached == want {
		return err
	}
	return c.failure
}

func (c *Conn) end(p Params, resources, depth uint8) ibcm.End {
	e := ibcm.End{QPN: c.qp.Number(), SRQ: c.qp.SRQ, Private: p.Private}
	switch c.qp.Type() {
	case adapter.RC:
		e.ResponderResources, e.InitiatorDepth = min(resources, host.Reads), min(depth, host.Reads)
		e.RetryCount, e.RNRRetryCount = c.qp.Retries, c.qp.RNRRetries
	case adapter.UD:
		e.QKey = c.qp.QKey
	default:
	}
	return e
}

func (c *Conn) onEvent(e cma.Event) {
	defer c.changed.Wake()
	switch e.Kind {
	case cma.AddrResolved, cma.RouteResolved, cma.Established:
		c.reached = e.Kind
		if e.Private != nil {
			c.private = e.Private
		}
	case cma.ConnectResponse:
		c.private = e.Private
		if c.failure = c.makeReady(&c.id.Conn.Local); c.failure == nil {
			c.reached, c.failure = cma.Established, c.id.Establish()
		}
	case cma.Alternate:
		c.onAlternate(e.Cause)
	case cma.Rejected:
		c.failure = &RejectError{Reason: int(e.Cause.Reason), Private: e.Private}
		c.stop()
	case cma.TimeWaitExit:
	default:
		c.failure = e.Err
		c.stop()
	}
}

// makeReady gives the queue pair what the two sides have agreed.
func (c *Conn) makeReady(local *ibcm.End) error {
	agreed := c.id.Conn
	p := host.Peering{
		MTU: agreed.Primary.MTU, QPN: agreed.Remote.QPN, SendPSN: agreed.Remote.PSN, RecvPSN: agreed.Local.PSN,
		Reads: local.InitiatorDepth, DestReads: local.ResponderResources,
		Retries: agreed.Local.RetryCount, RNRRetries: agreed.Remote.RNRRetryCount,
	}
	var err error
	if p.Path, err = c.path(&agreed.Primary); err == nil && agreed.Alternate.Port != nil {
		p.AltPath, err = c.path(&agreed.Alternate)
	}
	if err != nil {
		return err
	}
	c.qp.Observe, c.ready = c.onQPEvent, true
	return c.qp.Connect(&p)
}

func (c *Conn) path(r *ibcm.Route) (adapter.Path, error) {
	index, err := r.PKeyIndex()
	return adapter.Path{Address: r.Address(), Port: r.Port.Number, PKeyIndex: index, Timeout: cmp.Or(c.qp.Timeout, r.AckTimeout())}, err
}

func (c *Conn) stop() {
	if c.over = true; c.ready {
		c.ready, c.qp.Observe = false, nil
		c.qp.Flush()
	}
}

func (c *Conn) free() {
	c.id.Close()
	c.stop()
	c.changed.Wake()
}

// Private returns the private data of the peer's request or answer, padded with zeros.
func (c *Conn) Private() []byte { return c.private }

// LocalAddr returns our end's address.
func (c *Conn) LocalAddr() Addr { return publicAddr(c.network, c.id.Src) }

// RemoteAddr returns the peer's address.
func (c *Conn) RemoteAddr() Addr { return publicAddr(c.network, c.id.Dst) }

// Wait returns nil when the peer has ended the connection. The connection manager does not
// notice a peer that is cut off: a request that completes as verbs.RetryExceeded does.
func (c *Conn) Wait(ctx context.Context) error {
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	return c.at.Await(ctx, &c.scope, &c.changed, func() bool { return c.over })
}

// Close ends the connection and tells the peer, without waiting for its answer. The queue pair stays open.
func (c *Conn) Close() error {
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	return c.scope.Close()
}
