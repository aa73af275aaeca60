package admin

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
)

const (
	// keepsGroup has the kinds of member without which a group ends.
	keepsGroup = mad.JoinFull | mad.JoinSendOnlyFull
	receives   = mad.JoinFull | mad.JoinNonMember
)

// declaredLimits are the terms of a declared group that names none, as under OpenSM.
var declaredLimits = subnet.Limits{MTU: wire.MTU2048, Mbps: 10_000}

// A group is a multicast group. Its record has no port and no join state.
type group struct {
	mad.MCMemberRecord
	// declared groups come from the policy, and outlive their members.
	declared bool
	// members has the join state of each port GUID or alias. keepers counts those that keep the group.
	members map[wire.GUID]uint8
	keepers int
}

func (g *group) terms() terms { return terms{g.MTU, g.Rate, g.PacketLifeTime} }

func (g *group) setTerms(t terms) {
	g.MTUSelector, g.RateSelector, g.LifeSelector = mad.SelectExactly, mad.SelectExactly, mad.SelectExactly
	g.MTU, g.Rate, g.PacketLifeTime = t.mtu, t.rate, t.life
}

func (g *group) memberKey(guid wire.GUID) string {
	return string(binary.BigEndian.AppendUint64(slices.Clone(g.MGID[:]), uint64(guid)))
}

type groups struct {
	byMGID map[wire.GID]*group
	byMLID map[wire.LID]*group
	// joined has the groups of each member.
	joined map[wire.GUID][]*group
	// changes are those that the trees have still to follow.
	changes []GroupChange
	// free is a LID below which all are in use.
	free wire.LID
}

func (t *groups) sorted() []*group {
	return slices.SortedFunc(maps.Values(t.byMLID), func(a, b *group) int { return cmp.Compare(a.MLID, b.MLID) })
}

// loadGroups leaves out the members that are no longer in the subnet.
func (a *Admin) loadGroups() {
	a.groups = groups{byMGID: map[wire.GID]*group{}, byMLID: map[wire.LID]*group{}, joined: map[wire.GUID][]*group{}}
	for key, value := range a.Store.All(state.Groups) {
		g := &group{members: map[wire.GUID]uint8{}, declared: value[0] != 0}
		if mad.Decode(value[1:], &g.MCMemberRecord); !g.MLID.IsMulticast() || a.groups.byMLID[g.MLID] != nil {
			a.Store.Delete(state.Groups, key)
			continue
		}
		a.groups.byMGID[g.MGID], a.groups.byMLID[g.MLID] = g, g
	}
	for key, value := range a.Store.All(state.Members) {
		var mgid wire.GID
		var guid [8]byte
		copy(guid[:], key[copy(mgid[:], key):])
		gid := a.Net.GID(wire.GUID(binary.BigEndian.Uint64(guid[:])))
		if g := a.groups.byMGID[mgid]; g != nil && a.portOf(gid) != nil {
			a.record(g, gid.GUID(), value[0])
		} else {
			a.Store.Delete(state.Members, key)
		}
	}
	for _, g := range a.groups.sorted() {
		a.endIfUnkept(g)
	}
}

// StoreMember writes a group into a store, and a member if the record names one.
func StoreMember(store *state.Store, r mad.MCMemberRecord) {
	g := group{MCMemberRecord: r}
	g.PortGID, g.JoinState, g.ProxyJoin = wire.GID{}, 0, false
	g.declared = true // until Declare says otherwise
	g.save(store)
	if r.JoinState != 0 {
		store.Put(state.Members, g.memberKey(r.PortGID.GUID()), []byte{r.JoinState})
	}
}

func (g *group) save(store *state.Store) {
	value := []byte{0}
	if g.declared {
		value[0] = 1
	}
	store.Put(state.Groups, string(g.MGID[:]), append(value, encode(&g.MCMemberRecord)...))
}

