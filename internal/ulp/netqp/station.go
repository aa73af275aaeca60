package netqp

import (
	"fmt"
	"sync/atomic"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
)

// A join that fails is tried again after waits that grow from the first to the last.
const (
	firstRetry = 100 * clock.Millisecond
	lastRetry  = 4 * clock.Second
)

// StationConfig describes a Station.
type StationConfig struct {
	// Stack runs the protocols above the station.
	Stack *Stack
	// Ports are in order of preference.
	Ports []*ibcm.Port
	// Broadcast names the group, and with it the partition. Its State is not used.
	Broadcast ibcm.JoinRequest
	// Receive gets each datagram from another station, with its Peer set.
	Receive func(*Packet)
	// Changed is called when the station goes down, and each time it has joined, when
	// its address may be new and what it knew of paths may be wrong.
	Changed func()
}

// An Origin is the way back to the sender of a datagram.
type Origin struct {
	node.Address
	QPN wire.QPN
	// ToGroup is set if the datagram was sent to a group.
	ToGroup bool
}

// A Station is a UD queue pair on a broadcast group, and on more groups as asked. It uses
// the first of its ports that is active and in the partition, and moves when that changes.
// Its methods need the fabric's lock, unless they say otherwise, and its callbacks have that.
type Station struct {
	StationConfig
	Env *link.Env

	port      *ibcm.Port
	pkeyIndex int
	queue     *Queue
	broadcast *ibcm.Membership
	up        atomic.Bool
	groups    groups
	waiting   share

	closed      bool
	unsubscribe []func()
	review      link.Work
	retry       clock.Timer
	retryAfter  clock.Time
}

// NewStation starts a station. It has no callback before it returns.
func NewStation(c StationConfig) *Station {
	s := &Station{StationConfig: c, Env: c.Ports[0].Node.Env}
	s.Broadcast.State = mad.JoinFull
	s.review.Run, s.retry.Fire = s.choosePort, s.join
	s.groups.init(s)
	for _, p := range c.Ports {
		s.unsubscribe = append(s.unsubscribe, AdapterOf(p).Subscribe(func(adapter.Event) { s.Env.Schedule(&s.review) }))
	}
	s.Env.Schedule(&s.review)
	return s
}

// Up reports whether the station can send and receive. It needs no lock.
func (s *Station) Up() bool { return s.up.Load() }

// Port returns the port in use, or the last that was, or else the first.
func (s *Station) Port() *ibcm.Port {
	if s.port == nil {
		return s.Ports[0]
	}
	return s.port
}

// QPN returns the queue pair's number, or 0 if there is none yet.
func (s *Station) QPN() wire.QPN {
	if s.queue == nil {
		return 0
	}
	return s.queue.QPN()
}

// MTU returns the size of the largest datagram, or 0 if the station has not joined.
func (s *Station) MTU() int {
	if s.queue == nil {
		return 0
	}
	return s.broadcast.Route.MTU.Bytes()
}

func (s *Station) choosePort() {
	if s.closed {
		return
	}
	for _, p := range s.Ports {
		index := p.IndexOfPKey(s.Broadcast.PKey)
		if p.State != link.Active || index < 0 {
			continue
		}
		if p != s.port || index != s.pkeyIndex || s.queue != nil && s.queue.qp.State() == adapter.Error {
			s.leave()
			s.port, s.pkeyIndex, s.retryAfter = p, index, firstRetry
		}
		if !s.Up() {
			s.join()
		}
		return
	}
	s.Env.Clock.Stop(&s.retry)
	s.setUp(false)
}

func (s *Station) join() {
	s.Env.Clock.Stop(&s.retry)
	// The new share is taken first, so that the port does not leave the group in between.
	old := s.broadcast
	s.broadcast = s.port.Join(s.Broadcast, s.joined)
	if old != nil {
		s.broadcast.Route = old.Route
		old.Leave()
	}
}

