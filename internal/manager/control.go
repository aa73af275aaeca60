package manager

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/admin"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
)

// Changes to a running subnet are in the store's Policy table, so they outlive the master.
const (
	drainPrefix     = "drain/"
	partitionPrefix = "partition/"
	// removed is the record of a partition that the policy has and the subnet does not.
	removed = "null"
)

// ErrNotMaster refuses a change to a manager that is not in charge.
var ErrNotMaster = errors.New("the manager is not the master")

// Drain moves all routes off a switch, but those that have no other way, or lets them back.
// The next sweep does it.
func (m *Manager) Drain(guid wire.GUID, drain bool) error {
	if m.state != mad.SMMaster {
		return ErrNotMaster
	}
	var value []byte
	if drain {
		value = []byte{1}
	}
	m.store.Put(state.Policy, drainPrefix+guidKey(guid), value)
	m.unrouted = true
	m.commit()
	m.Sweep(false)
	return nil
}

func (m *Manager) drained() (guids []wire.GUID) {
	for key := range m.store.All(state.Policy) {
		if rest, ok := strings.CutPrefix(key, drainPrefix); ok && len(rest) == 8 {
			guids = append(guids, wire.GUID(binary.BigEndian.Uint64([]byte(rest))))
		}
	}
	return guids
}

// Partitions returns a master's partitions, the default first. The caller must not change them.
func (m *Manager) Partitions() policy.Partitions { return m.partitions }

// SetPartition adds a partition, or replaces the one with its key. The next sweep applies it.
func (m *Manager) SetPartition(p policy.Partition) error {
	if p.PKey != p.PKey.Base() || p.PKey == 0 {
		return fmt.Errorf("%#x is not the number of a partition, which is from 0x1 to 0x7fff", uint16(p.PKey))
	}
	value, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return m.storePartition(p.PKey, value)
}

// RemovePartition ends a partition. The next sweep takes its key from the ports.
func (m *Manager) RemovePartition(key wire.PKey) error {
	if key.Base() == policy.DefaultPartition {
		return errors.New("the default partition cannot be removed, because ports reach the manager by it; make its members limited instead")
	}
	if m.policy.Partitions.Find(key) == nil {
		return m.storePartition(key.Base(), nil)
	}
	return m.storePartition(key.Base(), []byte(removed))
}

func (m *Manager) storePartition(key wire.PKey, value []byte) error {
	if m.state != mad.SMMaster {
		return ErrNotMaster
	}
	m.store.Put(state.Policy, fmt.Sprintf("%s%04x", partitionPrefix, uint16(key)), value)
	m.loadPartitions()
	m.commit()
	m.Sweep(false)
	return nil
}

// loadPartitions applies the stored changes to the policy's partitions.
func (m *Manager) loadPartitions() {
	list := m.policy.Partitions.Complete()
	for name, value := range m.store.All(state.Policy) {
		var key wire.PKey
		var p *policy.Partition
		if _, err := fmt.Sscanf(name, partitionPrefix+"%x", &key); err != nil {
			continue
		}
		if err := json.Unmarshal(value, &p); err != nil {
			m.warn("the stored partition %#04x cannot be read: %v", uint16(key), err)
			continue
		}
		switch old := list.Find(key); {
		case p != nil && old != nil:
			*old = *p
		case p != nil:
			list = append(list, *p)
		default:
			list = slices.DeleteFunc(list, func(p policy.Partition) bool { return p.PKey == key })
		}
	}
	m.partitions = list.Complete()
	m.revision++
}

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

// SetQoS replaces the QoS of the policy. A master applies it with the next sweep.
func (m *Manager) SetQoS(q policy.QoS) {
	m.policy.QoS = q
	if m.state == mad.SMMaster {
		m.revision++
		m.Sweep(false)
	}
}
