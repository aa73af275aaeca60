package node

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
)

// The sizes of a port's tables. Only the entries in use take memory.
const (
	PKeyCapacity = 128
	GUIDCapacity = 128
)

// defaultPKeys is shared by all ports, so tables are replaced and never changed.
var defaultPKeys = []wire.PKey{wire.DefaultPKey}

// PKey returns an entry of the P_Key table, or 0.
func (p *Port) PKey(index int) wire.PKey {
	if uint(index) < uint(len(p.pkeys)) {
		return p.pkeys[index]
	}
	return 0
}

// SetPKeys writes entries from start on, and reports whether that changed any.
func (p *Port) SetPKeys(start int, keys []wire.PKey) (changed bool) {
	p.pkeys, changed = overwrite(p.pkeys, start, keys)
	return changed
}

// MatchPKey returns the index of an entry that admits a packet with key, or -1.
// A full member's entry is preferred.
func (p *Port) MatchPKey(key wire.PKey) int {
	found := -1
	for i, own := range p.pkeys {
		if own.Admits(key) {
			if own.IsFull() {
				return i
			}
			found = i
		}
	}
	return found
}

// IndexOfPKey returns the index of the port's best entry for key's partition, or -1.
func (p *Port) IndexOfPKey(key wire.PKey) int { return p.MatchPKey(key | ^wire.DefaultPKey.Base()) }

// GUID returns an entry of the GUID table, or 0. Entry 0 is the port's own.
func (p *Port) GUID(index int) wire.GUID {
	if index == 0 {
		return p.guid
	}
	if uint(index-1) < uint(len(p.aliases)) {
		return p.aliases[index-1]
	}
	return 0
}

// SetGUIDs writes entries from start on, but for entry 0, and reports whether that changed any.
func (p *Port) SetGUIDs(start int, guids []wire.GUID) (changed bool) {
	if start == 0 && len(guids) > 0 {
		start, guids = 1, guids[1:]
	}
	p.aliases, changed = overwrite(p.aliases, max(start-1, 0), guids)
	return changed
}

// GID returns the GID for an entry of the GUID table.
func (p *Port) GID(index int) wire.GID { return wire.MakeGID(p.Prefix, p.GUID(index)) }

// IndexOfGID returns the entry of the GUID table that gid names, or -1. The link-local
// prefix is always valid.
func (p *Port) IndexOfGID(gid wire.GID) int {
	if prefix := gid.Prefix(); prefix != p.Prefix && prefix != wire.DefaultPrefix || gid.GUID() == 0 {
		return -1
	}
	if gid.GUID() == p.guid {
		return 0
	}
	if i := slices.Index(p.aliases, gid.GUID()); i >= 0 {
		return i + 1
	}
	return -1
}

// overwrite returns table with values written from start on, less any zeros at its end.
func overwrite[T comparable](table []T, start int, values []T) (_ []T, changed bool) {
	var zero T
	for i, v := range values {
		at := start + i
		changed = changed || at < len(table) && table[at] != v || at >= len(table) && v != zero
	}
	if !changed {
		return table, false
	}
	next := make([]T, max(len(table), start+len(values)))
	copy(next, table)
	copy(next[start:], values)
	for len(next) > 0 && next[len(next)-1] == zero {
		next = next[:len(next)-1]
	}
	return next, true
}

// A LaneMap is an SL-to-VL table as on the wire: SL 0 is the top four bits. An SL
// that maps to VL15 is discarded.
type LaneMap uint64

// Lane returns the lane for sl.
func (m LaneMap) Lane(sl wire.SL) wire.VL { return wire.VL(m >> (60 - 4*(sl&15)) & 15) }

// AllInputs stands for each input port of a switch, and for an end node's only table.
const AllInputs = -1

// Lane returns the lane on which p sends a packet that came in by port in. Until the
// manager sets a table, the levels are dealt out over the operational lanes.
func (p *Port) Lane(in int, sl wire.SL) wire.VL {
	switch {
	case p.laneMaps == nil && uint8(sl) < p.OperationalVLs:
		return wire.VL(sl)
	case p.laneMaps == nil:
		return wire.VL(uint8(sl) % max(p.OperationalVLs, 1))
	case len(p.laneMaps) == 1:
		return p.laneMaps[0].Lane(sl)
	}
	return p.laneMaps[max(in, 0)].Lane(sl)
}

// LaneMap returns the table for packets that come in by port in and leave by p.
func (p *Port) LaneMap(in int) (m LaneMap) {
	for sl := range wire.SL(16) {
		m = m<<4 | LaneMap(p.Lane(in, sl))
	}
	return m
}

// SetLaneMap sets the table for one input port, or for AllInputs.
func (p *Port) SetLaneMap(in int, m LaneMap) {
	switch {
	case in == AllInputs || !p.Node.IsSwitch():
		p.laneMaps = []LaneMap{m}
	case len(p.laneMaps) > 1:
		p.laneMaps[in] = m
	case p.laneMaps == nil || p.laneMaps[0] != m:
		p.laneMaps = slices.Repeat([]LaneMap{p.LaneMap(in)}, len(p.Node.Ports))
		p.laneMaps[in] = m
	}
}
