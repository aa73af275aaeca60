package manager

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/policy"
	"github.com/softib/softib/internal/manager/state"
)

// Changes are all the ways in which a subnet is to differ from the policy that its managers
// started with. A master keeps them in its store's Policy table, so its standbys have them too.
type Changes struct {
	// Partitions are added, or replace those with their keys. Removed has the keys of those that end.
	Partitions policy.Partitions `json:"partitions,omitempty"`
	Removed    []wire.PKey       `json:"removed,omitempty"`
	// Order lists keys in the order that their partitions are to have. Others come last.
	Order []wire.PKey `json:"order,omitempty"`
	// Drained are the switches that routes avoid where they can.
	Drained []wire.GUID `json:"drained,omitempty"`
	// Each of these, unless nil, replaces the policy's.
	QoS      *policy.QoS      `json:"qos,omitempty"`
	Engine   *policy.Engine   `json:"engine,omitempty"`
	Settings *policy.Settings `json:"settings,omitempty"`
	// Guests gives, by the alias GUID of each guest, the port that it is on. A port asks for an alias and
	// gives it up by itself, but cannot while it is down. It would then keep the keys of a guest that has left.
	Guests map[wire.GUID]wire.GUID `json:"guests,omitempty"`
}

// The keys of the records in the Policy table.
const (
	drainPrefix     = "drain/"
	partitionPrefix = "partition/"
	guestPrefix     = "guest/"
	orderKey        = "order"
	qosKey          = "qos"
	engineKey       = "engine"
	settingsKey     = "settings"
)

// IsEmpty reports whether the changes leave the policy as it is. Guests are no part of the policy.
func (c *Changes) IsEmpty() bool {
	return len(c.Partitions)+len(c.Removed)+len(c.Drained) == 0 && c.QoS == nil && c.Engine == nil && c.Settings == nil
}

// Equal reports whether two sets of changes have the same effect.
func (c *Changes) Equal(other *Changes) bool {
	return maps.EqualFunc(c.records(), other.records(), bytes.Equal)
}

// records returns the changes as the Policy table holds them. A removed partition is JSON's null.
func (c *Changes) records() map[string][]byte {
	records := map[string][]byte{}
	put := func(key string, value any) { records[key], _ = json.Marshal(value) } // they hold nothing that JSON refuses
	for _, key := range c.Removed {
		put(fmt.Sprintf("%s%04x", partitionPrefix, uint16(key)), nil)
	}
	for _, p := range c.Partitions {
		put(fmt.Sprintf("%s%04x", partitionPrefix, uint16(p.PKey)), p)
	}
	for _, guid := range c.Drained {
		records[drainPrefix+guidKey(guid)] = []byte{1}
	}
	for alias, port := range c.Guests {
		records[guestPrefix+guidKey(alias)] = []byte(guidKey(port))
	}
	if len(c.Order) > 0 {
		put(orderKey, c.Order)
	}
	if c.QoS != nil {
		put(qosKey, c.QoS)
	}
	if c.Engine != nil {
		put(engineKey, c.Engine)
	}
	if c.Settings != nil {
		put(settingsKey, c.Settings)
	}
	return records
}

// StoredChanges reads the changes in a manager's state. It skips a record that it cannot read, and returns an error too.
func StoredChanges(store *state.Store) (c Changes, err error) {
	c.Drained = drainedIn(store)
	for name, value := range store.All(state.Policy) {
		var key wire.PKey
		var p *policy.Partition
		var failure error
		_, notPartition := fmt.Sscanf(name, partitionPrefix+"%x", &key)
		switch {
		case name == orderKey:
			failure = json.Unmarshal(value, &c.Order)
		case name == qosKey:
			failure = json.Unmarshal(value, &c.QoS)
		case name == engineKey:
			failure = json.Unmarshal(value, &c.Engine)
		case name == settingsKey:
			failure = json.Unmarshal(value, &c.Settings)
		case notPartition != nil:
		case string(value) == "null":
			c.Removed = append(c.Removed, key)
		default:
			if failure = json.Unmarshal(value, &p); failure == nil && p != nil {
				c.Partitions = append(c.Partitions, *p)
			}
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("the stored record %q cannot be read: %w", name, failure))
		}
	}
	return c, err
}

func drainedIn(store *state.Store) (guids []wire.GUID) {
	for key := range store.All(state.Policy) {
		if guid, ok := guidAfter(drainPrefix, key); ok {
			guids = append(guids, guid)
		}
	}
	return guids
}

