package admin

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

const (
	// toJoin and toCreate are the components that those requests need.
	toJoin   = mad.MemberPortGID | mad.MemberJoinState
	toCreate = toJoin | mad.MemberQKey | mad.MemberPKey | mad.MemberSL | mad.MemberFlowLabel | mad.MemberTClass
	// bounded are the components that are not matched for equality.
	bounded = mad.MemberMTUSelector | mad.MemberMTU | mad.MemberRateSelector | mad.MemberRate |
		mad.MemberLifeSelector | mad.MemberLife | mad.MemberPKey
	// personal are those that describe a member, and not its group.
	personal = toJoin | mad.MemberProxyJoin

	// assignedSignature marks the names of groups that an administrator has made up.
	assignedSignature = 0xA01B
)

// A memberQuery is a request about multicast groups.
type memberQuery struct {
	*query
	want   mad.MCMemberRecord
	bounds bounds
}

// member decodes the request. Groups are to equal it in each component but some.
func (q *query) member(except uint64) *memberQuery {
	m := &memberQuery{query: q}
	q.decode(&m.want, bounded|personal|except)
	m.bounds = bounds{
		mtu:  q.bound(mad.MemberMTUSelector, m.want.MTUSelector, int(m.want.MTU)),
		mbps: q.bound(mad.MemberRateSelector, m.want.RateSelector, m.want.Rate.Mbps()),
		life: q.bound(mad.MemberLifeSelector, m.want.LifeSelector, int(m.want.PacketLifeTime)),
	}
	return m
}

func (m *memberQuery) matches(g *group) bool {
	return m.filter.Matches(encode(&g.MCMemberRecord)) && m.bounds.accept(g.terms()) &&
		allows(m.query, mad.MemberPKey, m.want.PKey.Base(), g.PKey.Base())
}

// record describes one member of g.
func (m *memberQuery) record(g *group, gid wire.GID, joinState uint8) *mad.MCMemberRecord {
	r := g.MCMemberRecord
	r.PortGID, r.JoinState = gid, joinState
	return &r
}

// findMembers gives a trusted request a record for each member, and any other one for each group.
func (a *Admin) findMembers(q *query) {
	m := q.member(0)
	for _, g := range a.groups.sorted() {
		if !q.inPartition(g.PKey) || !m.matches(g) {
			continue
		}
		members := slices.Sorted(maps.Keys(g.members))
		members = slices.DeleteFunc(members, func(guid wire.GUID) bool {
			return !allows(q, mad.MemberPortGID, m.want.PortGID.GUID(), guid) ||
				q.has(mad.MemberJoinState) && g.members[guid]&m.want.JoinState != m.want.JoinState
		})
		switch {
		case len(members) == 0 && q.mask&toJoin != 0:
		case !q.trusted:
			q.add(&g.MCMemberRecord)
		default:
			for _, guid := range members {
				q.add(m.record(g, a.Net.GID(guid), g.members[guid]))
			}
		}
	}
	q.answer()
}

// port returns the port that joins or leaves. A port may do so for another that it can see.
func (m *memberQuery) port() (*subnet.Port, mad.Status) {
	p := m.admin.portOf(m.want.PortGID)
	switch {
	case !m.has(toJoin):
		return nil, mad.StatusSAInsufficientComponents
	case p == nil || !m.sees(p) || m.want.JoinState == 0:
		return nil, mad.StatusSAInvalidRequest
	}
	return p, mad.StatusOK
}

func (a *Admin) join(q *query) {
	// The group's LID and hop limit are the administrator's to choose, and its name holds its scope.
	m := q.member(mad.MemberMLID | mad.MemberHopLimit | mad.MemberScope)
	if !q.has(mad.MemberMGID) {
		m.want.MGID = wire.GID{}
	}
	p, status := m.port()
	g := a.groups.byMGID[m.want.MGID]
	switch {
	case status != mad.StatusOK:
	case g == nil:
		g, status = m.create(p)
	case !m.matches(g) || !m.admits(g.PKey, p) || p.Limits().MTU < g.MTU || p.Limits().Mbps < g.Rate.Mbps():
		status = mad.StatusSAInvalidRequest
	}
	if status != mad.StatusOK {
		q.fail(status)
		return
	}
	guid := m.want.PortGID.GUID()
	a.setMember(g, guid, g.members[guid]|m.want.JoinState)
	q.confirm(m.record(g, m.want.PortGID, g.members[guid]))
}