func (s *Station) joined(m *ibcm.Membership, err error) {
	if err == nil && s.queue != nil && s.queue.qkey != m.QKey {
		s.closeQueue()
	}
	if err == nil && s.queue == nil {
		s.queue, err = newDatagram(s.port, s.Broadcast.PKey, m.QKey, Handlers{s.receive, s.failed})
	}
	if err == nil {
		err = s.queue.qp.Attach(m.Route.DGID, m.Route.DLID)
	}
	if err != nil {
		s.Env.Clock.After(&s.retry, s.retryAfter)
		s.retryAfter = min(2*s.retryAfter, lastRetry)
		s.setUp(false)
		return
	}
	s.Env.Clock.Stop(&s.retry)
	s.retryAfter = firstRetry
	s.groups.joinWanted()
	s.setUp(s.port.State == link.Active)
}

func (s *Station) setUp(up bool) {
	if was := s.up.Swap(up); (up || was) && !s.closed {
		s.Changed()
	}
}

func (s *Station) failed() {
	s.leave()
	s.Env.Schedule(&s.review)
}

func (s *Station) closeQueue() {
	s.groups.leaveAll()
	if s.queue != nil {
		s.queue.Close()
		s.queue = nil
	}
}

// leave gives up all that the station has on its port.
func (s *Station) leave() {
	s.setUp(false)
	s.Env.Clock.Stop(&s.retry)
	s.closeQueue()
	if s.broadcast != nil {
		s.broadcast.Leave()
		s.broadcast = nil
	}
}

// Close ends the station. There is no callback after it.
func (s *Station) Close() {
	s.closed = true
	for _, stop := range s.unsubscribe {
		stop()
	}
	s.leave()
}

func (s *Station) receive(p *Packet, c *adapter.Completion) {
	from := &p.Peer
	*from = Origin{Address: node.Address{DLID: c.SLID, SL: c.SL}, QPN: c.SrcQP}
	if c.Flags&adapter.WithGRH != 0 {
		var grh wire.GRH
		grh.Parse(p.Data)
		if from.ToGroup = grh.DGID.IsMulticast(); grh.SGID.Prefix() != s.port.Prefix {
			const anyDistance = 255
			from.Global, from.DGID, from.HopLimit = true, grh.SGID, anyDistance
		}
	}
	if c.SrcQP == s.queue.QPN() && s.port.HasLID(c.SLID) || !s.Up() {
		p.Free() // a group gives back what we send to it
		return
	}
	p.Pull(wire.GRHLen)
	s.Receive(p)
}

// SendTo sends a datagram to one queue pair.
func (s *Station) SendTo(p *Packet, to *node.Address, qpn wire.QPN) {
	switch {
	case !s.Up():
		p.Free()
	case len(p.Data) > s.MTU():
		s.Drop(p, "a packet of %d bytes does not fit the MTU of group %v, which is %d", len(p.Data), s.Broadcast.MGID, s.MTU())
	default:
		s.queue.sendTo(p, to, qpn)
	}
}

// SendAll sends a datagram to the broadcast group.
func (s *Station) SendAll(p *Packet) {
	if !s.Up() {
		p.Free()
		return
	}
	s.sendMember(p, s.broadcast)
}

func (s *Station) sendMember(p *Packet, m *ibcm.Membership) {
	to := m.Route.Address()
	s.SendTo(p, &to, wire.MulticastQPN)
}

// PassUp has receive called with p, soon and with the stack's lock.
func (s *Station) PassUp(receive func(*Packet), p *Packet) {
	if !s.Stack.offer(&s.waiting, job{receive, p}) {
		s.Drop(p, "a network packet was dropped, because %d were already waiting for the host", MaxWaiting)
	}
}

// Discard is Drop for a caller that has the stack's lock, and not the fabric's.
func (s *Station) Discard(p *Packet, format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	s.Stack.Send(func(p *Packet) { s.Drop(p, "%s", cause) }, p)
}

// Drop frees a packet, and records why, unless the station has been closed.
func (s *Station) Drop(p *Packet, format string, args ...any) {
	if s.closed {
		p.Free()
		return
	}
	place := s.Port().Node.Place()
	place.Port, place.QP = s.Port().Number, s.QPN()
	drop(s.Env, p, place, fmt.Sprintf(format, args...))
}
