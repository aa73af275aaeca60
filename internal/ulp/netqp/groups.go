package netqp

import (
	"bytes"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ibcm"
)

const (
	// tidyEvery is how often groups that went unused are left, and failed joins are tried again.
	tidyEvery = 10 * clock.Second
	// maxSending bounds the groups that a station has joined only to send to them.
	maxSending = 1024
)

// groups are those of a station other than its broadcast group.
type groups struct {
	station *Station
	wanted  []wire.GID
	joined  map[wire.GID]*group
	tidy    clock.Timer
}

type group struct {
	member *ibcm.Membership
	// listening is false for a group that we only send to.
	listening     bool
	ready, failed bool
	used          bool
	waiting       Backlog
}

func (g *groups) init(s *Station) {
	g.station, g.joined, g.tidy.Fire = s, map[wire.GID]*group{}, g.tidyUp
}

// Listen makes these the groups that the station receives, beside the broadcast group.
// One that does not exist is made on the same terms as that.
func (s *Station) Listen(mgids []wire.GID) {
	g := &s.groups
	g.wanted = mgids
	wanted := make(map[wire.GID]bool, len(mgids))
	for _, mgid := range mgids {
		wanted[mgid] = true
	}
	groups, unsent := g.sorted(), map[wire.GID][]*Packet{}
	for _, mgid := range groups {
		if joined := g.joined[mgid]; joined.listening != wanted[mgid] {
			unsent[mgid] = joined.waiting.Take()
			g.leave(mgid)
		}
	}
	g.joinWanted()
	for _, mgid := range groups {
		for _, p := range unsent[mgid] {
			s.SendGroup(p, mgid)
		}
	}
}

// SendGroup sends a datagram to a group, which it joins as a sender if need be.
func (s *Station) SendGroup(p *Packet, mgid wire.GID) {
	g := &s.groups
	joined := g.joined[mgid]
	switch {
	case !s.Up():
		p.Free()
		return
	case joined == nil && len(g.joined) >= len(g.wanted)+maxSending:
		s.Drop(p, "a multicast packet was dropped, because the interface already sends to %d groups", maxSending)
		return
	case joined == nil:
		joined = g.join(mgid, mad.JoinSendOnlyFull)
		g.tidySoon()
	}
	switch joined.used = true; {
	case joined.ready:
		s.sendMember(p, joined.member)
	case joined.failed:
		s.Drop(p, "a packet for group %v was dropped, because the port could not join that", mgid)
	default:
		if oldest := joined.waiting.Add(p); oldest != nil {
			s.Drop(oldest, "a packet was dropped, because %d were already waiting for the port to join group %v", MaxBacklog, mgid)
		}
	}
}

func (g *groups) joinWanted() {
	for _, mgid := range g.wanted {
		if g.joined[mgid] == nil && g.station.queue != nil {
			g.join(mgid, mad.JoinFull)
		}
	}
}

func (g *groups) join(mgid wire.GID, state uint8) *group {
	s := g.station
	joined := &group{listening: state == mad.JoinFull}
	g.joined[mgid] = joined
	want := ibcm.JoinRequest{MGID: mgid, PKey: s.Broadcast.PKey, State: state, Create: true, QKey: s.queue.qkey, Scope: s.Broadcast.Scope}
	joined.member = s.port.Join(want, func(m *ibcm.Membership, err error) {
		if err == nil && joined.listening {
			err = s.queue.qp.Attach(mgid, m.Route.DLID)
		}
		if joined.ready, joined.failed = err == nil, err != nil; joined.failed {
			g.tidySoon()
		}
		for _, p := range joined.waiting.Take() {
			s.SendGroup(p, mgid)
		}
	})
	return joined
}

func (g *groups) leave(mgid wire.GID) {
	joined := g.joined[mgid]
	delete(g.joined, mgid)
	joined.member.Leave()
	for _, p := range joined.waiting.Take() {
		g.station.Drop(p, "a packet for group %v was dropped, because the port stopped trying to join that", mgid)
	}
	if joined.listening && joined.ready {
		_ = g.station.queue.qp.Detach(mgid) // it is attached
	}
}

func (g *groups) leaveAll() {
	for _, mgid := range g.sorted() {
		g.leave(mgid)
	}
	g.station.Env.Clock.Stop(&g.tidy)
}

// sorted lists the groups in an order that is the same in each run.
func (g *groups) sorted() []wire.GID {
	return slices.SortedFunc(maps.Keys(g.joined), func(a, b wire.GID) int { return bytes.Compare(a[:], b[:]) })
}

func (g *groups) tidySoon() {
	if !g.tidy.IsSet() {
		g.station.Env.Clock.After(&g.tidy, tidyEvery)
	}
}

func (g *groups) tidyUp() {
	for _, mgid := range g.sorted() {
		switch joined := g.joined[mgid]; {
		case joined.failed, !joined.listening && !joined.used:
			g.leave(mgid)
		case !joined.listening:
			joined.used = false
			g.tidySoon()
		}
	}
	g.joinWanted()
}