func (m *memberQuery) admits(key wire.PKey, p *subnet.Port) bool {
	return key.Base() != 0 && m.admin.keysOf(p, m.want.PortGID.GUID()).PKey(key) != 0 && m.inPartition(key)
}

// create makes the group that a port asks to join. Where the request leaves the MTU or the
// rate open, the group gets what all ports of the partition can carry.
func (m *memberQuery) create(p *subnet.Port) (*group, mad.Status) {
	a, want := m.admin, &m.want
	name := want.MGID
	switch {
	case want.JoinState&keepsGroup == 0:
		return nil, mad.StatusSAInvalidRequest
	case !m.has(toCreate):
		return nil, mad.StatusSAInsufficientComponents
	case !m.admits(want.PKey, p) || name != wire.GID{} && !validMGID(name):
		return nil, mad.StatusSAInvalidRequest
	case name == wire.GID{}:
		if name[1] = mad.ScopeLinkLocal; m.has(mad.MemberScope) && want.Scope != 0 {
			name[1] = want.Scope
		}
	}
	common := p.Limits()
	for _, end := range a.Net.Ends {
		if end.Node.Switch == nil && end.PKey(want.PKey) != 0 {
			common = common.Narrow(end.Limits())
		}
	}
	life := min(m.bounds.life.lower(packetLifeTime), packetLifeTime)
	t, ok := m.bounds.settle(common, max(life, 0))
	if !ok {
		if t, ok = m.bounds.settle(p.Limits(), max(life, 0)); !ok {
			return nil, mad.StatusSAInvalidRequest
		}
	}
	// As under OpenSM, the LID in the record is a wish, whatever the mask says.
	g := a.newGroup(name, want.MLID)
	if g == nil {
		return nil, mad.StatusSANoResources
	}
	g.setTerms(t)
	g.QKey, g.PKey, g.SL, g.TClass, g.FlowLabel = want.QKey, want.PKey, want.SL, want.TClass, want.FlowLabel
	if m.has(mad.MemberHopLimit) {
		g.HopLimit = want.HopLimit
	} else if g.Scope > mad.ScopeLinkLocal {
		g.HopLimit = routerHopLimit
	}
	g.save(a.Store)
	a.announceGroup(mad.TrapGroupCreated, g)
	return g, mad.StatusOK
}

// validMGID refuses the link-local names that only the administrator gives out, and
// reserved flags, but in IPoIB's names, which take them from an IP address.
func validMGID(mgid wire.GID) bool {
	const ipv4Signature, ipv6Signature, reservedFlags = 0x401B, 0x601B, 0xE0
	signature := binary.BigEndian.Uint16(mgid[2:])
	if signature == assignedSignature && mgid[1]&0xF == mad.ScopeLinkLocal {
		return false
	}
	return mgid.IsMulticast() && (mgid[1]&reservedFlags == 0 || signature == ipv4Signature || signature == ipv6Signature)
}

func (a *Admin) leave(q *query) {
	m := q.member(0)
	p, status := m.port()
	g, guid := a.groups.byMGID[m.want.MGID], m.want.PortGID.GUID()
	switch {
	case status != mad.StatusOK:
		q.fail(status)
	case g == nil || m.want.JoinState&^g.members[guid] != 0 || !m.admits(g.PKey, p):
		q.fail(mad.StatusSAInvalidRequest)
	default:
		left := g.members[guid] &^ m.want.JoinState
		a.setMember(g, guid, left)
		q.confirm(m.record(g, m.want.PortGID, left))
	}
}
