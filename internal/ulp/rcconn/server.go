package rcconn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

// maxPeers bounds the connections of one server, and so its memory.
const maxPeers = 1024

// idleInterval is how often a server checks that a peer is still there. One that gave up behind a
// pulled cable could not say so.
var idleInterval = 30 * time.Second

// A Server gives each request for one service a goroutine.
type Server struct {
	stop    context.CancelFunc
	running sync.WaitGroup
}

// A Request is a peer's wish to connect.
type Request struct {
	*cm.Request
	Peer     host.Peer
	server   context.Context
	accepted *Conn
	release  func() bool
}

// Serve listens on dev's host. When handle returns, its connection ends, or its request is rejected.
// Its error goes to the fabric's log of causes, under the name of the protocol.
func Serve(dev *verbs.Device, network, address, protocol string, handle func(*Request) error) (*Server, error) {
	l, err := cm.Listen(dev, network, address)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{stop: stop}
	s.running.Go(func() {
		defer l.Close()
		places := make(chan struct{}, maxPeers)
		for {
			next, err := l.Next(ctx)
			if err != nil {
				return
			}
			r := &Request{Request: next, Peer: *host.Inside(next), server: ctx}
			select {
			case places <- struct{}{}:
				s.running.Go(func() {
					r.finish(protocol, handle(r))
					<-places
				})
			default:
				r.finish(protocol, fmt.Errorf("the limit of %d connections is reached", maxPeers))
			}
		}
	})
	return s, nil
}

// Close ends the connections, and waits for their handlers.
func (s *Server) Close() error {
	s.stop()
	s.running.Wait()
	return nil
}

// Accept makes the connection.
func (r *Request) Accept(config Config) (*Conn, error) {
	c, err := open(r.Device(), config, func(qp *verbs.QP, p cm.Params) (*cm.Conn, error) { return r.Request.Accept(r.server, qp, p) })
	if err == nil {
		r.accepted, r.release = c, context.AfterFunc(r.server, c.Close)
		go c.watch(idleInterval)
	}
	return c, err
}

func (r *Request) finish(protocol string, err error) {
	if err != nil && !errors.Is(err, ErrEnded) && r.server.Err() == nil {
		at := host.Inside(r.Device())
		at.Fabric.Do(func() {
			port := at.Adapter.Ports[r.Peer.Port]
			port.Env.Explain(why.Event{Place: port.Place(), Kind: why.Refusal, Cause: fmt.Sprintf("%s, for %v: %v", protocol, r.Peer.GID, err)})
		})
	}
	if r.accepted == nil {
		_ = r.Reject(nil) // the handler may have done so
		return
	}
	r.release()
	r.accepted.Close()
}
