package ibcm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/sa"
)

// A JoinRequest names a multicast group, and the kind of membership.
type JoinRequest struct {
	// MGID, if zero, asks the administrator for a new group.
	MGID wire.GID
	PKey wire.PKey
	// State is one of the mad.Join bits.
	State uint8
	// Create makes the group if there is none, with QKey and on the terms of the partition's
	// broadcast group. A QKey of 0 stands for the broadcast group's.
	Create bool
	QKey   uint32
	// Scope is that of the broadcast group. 0 stands for link-local.
	Scope uint8
}

// A Membership is one user's share in a port's membership of a group.
type Membership struct {
	// Route and QKey are for sending to the group. They are set before each successful callback.
	Route Route
	QKey  uint32

	port  *Port
	want  JoinRequest
	done  func(*Membership, error)
	query *sa.Query
	group *group
}

// A group is one kind of membership that a port has or is asking for. The administrator
// keeps no count, so the port leaves when its last user does.
type group struct {
	mgid    wire.GID
	state   uint8
	members []*Membership
}

// Join makes the port a member of a group. done is called with the outcome, and again each
// time the port joins anew because the subnet manager has changed or the link came back.
// The caller calls Leave in the end, whatever the outcome.
func (p *Port) Join(want JoinRequest, done func(*Membership, error)) *Membership {
	m := &Membership{port: p, want: want, done: done}
	m.enrol()
	m.join()
	return m
}

func (m *Membership) enrol() {
	p := m.port
	i := slices.IndexFunc(p.groups, func(g *group) bool { return g.mgid == m.want.MGID && g.state == m.want.State })
	if i < 0 {
		i, p.groups = len(p.groups), append(p.groups, &group{mgid: m.want.MGID, state: m.want.State})
	}
	m.group = p.groups[i]
	m.group.members = append(m.group.members, m)
}

// resign undoes enrol, and reports whether m was the last user.
func (m *Membership) resign() (last bool) {
	p, g := m.port, m.group
	m.group, g.members = nil, slices.DeleteFunc(g.members, func(other *Membership) bool { return other == m })
	if len(g.members) == 0 {
		p.groups = slices.DeleteFunc(p.groups, func(other *group) bool { return other == g })
	}
	return len(g.members) == 0
}

const (
	memberMask = mad.MemberMGID | mad.MemberPortGID | mad.MemberJoinState
	createMask = mad.MemberQKey | mad.MemberSL | mad.MemberFlowLabel | mad.MemberTClass
	termsMask  = mad.MemberMTUSelector | mad.MemberMTU | mad.MemberRateSelector | mad.MemberRate | mad.MemberHopLimit
)

// FindGroup asks the administrator for the terms of a group.
func (p *Port) FindGroup(mgid wire.GID, done func(mad.MCMemberRecord, error)) *sa.Query {
	r := mad.MCMemberRecord{MGID: mgid}
	return p.administrator(0).Ask(mad.MethodGet, mad.AttrMCMemberRecord, mad.MemberMGID, &r, func(err error) { done(r, err) })
}

func (m *Membership) join() {
	m.query.Cancel()
	if !m.want.Create {
		m.request(mad.MCMemberRecord{}, 0)
		return
	}
	m.query = m.port.FindGroup(mad.BroadcastMGID(m.want.PKey, cmp.Or(m.want.Scope, mad.ScopeLinkLocal)), func(broadcast mad.MCMemberRecord, err error) {
		var status mad.StatusError
		switch {
		case err == nil:
			broadcast.MTUSelector, broadcast.RateSelector = mad.SelectExactly, mad.SelectExactly
			m.request(broadcast, createMask|termsMask)
		case errors.As(err, &status):
			m.request(mad.MCMemberRecord{}, createMask)
		default:
			m.fail(err)
		}
	})
}

func (m *Membership) request(r mad.MCMemberRecord, mask uint64) {
	p := m.port
	r.MGID, r.PortGID, r.PKey, r.JoinState = m.want.MGID, p.GID(0), m.want.PKey|^wire.DefaultPKey.Base(), m.want.State
	// Programs go on sending to the LID that the group had, so a new administrator is offered it.
	r.MLID = m.Route.DLID
	if m.want.QKey != 0 {
		r.QKey = m.want.QKey
	}
	m.query = p.administrator(0).Ask(mad.MethodSet, mad.AttrMCMemberRecord, mask|memberMask|mad.MemberPKey, &r, func(err error) {
		if err != nil {
			m.fail(err)
			return
		}
		if r.MGID != m.want.MGID {
			m.resign()
			m.want.MGID = r.MGID
			m.enrol()
		}
		m.QKey = r.QKey
		m.Route = Route{Port: p, Path: Path{
			SGID: p.GID(0), DGID: r.MGID, SLID: p.LID, DLID: r.MLID, FlowLabel: r.FlowLabel, PKey: r.PKey, SL: r.SL,
			MTU: r.MTU, Rate: uint8(r.Rate), TrafficClass: r.TClass, HopLimit: r.HopLimit, PacketLife: r.PacketLifeTime,
		}}
		m.done(m, nil)
	})
}

func (m *Membership) fail(err error) {
	err = fmt.Errorf("cannot join group %v: %w", m.want.MGID, err)
	m.port.explain("%v", err)
	m.done(m, err)
}

// Leave gives up the share. There is no callback after it.
func (m *Membership) Leave() {
	if m.group == nil {
		return
	}
	m.query.Cancel()
	if m.resign() && m.want.MGID != (wire.GID{}) {
		r := mad.MCMemberRecord{MGID: m.want.MGID, PortGID: m.port.GID(0), JoinState: m.want.State}
		// It is sent only once: a repeat could undo a later join.
		m.port.administrator(0).Ask(mad.MethodDelete, mad.AttrMCMemberRecord, memberMask, &r, func(error) {}).Cancel()
	}
}

// changed joins each group anew when the administrator may have forgotten the port.
func (p *Port) changed(c node.Change) {
	if c == node.BecameActive || c == node.Reregister || c == node.ManagerChanged || c == node.LIDChanged {
		for _, g := range p.groups {
			for _, m := range g.members {
				m.join()
			}
		}
	}
}