// Declare takes the subnet's partitions. It makes their groups, ends those that they no longer
// have, and takes each port and guest out of the groups and services of a partition that it has left.
func (a *Admin) Declare(partitions policy.Partitions) {
	a.partitions = partitions
	a.dropStrayServices()
	declared := map[wire.GID]bool{}
	for _, p := range partitions {
		for _, d := range p.Groups {
			declared[d.MGID] = true
			a.declare(&p, d)
		}
	}
	for _, g := range a.groups.sorted() {
		for _, guid := range slices.Sorted(maps.Keys(g.members)) {
			if p := a.portOf(a.Net.GID(guid)); p != nil && p.PKeys != nil && a.keysOf(p, guid).PKey(g.PKey) == 0 {
				a.setMember(g, guid, 0)
			}
		}
		if g.declared && !declared[g.MGID] {
			g.declared = false
			g.save(a.Store)
			a.endIfUnkept(g)
		}
	}
}

// declare changes the terms of a group only while it has no members, who could not learn of them.
func (a *Admin) declare(p *policy.Partition, d policy.Group) {
	g := a.groups.byMGID[d.MGID]
	if g == nil {
		if g = a.newGroup(d.MGID, 0); g == nil {
			return
		}
		defer a.announceGroup(mad.TrapGroupCreated, g)
	}
	if g.declared = true; len(g.members) == 0 {
		limits := declaredLimits
		for _, end := range a.Net.Ends {
			if end.Node.Switch == nil && end.PKey(p.PKey) != 0 {
				limits = limits.Narrow(end.Limits())
			}
		}
		g.setTerms(terms{cmp.Or(d.MTU, limits.MTU), cmp.Or(d.Rate, mad.RateAtMost(limits.Mbps)), packetLifeTime})
		g.QKey, g.PKey, g.SL, g.TClass, g.FlowLabel = d.QKey, p.PKey|^policy.DefaultPartition, d.SL, d.TClass, d.FlowLabel
		if g.Scope > mad.ScopeLinkLocal {
			g.HopLimit = routerHopLimit
		}
	}
	g.save(a.Store)
}

// newGroup gives a group the LID that is wished for, if that is free, or else the lowest that
// is. It returns nil if a switch has no room for that.
func (a *Admin) newGroup(mgid wire.GID, mlid wire.LID) *group {
	t := &a.groups
	if t.byMLID[mlid] != nil || !a.fits(mlid) {
		t.free = max(t.free, wire.MinMulticastLID)
		for t.byMLID[t.free] != nil {
			t.free++
		}
		if mlid = t.free; !a.fits(mlid) {
			return nil
		}
	}
	g := &group{members: map[wire.GUID]uint8{}}
	if g.MLID, g.MGID = mlid, mgid; mgid.GUID() == 0 && mgid[0] == 0 {
		g.MGID = a.freeMGID(mgid[1], mlid)
	}
	g.Scope = g.MGID[1] & 0xF
	t.byMGID[g.MGID], t.byMLID[mlid] = g, g
	return g
}

func (a *Admin) fits(mlid wire.LID) bool {
	return mlid.IsMulticast() && !slices.ContainsFunc(a.Net.Switches, func(n *subnet.Node) bool {
		return uint16(mlid-wire.MinMulticastLID) >= n.Switch.Info.MulticastFDBCap
	})
}

// freeMGID makes up a name: a transient group, the administrator's signature, the prefix and a number.
func (a *Admin) freeMGID(scope uint8, mlid wire.LID) wire.GID {
	mgid := wire.GID{0xFF, 0x10 | scope, assignedSignature >> 8, assignedSignature & 0xFF}
	binary.BigEndian.PutUint64(mgid[4:], a.Net.Prefix)
	for n := uint32(mlid); ; n++ {
		if binary.BigEndian.PutUint32(mgid[12:], n); a.groups.byMGID[mgid] == nil {
			return mgid
		}
	}
}

