package sdp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/host"
	"github.com/softib/softib/verbs"
)

const (
	defaultThreshold = 64 << 10
	defaultPatience  = 30 * time.Second
	// linger is how long a closed connection waits for the peer to close too.
	linger = time.Minute
	// cancelPatience is how long the peer has to give back a buffer whose deadline has passed.
	// After that, only ending the connection keeps the peer out of the caller's memory.
	cancelPatience = 5 * time.Second
)

var errReset = fmt.Errorf("the peer aborted the connection: %w", syscall.ECONNRESET)

// A Conn is an SDP connection. Its methods may be called from several goroutines at once.
type Conn struct {
	hiddenStream
	link      *cm.Conn
	threshold int

	mu deferred.Mutex
	// completed does the work that no caller is there to do. lost says that the device has been closed.
	completed deferred.Task
	lost      atomic.Bool
	channel
	out source
	in  sink

	closed   bool  // by our user
	aborting bool  // the peer is to be told so
	err      error // why the connection is over
	lingerer *time.Timer
	spare    []*Transfer
}

func (config Config) newConn(dev *verbs.Device) (*Conn, error) {
	at := host.Inside(dev)
	if err := at.NeedLiveClock(); err != nil {
		return nil, err
	}
	c := &Conn{threshold: config.ZeroCopyThreshold}
	c.hiddenStream = host.Hide(new(host.Stream((*stream)(c))))
	if c.threshold == 0 {
		c.threshold = defaultThreshold
	} else if c.threshold < 0 {
		c.threshold = math.MaxInt
	}
	c.mu.Queue, c.completed.Run = &at.Deferred, c.onCompletion
	if err := c.open(dev, cmp.Or(config.Patience, defaultPatience)); err != nil {
		c.free()
		return nil, err
	}
	host.Inside(c.cq).Watch = func(closed bool) {
		if closed {
			c.lost.Store(true)
		}
		at.Deferred.Schedule(&c.completed)
	}
	return c, nil
}

func (c *Conn) start(peer greeting) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peer, c.credits = peer, peer.buffers
	c.mu.Queue.Schedule(&c.completed)
}

func (c *Conn) onCompletion() {
	c.mu.Inner.Lock()
	defer c.mu.Inner.Unlock()
	if c.peer == (greeting{}) {
		return // it has not started
	}
	if c.lost.Load() {
		c.end(net.ErrClosed)
	}
	c.advance()
}

// advance does all that can be done now.
func (c *Conn) advance() {
	for more := true; more && c.err == nil; {
		if err := c.complete(); err != nil {
			c.end(err)
			return
		}
		sent := c.posts
		if c.aborting {
			c.pushAbort()
		} else {
			c.pushSink()
			c.pushSource()
		}
		c.updateCredits()
		if c.fault != nil {
			c.end(c.fault)
		} else if c.idle() && (c.out.aborted || c.closed && c.out.ended && c.in.ended) {
			c.end(net.ErrClosed)
		}
		more = c.posts != sent
	}
}

func (c *Conn) pushAbort() {
	if !c.out.aborted && c.canSend(updateCredits) {
		c.send(message{mid: midAbortConn})
		c.out.aborted = true
	}
}

// end gives up the queue pair, and with it the peer's access to our callers' memory.
func (c *Conn) end(cause error) {
	if c.err != nil {
		return
	}
	c.err = cause
	c.free()
	for _, t := range []*time.Timer{c.lingerer, c.in.deadline.timer, c.out.deadline.timer} {
		if t != nil {
			t.Stop()
		}
	}
	c.out.adverts, c.out.sinks, c.in.sources, c.in.advertised = nil, nil, nil, 0
	c.settleReads()
	failAll(&c.out.queue, c.writeError())
}

func (c *Conn) free() {
	if c.link != nil {
		_ = c.link.Close() // it fails only if the fabric has gone
	}
	c.channel.free()
}

// Close implements net.Conn. What has been written is still delivered. As with TCP, if data
// is unread or more arrives, the connection is aborted.
func (c *Conn) Close() error { return c.close(false) }

// Abort ends the connection at once. The peer's calls fail with syscall.ECONNRESET.
func (c *Conn) Abort() error { return c.close(true) }

func (c *Conn) close(abort bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.closed, c.out.shut, c.aborting = true, true, abort || c.in.unread.Len() > 0
	if c.err != nil {
		return nil
	}
	patience := linger
	if c.aborting || len(c.in.queue)+len(c.out.queue) > 0 {
		patience = cancelPatience
	}
	c.lingerer = c.after(patience, func() { c.end(net.ErrClosed) })
	c.interrupt(&c.in.half, net.ErrClosed)
	c.interrupt(&c.out.half, net.ErrClosed)
	c.advance()
	return nil
}

// CloseWrite ends our half of the stream, after the writes that have been started. The peer reads io.EOF.
func (c *Conn) CloseWrite() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.opError("close", net.ErrClosed)
	}
	c.out.shut = true
	c.advance()
	return nil
}

// after calls f with the lock held, and then does what f has made possible.
func (c *Conn) after(d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		f()
		c.advance()
	})
}

// LocalAddr implements net.Conn. The address is a cm.Addr.
func (c *Conn) LocalAddr() net.Addr { return c.link.LocalAddr() }

// RemoteAddr implements net.Conn. The address is a cm.Addr.
func (c *Conn) RemoteAddr() net.Addr { return c.link.RemoteAddr() }

func (c *Conn) opError(op string, err error) error {
	return &net.OpError{Op: op, Net: network, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// A deadline is that of one direction.
type deadline struct {
	timer  *time.Timer
	serial int // tells a timer that fires late that it has been replaced
	passed bool
}

// SetDeadline implements net.Conn. A deadline also ends transfers that have been started.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline implements net.Conn.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.setDeadline(&c.in.half, t) }

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(&c.out.half, t) }

func (c *Conn) setDeadline(h *half, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.opError("set", net.ErrClosed)
	}
	d := &h.deadline
	if d.timer != nil {
		d.timer.Stop()
	}
	*d = deadline{serial: d.serial + 1}
	serial := d.serial
	expire := func() {
		if d.serial == serial {
			d.passed = true
			c.interrupt(h, os.ErrDeadlineExceeded)
		}
	}
	switch wait := time.Until(t); {
	case t.IsZero():
	case wait <= 0:
		expire()
		c.advance()
	default:
		d.timer = c.after(wait, expire)
	}
	return nil
}

// interrupt has the transfers of one direction end as soon as the peer has no access to them.
func (c *Conn) interrupt(h *half, cause error) {
	if len(h.queue) == 0 {
		return
	}
	for _, t := range h.queue {
		if t.err == nil {
			t.err = cause
		}
	}
	last := h.queue[len(h.queue)-1]
	if last.watchdog == nil {
		var watchdog *time.Timer
		watchdog = c.after(cancelPatience, func() {
			if last.watchdog == watchdog {
				c.end(fmt.Errorf("the peer does not give back a buffer: %w", syscall.ETIMEDOUT))
			}
		})
		last.watchdog = watchdog
	}
}
