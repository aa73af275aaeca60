package manager

import (
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
)

// ErrNotMaster refuses a change to a manager that is not in charge.
var ErrNotMaster = errors.New("the manager is not the master")

// Partitions returns a master's partitions, the default first. The caller must not change them.
func (m *Manager) Partitions() policy.Partitions { return m.partitions }

// SetAlias gives an end port another GUID, at an index of its GUID table from 1 on, or frees
// the entry if alias is 0. A port that had the alias loses it. The next sweep writes the tables.
func (m *Manager) SetAlias(port wire.GUID, index int, alias wire.GUID) error {
	if m.admin == nil {
		return ErrNotMaster
	}
	p := m.net.ByGUID(port)
	if p == nil || index < 1 || index >= int(p.Info.GUIDCap) {
		return fmt.Errorf("the subnet has no port %v with an entry %d in its GUID table", port, index)
	}
	if old := m.net.ByGUID(m.aliases.Owner(alias)); old != nil {
		old.Settled = 0
	}
	m.admin.SetAlias(p, index, alias)
	p.Settled = 0
	m.Sweep(false)
	return nil
}

// Members returns the end ports of the subnet.
func (m *Manager) Members() []policy.Member {
	members := make([]policy.Member, len(m.net.Ends))
	for i, p := range m.net.Ends {
		members[i] = policy.MemberAt(m.net, p)
	}
	return members
}

// Reaches reports whether the manager has found the end port that has a GUID.
func (m *Manager) Reaches(port wire.GUID) bool { return m.net.ByGUID(port) != nil }

func (m *Manager) holders(key wire.PKey) (h Holders) {
	for _, p := range m.net.Ends {
		if p.PKey(key).IsFull() {
			h.Full = append(h.Full, p.GUID)
		}
		if slices.Contains(p.PKeys, key.Base()) {
			h.Limited = append(h.Limited, p.GUID)
		}
	}
	return h
}

// Groups returns a master's multicast groups, in the order of their LIDs.
func (m *Manager) Groups() []admin.Group {
	if m.admin == nil {
		return nil
	}
	return m.admin.Groups()
}
