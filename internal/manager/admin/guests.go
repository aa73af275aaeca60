package admin

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/subnet"
)

// A guest is a virtual function that has sent a request. It shares its host's LID, and is
// known by the GID in the request's GRH.
type guest struct {
	guid wire.GUID
	keys *subnet.Port
}

// identify notes the guest that a request comes from, if it comes from one.
func (q *query) identify() {
	a, gid := q.admin, q.from.GID
	if q.from.Global && q.requester != nil && a.Net.IsLocal(gid) {
		if keys := a.keysOf(q.requester, gid.GUID()); keys != q.requester {
			q.guest = &guest{gid.GUID(), keys}
		}
	}
}

// keysOf returns the holder of the P_Keys that go with one of a port's GUIDs. That is the
// port, unless the GUID is a guest's: then it is a stand-in that has nothing but those of
// the port's keys which the policy gives the guest.
func (a *Admin) keysOf(p *subnet.Port, guid wire.GUID) *subnet.Port {
	if guid == p.GUID || slices.Contains(a.Policy.Aliases[p.GUID], guid) {
		return p
	}
	keys, _ := a.partitions.Table(policy.Member{GUID: guid, Type: p.Node.Info.NodeType}, nil, p.PKeyCapacity())
	for i, key := range keys {
		keys[i] = key & p.PKey(key)
	}
	return &subnet.Port{PKeys: slices.DeleteFunc(keys, func(key wire.PKey) bool { return key == 0 })}
}

// keys returns the holder of the requester's P_Keys.
func (q *query) keys() *subnet.Port {
	if q.guest != nil {
		return q.guest.keys
	}
	return q.requester
}

// keysAt returns the holder of the P_Keys at one end of a path. To a guest, each guest has only its own.
func (q *query) keysAt(p *subnet.Port, gid wire.GID) *subnet.Port {
	if q.guest == nil || !q.admin.Net.IsLocal(gid) {
		return p
	}
	return q.admin.keysOf(p, gid.GUID())
}

// seesAlias reports whether the requester may know of one of a visible port's GUIDs.
func (q *query) seesAlias(p *subnet.Port, guid wire.GUID) bool {
	return q.trusted || q.guest == nil || guid == q.guest.guid || guid == p.GUID || q.guest.keys.Sees(q.admin.keysOf(p, guid))
}

// owns reports whether a GUID is the requester's: a guest's own, or any of a host's port.
func (q *query) owns(guid wire.GUID) bool {
	if q.guest != nil {
		return guid == q.guest.guid
	}
	return q.admin.portOf(q.admin.Net.GID(guid)) == q.requester
}
