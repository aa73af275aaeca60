package manager

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/state"
	"github.com/softib/softib/internal/manager/subnet"
)

// A lidSpace hands out aligned ranges of unicast LIDs.
type lidSpace struct {
	taken []bool
	// next is where the search starts, for each LMC.
	next [8]int
}

// take claims the range of p at base, if that is valid and free.
func (l *lidSpace) take(p *subnet.Port, base wire.LID) bool {
	first, end := int(base), int(base)+p.LIDs()
	if base == 0 || first%p.LIDs() != 0 || end > len(l.taken) {
		return false
	}
	for _, taken := range l.taken[first:end] {
		if taken {
			return false
		}
	}
	for i := first; i < end; i++ {
		l.taken[i] = true
	}
	p.LID = base
	return true
}

// takeAny claims the lowest free range that avoid does not name.
func (l *lidSpace) takeAny(p *subnet.Port, avoid map[wire.LID]string) bool {
	for next := &l.next[p.LMC]; *next < len(l.taken); *next += p.LIDs() {
		if base := wire.LID(*next); avoid[base] == "" && l.take(p, base) {
			return true
		}
	}
	return false
}

func guidKey(guid wire.GUID) string { return string(binary.BigEndian.AppendUint64(nil, uint64(guid))) }

// assignLIDs keeps each port's LID if it can. In order, a port gets the one that the policy
// names, that this manager gave it, that it has, that it once had, or the lowest free one.
// The LIDs of absent ports are given away last.
func (s *sweep) assignLIDs(*batch) {
	if !s.reshaped && !s.anyWithoutLID() {
		return
	}
	s.reshaped = false
	space := lidSpace{taken: make([]bool, s.lidLimit())}
	given := make(map[*subnet.Port]wire.LID, len(s.net.Ends))
	for _, p := range s.net.Ends {
		if p.LID != 0 {
			given[p], p.LID = p.LID, 0
		}
		if p.Node.Switch == nil {
			p.LMC = s.policy.LMC
		}
	}
	saved, owners := s.savedLIDs()
	for _, claim := range []func(*subnet.Port) wire.LID{
		func(p *subnet.Port) wire.LID { return s.policy.LIDs[p.GUID] },
		func(p *subnet.Port) wire.LID { return given[p] },
		func(p *subnet.Port) wire.LID { return p.Info.LID },
		func(p *subnet.Port) wire.LID { return saved[p.GUID] },
	} {
		for _, p := range s.net.Ends {
			if p.LID == 0 {
				space.take(p, claim(p))
			}
		}
	}
	for _, avoid := range []map[wire.LID]string{owners, nil} {
		clear(space.next[:])
		for _, p := range s.net.Ends {
			if p.LID == 0 {
				space.takeAny(p, avoid)
			}
		}
	}
	s.saveLIDs(given, saved, owners)
	s.net.IndexLIDs()
}

func (s *sweep) anyWithoutLID() bool {
	for _, p := range s.net.Ends {
		if p.LID == 0 {
			return true
		}
	}
	return false
}

// lidLimit returns the size of the smallest linear forwarding table.
func (s *sweep) lidLimit() int {
	limit := int(wire.MaxUnicastLID) + 1
	for _, n := range s.net.Switches {
		if size := int(n.Switch.Info.LinearFDBCap); size > 0 {
			limit = min(limit, size)
		}
	}
	return limit
}

// savedLIDs returns the stored LID of each port, and the store's key for each of those LIDs.
func (m *Manager) savedLIDs() (saved map[wire.GUID]wire.LID, owners map[wire.LID]string) {
	saved, owners = map[wire.GUID]wire.LID{}, map[wire.LID]string{}
	for key, value := range m.store.All(state.LIDs) {
		if len(key) == 8 && len(value) == 2 {
			lid := wire.LID(binary.BigEndian.Uint16(value))
			saved[wire.GUID(binary.BigEndian.Uint64([]byte(key)))], owners[lid] = lid, key
		}
	}
	return saved, owners
}

func (s *sweep) saveLIDs(given map[*subnet.Port]wire.LID, saved map[wire.GUID]wire.LID, owners map[wire.LID]string) {
	without := 0
	for _, p := range s.net.Ends {
		if p.LID != given[p] {
			p.Settled, s.unrouted = 0, true
		}
		if p.LID == 0 {
			without++
		} else if key := owners[p.LID]; key != "" && saved[p.GUID] != p.LID {
			s.store.Delete(state.LIDs, key)
		}
	}
	for _, p := range s.net.Ends {
		if p.LID != 0 && saved[p.GUID] != p.LID {
			s.store.Put(state.LIDs, guidKey(p.GUID), binary.BigEndian.AppendUint16(nil, uint16(p.LID)))
		}
	}
	if without > 0 {
		s.warn("%d of %d ports have no LID, because a subnet has only %d and LMC %d takes %d for each adapter port",
			without, len(s.net.Ends), s.lidLimit()-1, s.policy.LMC, 1<<s.policy.LMC)
	}
}
