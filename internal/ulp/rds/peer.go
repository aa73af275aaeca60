package rds

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/softib/softib/cm"
	"github.com/softib/softib/internal/engine/deferred"
)

const (
	// The pause between attempts to connect doubles from the first of these to the second.
	minPause, maxPause = 2 * time.Millisecond, 500 * time.Millisecond
	// connectPatience bounds one attempt.
	connectPatience = 5 * time.Second
	// nothingListens is the reason to reject a request for an unknown service.
	nothingListens = 8
)

// A peer is another host, and what is on its way there. It outlives its links.
type peer struct {
	transport *transport
	addr      netip.Addr

	queue    []*message // until acknowledged, oldest first
	lastSeq  uint64     // that we gave out
	received uint64     // the last that we delivered
	// congested is the peer's map, or nil. mapDue and ackDue say what it is to be told.
	congested      *congestionMap
	mapDue, ackDue bool

	link      *link
	completed deferred.Task
	// request is the peer's wish for a new link.
	request       *cm.Request
	dialing, idle bool
	interrupt     func() // ends what run is waiting for
}

// run keeps a link up whenever there is something to send.
func (p *peer) run() {
	t := p.transport
	t.wake(p.addr)
	t.mu.Lock()
	defer t.mu.Unlock()
	for pause := time.Duration(0); !t.dead; {
		ctx, cancel := context.WithCancel(context.Background())
		p.interrupt = cancel
		switch {
		case p.request == nil && len(p.queue) == 0:
			p.idle, pause = true, 0
			t.unlocked(func() { <-ctx.Done() })
			p.idle = false
		case p.attempt(ctx, pause):
			pause = minPause
		default:
			pause = min(max(2*pause, minPause), maxPause)
		}
		cancel()
	}
}

// attempt accepts the peer's request, or else makes one after a pause. It reports whether there was a link, once that is over.
func (p *peer) attempt(ctx context.Context, pause time.Duration) bool {
	request, ack, queued := p.request, p.received, p.lastSeq
	p.request, p.dialing = nil, request == nil
	l, acked, err := new(link), uint64(0), context.Canceled
	p.transport.unlocked(func() {
		if request != nil || sleep(ctx, pause) {
			acked, err = p.connect(ctx, l, request, ack)
		}
	})
	p.dialing = false
	if rejected := new(cm.RejectError); errors.As(err, &rejected) && rejected.Reason == nothingListens {
		// The host is in another part and has never had a socket, so these datagrams are for ports without one.
		for _, m := range p.queue {
			if m.seq <= queued {
				p.settle(m, rejected)
			}
		}
	}
	if err == nil {
		p.serve(ctx, l, acked)
	}
	p.dropSettled()
	return err == nil
}

// sleep waits for up to d, so that two hosts do not keep in step, and reports whether it was left to.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(rand.N(d + 1)):
		return true
	case <-ctx.Done():
		return false
	}
}

// offer takes a request from the peer. If both ask at once, the lower address wins.
func (p *peer) offer(request *cm.Request) {
	if _, err := parseGreeting(request.Private()); err != nil {
		_ = request.Reject(incompatible) // it fails only if the peer has given up
		return
	}
	loser := p.request
	if p.dialing && p.transport.addr.Less(p.addr) {
		loser = request
	} else {
		p.request = request
		p.interrupt()
	}
	if loser != nil {
		_ = loser.Reject(nil) // it fails only if the peer has given up
	}
}

// connect accepts a request, or makes one. It returns the last sequence number that the peer has received.
func (p *peer) connect(ctx context.Context, l *link, request *cm.Request, ack uint64) (acked uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectPatience)
	defer cancel()
	params := cm.Params{Private: greeting{ack, fragments}.encode(p.transport.addr, p.addr)}
	var c *cm.Conn
	var theirs greeting
	err = l.open(p.transport.pd, func(bool) { p.transport.mu.Queue.Schedule(&p.completed) })
	switch {
	case err != nil:
	case request != nil:
		c, err = request.Accept(ctx, l.qp, params)
	default:
		c, err = cm.Dial(ctx, l.qp, "tcp", netip.AddrPortFrom(p.addr, servicePort).String(), params)
	}
	if err == nil {
		theirs, err = parseGreeting(c.Private())
	}
	if err == nil {
		if l.credits = int64(theirs.credits); l.credits == 0 {
			l.credits = math.MaxInt64 / 2
		}
		return theirs.ack, nil
	}
	if request != nil {
		_ = request.Reject(nil) // it may have been answered
	}
	l.close()
	return 0, err
}

// serve keeps a link until it breaks, or the peer asks for another.
func (p *peer) serve(ctx context.Context, l *link, acked uint64) {
	t := p.transport
	p.link, p.mapDue = l, t.congested != congestionMap{}
	p.acknowledge(acked)
	t.mu.Queue.Schedule(&p.completed)
	t.unlocked(func() { <-ctx.Done() })
	l.close()
	for _, m := range p.queue[:l.started] {
		if m.flags |= flagRetransmitted; m.op.atomic() {
			p.settle(m, ErrDropped)
		}
	}
	// The next link brings a new map, if the peer has one.
	p.link = nil
	p.setCongested(nil)
}