// record notes a member's join state, or that it has left if that is 0.
func (a *Admin) record(g *group, guid wire.GUID, joinState uint8) {
	old, joined := g.members[guid], a.groups.joined
	if old&keepsGroup != 0 {
		g.keepers--
	}
	if joinState&keepsGroup != 0 {
		g.keepers++
	}
	if joinState != 0 {
		if g.members[guid] = joinState; old == 0 {
			joined[guid] = append(joined[guid], g)
		}
		a.Store.Put(state.Members, g.memberKey(guid), []byte{joinState})
		return
	}
	delete(g.members, guid)
	if joined[guid] = slices.DeleteFunc(joined[guid], func(other *group) bool { return other == g }); len(joined[guid]) == 0 {
		delete(joined, guid)
	}
	a.Store.Delete(state.Members, g.memberKey(guid))
}

func (a *Admin) setMember(g *group, guid wire.GUID, joinState uint8) {
	if g.members[guid] != joinState {
		a.record(g, guid, joinState)
		change := GroupChange{MLID: g.MLID, Receives: joinState&receives != 0}
		if p := a.Net.ByGUID(guid); p != nil && p.Node.Info.NodeType == mad.NodeAdapter && len(a.Aliases.Of(guid)) == 0 && len(g.members) > 0 {
			change.Port = p
		}
		a.groups.changes = append(a.groups.changes, change)
		a.endIfUnkept(g)
	}
}

func (a *Admin) endIfUnkept(g *group) {
	if g.declared || g.keepers > 0 || a.groups.byMLID[g.MLID] != g {
		return
	}
	for _, guid := range slices.Sorted(maps.Keys(g.members)) {
		a.record(g, guid, 0)
	}
	t := &a.groups
	delete(t.byMGID, g.MGID)
	delete(t.byMLID, g.MLID)
	t.free, t.changes = min(t.free, g.MLID), append(t.changes, GroupChange{MLID: g.MLID})
	a.Store.Delete(state.Groups, string(g.MGID[:]))
	a.announceGroup(mad.TrapGroupDeleted, g)
}

// dropMembers takes a port or an alias out of all groups.
func (a *Admin) dropMembers(guid wire.GUID) {
	for _, g := range slices.Clone(a.groups.joined[guid]) {
		a.setMember(g, guid, 0)
	}
}

// A GroupChange says that the members of a multicast LID have changed.
type GroupChange struct {
	MLID wire.LID
	// Port is set if all that has changed is whether this adapter's port is a member, and whether it Receives.
	Port     *subnet.Port
	Receives bool
}

// TakeChanges returns the changes to groups since it was last called, in order.
func (a *Admin) TakeChanges() []GroupChange {
	changes := a.groups.changes
	a.groups.changes = nil
	return changes
}

// MLIDs returns the LIDs of all groups, in no order.
func (a *Admin) MLIDs() []wire.LID { return slices.Collect(maps.Keys(a.groups.byMLID)) }

// Members calls f for each port that a group's tree must reach. Routers are in each group
// whose scope is wider than the subnet.
func (a *Admin) Members(mlid wire.LID, f func(p *subnet.Port, receives bool)) {
	g := a.groups.byMLID[mlid]
	if g == nil || len(g.members) == 0 {
		return
	}
	for _, guid := range slices.Sorted(maps.Keys(g.members)) {
		if p := a.portOf(a.Net.GID(guid)); p != nil {
			f(p, g.members[guid]&receives != 0)
		}
	}
	if g.Scope > mad.ScopeLinkLocal {
		for _, p := range a.routers() {
			f(p, true)
		}
	}
}

// A Group describes a multicast group.
type Group struct {
	mad.MCMemberRecord
	Members int
}

// Groups returns all groups, in the order of their LIDs.
func (a *Admin) Groups() (list []Group) {
	for _, g := range a.groups.sorted() {
		list = append(list, Group{g.MCMemberRecord, len(g.members)})
	}
	return list
}
