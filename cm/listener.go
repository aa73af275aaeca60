package cm

import (
	"context"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/verbs"
)

// backlog is how many requests may wait for Next. More are rejected.
const backlog = 1 << 16

// A Listener takes the requests for one service, at any of its host's adapters.
type Listener struct {
	at      *host.Attachment
	network string
	id      *cma.ID
	scope   host.Scope
	waiting []*Request
	arrived fabric.Signal
	devices map[*adapter.Adapter]*verbs.Device
}

// Listen listens on dev's host. Port 0 picks a free one. On "udp" the requests come from Lookup,
// and on the other networks from Dial.
func Listen(dev *verbs.Device, network, address string) (*Listener, error) {
	at := host.Inside(dev)
	l := &Listener{at: at, network: network, devices: map[*adapter.Adapter]*verbs.Device{at.Adapter: dev}}
	at.Fabric.Enter()
	defer at.Fabric.Leave()
	if err := l.listen(address); err != nil {
		_ = l.scope.Close() // it is open
		return nil, fmt.Errorf("listening at %s on %s: %w", address, dev.Host(), err)
	}
	return l, nil
}

func (l *Listener) listen(address string) error {
	a, err := parse(l.at, l.network, address)
	if err != nil {
		return err
	}
	h, _, err := portOf(l.at, 0)
	if err != nil {
		return err
	}
	l.id = h.NewID(spaces[l.network], l.network == "udp", l.onRequest)
	l.scope.Open(&l.at.Scope, func() {
		l.id.Close()
		l.arrived.Wake()
	})
	if err := l.id.Bind(a); err != nil {
		return err
	}
	return l.id.Listen()
}

func (l *Listener) onRequest(e cma.Event) {
	if len(l.waiting) == backlog {
		e.Request.Close()
		return
	}
	a := e.Request.Route.Port.Node.Self.(*adapter.Adapter)
	if l.devices[a] == nil {
		l.devices[a] = verbs.Attach(l.at.Directory, a, &l.at.Scope)
	}
	dev := l.devices[a]
	c := &Conn{at: host.Inside(dev), network: l.network, id: e.Request, private: e.Private}
	c.id.Handle = c.onEvent
	r := &Request{conn: c, device: dev}
	route := &c.id.Route
	r.hiddenPeer = host.Hide(&host.Peer{GID: route.DGID, Node: c.id.Conn.RemoteNode(), PKey: route.PKey, Port: route.Port.Number})
	r.scope.Open(&l.scope, func() {
		if c.qp == nil {
			c.id.Close()
		}
	})
	l.waiting = append(l.waiting, r)
	l.arrived.Wake()
}

// Addr returns the address that l listens at.
func (l *Listener) Addr() Addr { return publicAddr(l.network, l.id.Src) }

// Next waits for a request. The caller must accept it or reject it.
func (l *Listener) Next(ctx context.Context) (*Request, error) {
	l.at.Fabric.Enter()
	defer l.at.Fabric.Leave()
	for {
		if err := l.at.Await(ctx, &l.scope, &l.arrived, func() bool { return len(l.waiting) > 0 }); err != nil {
			return nil, err
		}
		r := l.waiting[0]
		l.waiting[0], l.waiting = nil, l.waiting[1:]
		if !r.conn.over {
			return r, nil
		}
		_ = r.scope.Close() // the peer has given up
	}
}

// Close stops listening, and rejects the requests that have no answer yet. Connections stay.
func (l *Listener) Close() error {
	l.at.Fabric.Enter()
	defer l.at.Fabric.Leave()
	return l.scope.Close()
}

// A Request is a peer's wish to connect, or to find a datagram service.
type Request struct {
	hiddenPeer
	conn   *Conn
	device *verbs.Device
	scope  host.Scope // until it is answered
}

type hiddenPeer = host.Hidden[host.Peer]

// Device returns the device at which the request arrived: the listener's, unless its host has several.
func (r *Request) Device() *verbs.Device { return r.device }

// Private returns the peer's private data, padded with zeros.
func (r *Request) Private() []byte { return r.conn.private }

// RemoteAddr returns the peer's address.
func (r *Request) RemoteAddr() Addr { return r.conn.RemoteAddr() }

// Accept connects a new queue pair of r.Device to the peer's, and waits until the peer is ready too.
// For a datagram service it tells the peer about a UD queue pair, and returns a nil Conn. If
// the queue pair or the private data will not do, the request still waits for an answer.
func (r *Request) Accept(ctx context.Context, qp *verbs.QP, p Params) (*Conn, error) {
	c := r.conn
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	err := r.check(host.Inside(qp), p)
	if err == nil {
		err = r.accept(ctx, host.Inside(qp), p)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("accepting %v: %w", c.RemoteAddr(), err)
	case c.id.Datagram:
		return nil, nil
	}
	return c, nil
}

func (r *Request) check(qp *host.QP, p Params) error {
	id, want, room := r.conn.id, adapter.RC+adapter.QPType(r.conn.id.Transport), mad.REPPrivateSize
	if id.Datagram {
		want, room = adapter.UD, mad.SIDRREPPrivateSize
	}
	switch {
	case r.scope.Closed() || qp.Scope.Closed():
		return verbs.ErrClosed
	case qp.Adapter() != r.conn.at.Adapter:
		return errors.New("the queue pair is not on the request's Device")
	case qp.Type() != want:
		return fmt.Errorf("the peer needs a queue pair of type %v, not %v", want, qp.Type())
	case len(p.Private) > room:
		return fmt.Errorf("an answer has room for %d bytes of private data, not %d", room, len(p.Private))
	case id.Datagram:
		return nil
	}
	return checkNew(qp)
}

func (r *Request) accept(ctx context.Context, qp *host.QP, p Params) error {
	c := r.conn
	c.qp = qp
	_ = r.scope.Close() // it is open
	c.scope.Open(&qp.Scope, c.free)
	offered := &c.id.Conn.Local
	local, err := c.end(p, offered.ResponderResources, offered.InitiatorDepth), c.failure
	switch {
	case err != nil:
	case c.id.Datagram:
		err = c.id.Accept(local)
	default:
		if err = c.makeReady(&local); err == nil {
			err = c.step(ctx, cma.Established, c.id.Accept(local))
		}
	}
	if err != nil || c.id.Datagram {
		_ = c.scope.Close() // it may be closed already
	}
	return err
}

// Reject refuses the request, with up to 148 bytes of private data, or 136 for a datagram service.
func (r *Request) Reject(private []byte) error {
	c := r.conn
	c.at.Fabric.Enter()
	defer c.at.Fabric.Leave()
	if r.scope.Closed() {
		return verbs.ErrClosed
	}
	if err := c.id.Reject(mad.RejectByConsumer, private); err != nil && !c.over {
		return err
	}
	return r.scope.Close()
}
