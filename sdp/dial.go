package sdp

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

const network = "sdp"

// Config holds the options of connections. The zero Config has the defaults.
type Config struct {
	// ZeroCopyThreshold is the shortest write that goes by RDMA. 0 means 64 KiB, and a negative
	// number turns zero-copy off, in both directions.
	ZeroCopyThreshold int
	// Patience is the least time for which the peer may be out of reach before a transfer fails with
	// syscall.ETIMEDOUT. A lost packet that no other follows is sent again after an eighth of it. 0 means 30 s.
	Patience time.Duration
}

// Dial connects from dev to an address such as "node2:80", with the default Config.
func Dial(ctx context.Context, dev *verbs.Device, address string) (*Conn, error) {
	return Config{}.Dial(ctx, dev, address)
}

// Listen listens on dev's host at an address such as ":80", with the default Config.
func Listen(dev *verbs.Device, address string) (*Listener, error) {
	return Config{}.Listen(dev, address)
}

var ourGreeting = greeting{buffers: buffers, bufferSize: bufferSize, maxAdverts: maxAdverts}

// Dial connects from dev to an address such as "node2:80". If nothing listens there, the error
// wraps syscall.ECONNREFUSED.
func (config Config) Dial(ctx context.Context, dev *verbs.Device, address string) (*Conn, error) {
	c, err := config.newConn(dev)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	var peer greeting
	if c.link, err = cm.Dial(ctx, c.qp, network, address, cm.Params{Private: ourGreeting.encode(midHello)}); err == nil {
		peer, err = parseGreeting(c.link.Private(), midHelloAck)
	}
	if err != nil {
		c.free()
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	c.start(peer)
	return c, nil
}

// backlog is how many connections may wait for Accept.
const backlog = 1024

// A Listener accepts connections. As with TCP, they are established before Accept returns them.
type Listener struct {
	config Config
	cm     *cm.Listener
	life   context.Context
	stop   context.CancelFunc
	ready  chan *Conn
	slots  chan struct{} // one for each connection in ready or on its way there
}

// Listen listens on dev's host at an address such as ":80". Port 0 picks a free one.
func (config Config) Listen(dev *verbs.Device, address string) (*Listener, error) {
	var inner *cm.Listener
	err := host.Inside(dev).NeedLiveClock()
	if err == nil {
		inner, err = cm.Listen(dev, network, address)
	}
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Err: err}
	}
	l := &Listener{config: config, cm: inner, ready: make(chan *Conn, backlog), slots: make(chan struct{}, backlog)}
	l.life, l.stop = context.WithCancel(context.Background())
	go l.serve()
	return l, nil
}

func (l *Listener) serve() {
	defer l.stop()
	for {
		request, err := l.cm.Next(l.life)
		if err != nil {
			return
		}
		select {
		case l.slots <- struct{}{}:
			go l.answer(request)
		default:
			_ = request.Reject(nil) // it fails only if the peer has given up
		}
	}
}

func (l *Listener) answer(request *cm.Request) {
	c, err := l.accept(request)
	if err != nil {
		_ = request.Reject(nil) // it fails only if the peer has given up
		<-l.slots
		return
	}
	if l.ready <- c; l.life.Err() != nil {
		l.abortWaiting()
	}
}

func (l *Listener) accept(request *cm.Request) (*Conn, error) {
	peer, err := parseGreeting(request.Private(), midHello)
	if err != nil {
		return nil, err
	}
	c, err := l.config.newConn(request.Device())
	if err != nil {
		return nil, err
	}
	if c.link, err = request.Accept(l.life, c.qp, cm.Params{Private: ourGreeting.encode(midHelloAck)}); err != nil {
		c.free()
		return nil, err
	}
	c.start(peer)
	return c, nil
}

// Accept implements net.Listener. The connection is a *Conn.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.ready:
		<-l.slots
		return c, nil
	case <-l.life.Done():
		return nil, &net.OpError{Op: "accept", Net: network, Addr: l.Addr(), Err: net.ErrClosed}
	}
}

// Addr implements net.Listener. The address is a cm.Addr.
func (l *Listener) Addr() net.Addr { return l.cm.Addr() }

// Close implements net.Listener. It aborts the connections that have not been accepted.
func (l *Listener) Close() error {
	l.stop()
	err := l.cm.Close()
	l.abortWaiting()
	if errors.Is(err, verbs.ErrClosed) {
		return &net.OpError{Op: "close", Net: network, Addr: l.Addr(), Err: net.ErrClosed}
	}
	return err
}

func (l *Listener) abortWaiting() {
	for {
		select {
		case c := <-l.ready:
			_ = c.Abort() // nobody else can have closed it
		default:
			return
		}
	}
}