// guidAfter reads the GUID in a key that has a prefix.
func guidAfter(prefix, key string) (wire.GUID, bool) {
	rest, ok := strings.CutPrefix(key, prefix)
	if !ok || len(rest) != 8 {
		return 0, false
	}
	return wire.GUID(binary.BigEndian.Uint64([]byte(rest))), true
}

// Apply returns a policy's partitions with the changes made, the default first.
func (c *Changes) Apply(partitions policy.Partitions) policy.Partitions {
	list := slices.DeleteFunc(partitions.Complete(), func(p policy.Partition) bool {
		return p.PKey != policy.DefaultPartition && slices.Contains(c.Removed, p.PKey)
	})
	for _, p := range c.Partitions {
		if old := list.Find(p.PKey); p.PKey == 0 || p.PKey.IsFull() {
			continue // it is not the number of a partition
		} else if old != nil {
			*old = p
		} else {
			list = append(list, p)
		}
	}
	rank := make(map[wire.PKey]int, len(c.Order))
	for i, key := range c.Order {
		rank[key] = i - len(c.Order) // below 0, which is the rank of the others
	}
	slices.SortStableFunc(list, func(a, b policy.Partition) int { return cmp.Compare(rank[a.PKey], rank[b.PKey]) })
	return list.Complete()
}

// Follow replaces the changes to the manager's policy. A master applies them with a sweep. Any
// other manager applies them when it becomes the master, whatever the last master has sent it.
func (m *Manager) Follow(c Changes) {
	m.wanted = c.records()
	if m.state != mad.SMMaster {
		return
	}
	drains, others := m.storeWanted()
	if others {
		m.loadChanges()
	}
	if m.unrouted = m.unrouted || drains; drains || others {
		m.Sweep(false)
	}
	m.commit()
}

// storeWanted puts the changes that Follow was given, if any, in place of the stored ones. It
// reports whether that changed the drained switches, and whether it changed anything else of the policy.
func (m *Manager) storeWanted() (drains, others bool) {
	if m.wanted == nil {
		return false, false
	}
	put := func(key string) {
		if bytes.Equal(m.store.Get(state.Policy, key), m.wanted[key]) {
			return
		}
		m.store.Put(state.Policy, key, m.wanted[key])
		if alias, isGuest := guidAfter(guestPrefix, key); isGuest {
			m.freeAlias(alias, m.guestPort(alias))
		} else if strings.HasPrefix(key, drainPrefix) {
			drains = true
		} else {
			others = true
		}
	}
	for key := range m.store.All(state.Policy) {
		put(key)
	}
	for _, key := range slices.Sorted(maps.Keys(m.wanted)) {
		put(key)
	}
	return drains, others
}

// loadChanges applies the stored changes to the policy that the manager started with.
func (m *Manager) loadChanges() {
	c, err := StoredChanges(&m.store)
	if err != nil {
		m.warn("%v", err)
	}
	m.partitions, m.policy.QoS = c.Apply(m.policy.Partitions), *cmp.Or(c.QoS, &m.first.QoS)
	m.policy.Settings = *cmp.Or(c.Settings, &m.first.Settings)
	if engine := *cmp.Or(c.Engine, new(m.first.Engine())); !reflect.DeepEqual(engine, m.policy.Engine()) {
		m.policy.SetEngine(engine)
		m.unrouted, m.newEngine = true, true
	}
	m.revision++
}

// guestPort returns the port that a guest is on, or 0 if no guest has that GUID.
func (m *Manager) guestPort(alias wire.GUID) wire.GUID {
	port, _ := guidAfter("", string(m.store.Get(state.Policy, guestPrefix+guidKey(alias))))
	return port
}

// freeAlias takes an alias GUID from the port that has it, unless that is the port keep. The next sweep writes its tables.
func (m *Manager) freeAlias(alias, keep wire.GUID) {
	owner := m.aliases.Owner(alias)
	if owner == 0 || owner == keep {
		return
	}
	index, p := slices.Index(m.aliases.Of(owner), alias)+1, m.net.ByGUID(owner)
	if p == nil || m.admin == nil {
		m.aliases.Set(owner, index, 0)
	} else {
		m.admin.SetAlias(p, index, 0)
	}
	if p != nil {
		m.reconfigure(p)
	}
}
