package manager

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
)

// Partitions returns a master's partitions, the default first. The caller must not change them.
func (m *Manager) Partitions() policy.Partitions { return m.partitions }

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
