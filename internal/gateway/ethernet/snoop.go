package ethernet

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

const (
	queryInterval = 60 * clock.Second
	// answerTenths is the time that hosts have to answer a query.
	answerTenths = 5
	// lastCall is how long a group is kept after a leave, for those who still want it to say so.
	lastCall   = 2 * clock.Second
	membership = 2*queryInterval + lastCall
	maxGroups  = 4096
)

// A snooper learns from IGMP and MLD which groups a VLAN wants, so that only those are joined in the fabric.
type snooper struct {
	clock     *clock.Clock
	listen    func([]netip.Addr)
	send      func(query *netqp.Packet)
	self      netip.Addr // the source of MLD queries
	listening int        // how many groups listen was last given

	// groups has the time at which each lapses.
	groups        map[netip.Addr]clock.Time
	query, expiry clock.Timer
}

func (s *snooper) init(c *clock.Clock, self netip.Addr, listen func([]netip.Addr), send func(*netqp.Packet)) {
	s.clock, s.self, s.listen, s.send = c, self, listen, send
	s.query.Fire, s.expiry.Fire = s.ask, s.review
}

func (s *snooper) start() {
	s.groups = map[netip.Addr]clock.Time{inet.AllHosts: clock.Never, inet.AllNodes: clock.Never} // which no host reports
	s.review()
	s.clock.After(&s.query, 0)
}

func (s *snooper) stop() {
	s.groups = nil
	s.clock.Stop(&s.query)
	s.review()
}

func (s *snooper) ask() {
	s.clock.After(&s.query, queryInterval)
	s.send(inet.IGMPQuery(answerTenths))
	s.send(inet.MLDQuery(s.self, answerTenths))
}

func (s *snooper) hear(report inet.IP) {
	now := s.clock.Now()
	for group, wanted := range report.Memberships() {
		switch lapses, known := s.groups[group]; {
		case lapses == clock.Never:
		case wanted && (known || len(s.groups) < maxGroups):
			s.groups[group] = now.Add(membership)
		case known && lapses > now.Add(lastCall):
			s.groups[group] = now.Add(lastCall)
			s.clock.After(&s.query, 0)
		}
	}
	s.review()
}

// review drops the groups that have lapsed, and listens to the rest.
func (s *snooper) review() {
	now, next := s.clock.Now(), clock.Never
	before := len(s.groups)
	maps.DeleteFunc(s.groups, func(_ netip.Addr, lapses clock.Time) bool { return lapses <= now })
	for _, lapses := range s.groups {
		next = min(next, lapses)
	}
	if s.clock.Stop(&s.expiry); next != clock.Never {
		s.clock.At(&s.expiry, next)
	}
	if before != s.listening || before != len(s.groups) {
		s.listening = len(s.groups)
		s.listen(slices.SortedFunc(maps.Keys(s.groups), netip.Addr.Compare))
	}
}
