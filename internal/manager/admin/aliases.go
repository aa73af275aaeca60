package admin

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
)

// assignedGUIDs starts the GUIDs that the administrator makes up: the OpenIB OUI.
const assignedGUIDs wire.GUID = 0x0014_0500_0000_0000

// Aliases are the GUID tables of ports, from entry 1 on.
type Aliases struct {
	store  *state.Store
	tables map[wire.GUID][]wire.GUID
	owners map[wire.GUID]wire.GUID
}

// LoadAliases returns what a store holds, with the policy's aliases first in each table.
func LoadAliases(store *state.Store, declared map[wire.GUID][]wire.GUID) *Aliases {
	t := &Aliases{store: store, tables: map[wire.GUID][]wire.GUID{}, owners: map[wire.GUID]wire.GUID{}}
	for key, value := range store.All(state.Aliases) {
		for i := 0; len(key) == 8 && 8*i+8 <= len(value); i++ {
			t.Set(wire.GUID(binary.BigEndian.Uint64([]byte(key))), i+1, wire.GUID(binary.BigEndian.Uint64(value[8*i:])))
		}
	}
	for _, port := range slices.Sorted(maps.Keys(declared)) {
		for i, alias := range declared[port] {
			t.Set(port, i+1, alias)
		}
	}
	return t
}

// Of returns a port's aliases, which the caller must not change. A free entry is 0.
func (t *Aliases) Of(port wire.GUID) []wire.GUID { return t.tables[port] }

// Owner returns the port that has an alias, or 0.
func (t *Aliases) Owner(alias wire.GUID) wire.GUID { return t.owners[alias] }

// Set writes an entry of a port's table, or frees it if alias is 0. A port that had the alias loses it.
func (t *Aliases) Set(port wire.GUID, index int, alias wire.GUID) {
	if owner := t.owners[alias]; owner != 0 {
		t.Set(owner, slices.Index(t.tables[owner], alias)+1, 0)
	}
	table := make([]wire.GUID, max(len(t.tables[port]), index))
	copy(table, t.tables[port])
	delete(t.owners, table[index-1])
	if table[index-1] = alias; alias != 0 {
		t.owners[alias] = port
	}
	t.tables[port] = policy.TrimZeros(table)
	var value []byte
	for _, guid := range t.tables[port] {
		value = binary.BigEndian.AppendUint64(value, uint64(guid))
	}
	t.store.Put(state.Aliases, string(binary.BigEndian.AppendUint64(nil, uint64(port))), value)
}

func (a *Admin) guidBlock(p *subnet.Port, block uint8) *mad.GUIDInfoRecord {
	r := &mad.GUIDInfoRecord{LID: p.LID, Block: block}
	table := append([]wire.GUID{p.GUID}, a.Aliases.Of(p.GUID)...)
	copy(r.Table[:], table[min(int(block)*len(r.Table), len(table)):])
	return r
}

func (a *Admin) findGUIDBlocks(q *query) {
	var want mad.GUIDInfoRecord
	q.decode(&want, byLID)
	for p := range q.ends(byLID, want.LID) {
		for block := range blocksOf(max(int(p.Info.GUIDCap), 1), len(want.Table)) {
			r := a.guidBlock(p, uint8(block))
			for i, guid := range r.Table {
				if guid != 0 && !q.seesAlias(p, guid) {
					r.Table[i] = 0
				}
			}
			q.offer(r)
		}
	}
	q.answer()
}

// changeAliases sets or deletes the entries that the mask names. For a GUID of 0 it makes
// one up. One that is in use elsewhere is left out, and shows as 0 in the answer.
func (a *Admin) changeAliases(q *query) {
	var want mad.GUIDInfoRecord
	q.decode(&want, 0)
	p, first := a.Net.ByLID(want.LID), int(want.Block)*len(want.Table)
	switch {
	case !q.has(mad.GUIDInfoLID | mad.GUIDInfoBlock):
		q.fail(mad.StatusSAInsufficientComponents)
		return
	case p == nil || first >= int(p.Info.GUIDCap) || first == 0 && q.has(mad.GUIDInfoFirst):
		q.fail(mad.StatusSAInvalidRequest)
		return
	case (p != q.requester || q.guest != nil) && !q.trusted:
		q.fail(mad.StatusSADenied)
		return
	}
	answer := a.guidBlock(p, want.Block)
	for i, guid := range want.Table {
		if !q.has(mad.GUIDInfoFirst<<i) || first+i >= int(p.Info.GUIDCap) {
			continue
		}
		held := answer.Table[i]
		switch {
		case q.request.Method() == mad.MethodDelete:
			guid = 0
		case guid == 0 && held != 0, guid == held && guid != 0:
			continue
		case guid == 0:
			guid = a.freeGUID()
		case a.Aliases.Owner(guid) == p.GUID && a.Manager.GuestPort(guid) == p.GUID:
			// After a restart, a guest may have another entry than the one that was kept.
		case a.portOf(a.Net.GID(guid)) != nil || a.Aliases.Owner(guid) != 0:
			answer.Table[i] = 0
			continue
		}
		answer.Table[i] = guid
		a.SetAlias(p, first+i, guid)
	}
	a.Manager.WriteAliases(p, func() { q.confirm(answer) })
}

// SetAlias changes one entry of a port's GUID table, and tells subscribers. The manager must then write it.
func (a *Admin) SetAlias(p *subnet.Port, index int, alias wire.GUID) {
	if table := a.Aliases.Of(p.GUID); index <= len(table) && table[index-1] != 0 {
		gid := a.Net.GID(table[index-1])
		a.dropMembers(gid.GUID())
		a.dropServices(gid.GUID())
		a.announce(mad.TrapGIDOutOfService, gid, p)
	}
	if a.Aliases.Set(p.GUID, index, alias); alias != 0 {
		a.announce(mad.TrapGIDInService, a.Net.GID(alias), p)
	}
}

func (a *Admin) freeGUID() wire.GUID {
	guid := assignedGUIDs + wire.GUID(len(a.Aliases.owners)) + 1
	for a.Aliases.Owner(guid) != 0 || a.Net.ByGUID(guid) != nil {
		guid++
	}
	return guid
}
