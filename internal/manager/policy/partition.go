package policy

import (
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// DefaultPartition is the number of the partition by which every port reaches the manager.
const DefaultPartition wire.PKey = 0x7FFF

// A Membership says which keys of a partition a port holds. The values are stored.
type Membership uint8

// The memberships. Limited members cannot talk to each other.
const (
	Outside Membership = iota
	Limited
	Full
	Both
)

// A Partition is a set of end ports that may talk. Its JSON form is stored.
type Partition struct {
	Name string `json:"name"`
	// PKey has no membership bit.
	PKey wire.PKey `json:"pkey"`
	// First puts the key at index 0 of its members' tables.
	First bool `json:"first,omitempty"`
	// SL is for paths in the partition that no QoS rule matches.
	SL wire.SL `json:"sl,omitempty"`
	// Groups are the multicast groups that always exist, such as IPoIB's broadcast group.
	Groups []Group `json:"groups,omitempty"`

	// A port has the greatest membership that the next five fields, or Self, give it.
	Ports    map[wire.GUID]Membership `json:"ports,omitempty"`
	Ranges   []Range                  `json:"ranges,omitempty"`
	Adapters Membership               `json:"adapters,omitempty"`
	Switches Membership               `json:"switches,omitempty"`
	Routers  Membership               `json:"routers,omitempty"`
	// Self is for the master's own port.
	Self Membership `json:"self,omitempty"`
	// Exceptions override all of those.
	Exceptions map[wire.GUID]Membership `json:"exceptions,omitempty"`
}

// A Range is the ports whose GUIDs are from First to Last.
type Range struct {
	First      wire.GUID  `json:"first"`
	Last       wire.GUID  `json:"last"`
	Membership Membership `json:"membership"`
}

// A Group is a multicast group that a partition declares. An MTU or rate of 0 is the
// default, or less if a member port cannot carry that.
type Group struct {
	MGID      wire.GID     `json:"mgid"`
	QKey      uint32       `json:"qkey"`
	MTU       wire.MTU     `json:"mtu,omitempty"`
	Rate      mad.RateCode `json:"rate,omitempty"`
	SL        wire.SL      `json:"sl,omitempty"`
	TClass    uint8        `json:"tclass,omitempty"`
	FlowLabel uint32       `json:"flow_label,omitempty"`
}

// BroadcastQKey is the usual Q_Key of an IPoIB link.
const BroadcastQKey = 0x0B1B

// Broadcast returns the usual IPoIB broadcast group of a partition.
func Broadcast(pkey wire.PKey) Group {
	return Group{MGID: mad.BroadcastMGID(pkey, mad.ScopeLinkLocal), QKey: BroadcastQKey}
}

// A Member is an end port, as far as partitions care.
type Member struct {
	GUID wire.GUID
	Type mad.NodeType
	Self bool
	// Aliases are the GUIDs of the port's virtual functions, whose keys it must hold too. Zero is an empty entry.
	Aliases []wire.GUID
}

// MemberAt describes an end port of a subnet.
func MemberAt(net *subnet.Subnet, p *subnet.Port) Member {
	return Member{GUID: p.GUID, Type: p.Node.Info.NodeType, Self: p == net.Home}
}

// Membership returns the place of a port in the partition. Whatever the default partition
// says, the master is its full member and any other port at least a limited one.
//
// Tools such as saquery send with index 0. So a master on a switch, where no program could
// use the membership, is in each First partition too.
func (p *Partition) Membership(m Member) Membership {
	place := max(p.Ports[m.GUID], *p.class(m.Type))
	for _, r := range p.Ranges {
		if r.First <= m.GUID && m.GUID <= r.Last {
			place = max(place, r.Membership)
		}
	}
	if m.Self {
		place = max(place, p.Self)
	}
	if exception, ok := p.Exceptions[m.GUID]; ok {
		place = exception
	}
	switch {
	case m.Self && (p.PKey == DefaultPartition || p.First && m.Type == mad.NodeSwitch):
		return max(place, Full)
	case p.PKey != DefaultPartition:
		return place
	}
	return max(place, Limited)
}

func (p *Partition) class(kind mad.NodeType) *Membership {
	switch kind {
	case mad.NodeSwitch:
		return &p.Switches
	case mad.NodeRouter:
		return &p.Routers
	default:
		return &p.Adapters
	}
}

// Partitions are all those of a subnet.
type Partitions []Partition

// Complete returns the list with the default partition first. If the list had none, all
// ports are its full members when there is no other partition, and else its limited ones,
// so that tenants are apart.
func (ps Partitions) Complete() Partitions {
	def := Partition{Name: "default", PKey: DefaultPartition}
	if len(ps) == 0 {
		def.Adapters, def.Switches, def.Routers, def.Groups = Full, Full, Full, []Group{Broadcast(DefaultPartition)}
	}
	all := Partitions{def}
	for _, p := range ps {
		if p.PKey == DefaultPartition {
			all[0] = p
		} else {
			all = append(all, p)
		}
	}
	return all
}

// Find returns the partition of a key, or nil.
func (ps Partitions) Find(key wire.PKey) *Partition {
	if i := slices.IndexFunc(ps, func(p Partition) bool { return p.PKey == key.Base() }); i >= 0 {
		return &ps[i]
	}
	return nil
}

// Open reports whether a complete list lets every port talk to every other with one key.
func (ps Partitions) Open() bool {
	p := &ps[0]
	return len(ps) == 1 && len(p.Exceptions) == 0 && p.Adapters >= Full && p.Switches >= Full && p.Routers >= Full
}

// Table returns the P_Key table that a complete list gives a port. Keys that the port
// holds stay at their index, because queue pairs refer to them by it; only a First
// partition that comes or goes moves one. The second result counts the keys that did not fit.
func (ps Partitions) Table(m Member, held []wire.PKey, capacity int) (table []wire.PKey, left int) {
	keys, pinned := ps.keys(m)
	table = make([]wire.PKey, max(len(held), 1))
	if pinned {
		table[0], keys = keys[0], keys[1:]
	}
	// First those that are held as they are, then those whose membership has changed.
	for _, mask := range [...]wire.PKey{wire.DefaultPKey, wire.DefaultPKey.Base()} {
		keys = slices.DeleteFunc(keys, func(key wire.PKey) bool {
			for i, old := range held {
				if old&mask == key&mask && table[i] == 0 {
					table[i] = key
					return true
				}
			}
			return false
		})
	}
	for _, key := range keys {
		switch i := freeIndex(table, held, capacity); {
		case i < 0:
			left++
		case i == len(table):
			table = slices.Insert(table, i, key)
		default:
			table[i] = key
		}
	}
	// Most programs use index 0 without asking, so it is never left empty.
	if i := slices.IndexFunc(table, func(k wire.PKey) bool { return k.Base() == DefaultPartition }); table[0] == 0 && i > 0 {
		table[0], table[i] = table[i], 0
	}
	return TrimZeros(table), left
}

// freeIndex prefers an entry that was empty before: a queue pair that used a key which is
// now gone must not find itself in another partition.
func freeIndex(table, held []wire.PKey, capacity int) int {
	for i, key := range table {
		if key == 0 && (i >= len(held) || held[i].Base() == 0) {
			return i
		}
	}
	if len(table) < capacity {
		return len(table)
	}
	return slices.Index(table, 0)
}

// keys lists a port's keys, and reports whether the first must be at index 0.
func (ps Partitions) keys(m Member) (keys []wire.PKey, pinned bool) {
	const fullBit = 0x8000
	for i := range ps {
		p, start := &ps[i], len(keys)
		// A key that the port holds only for a virtual function must not move its own programs.
		place := p.Membership(m)
		own := place != Outside
		for _, alias := range m.Aliases {
			if alias != 0 {
				place = max(place, p.Membership(Member{GUID: alias, Type: m.Type}))
			}
		}
		if place >= Full {
			keys = append(keys, p.PKey|fullBit)
		}
		if place == Limited || place == Both {
			keys = append(keys, p.PKey)
		}
		if p.First && !pinned && m.Type != mad.NodeSwitch && own {
			keys[0], keys[start], pinned = keys[start], keys[0], true
		}
	}
	return keys, pinned
}

// TrimZeros returns a table less the empty entries at its end.
func TrimZeros[T comparable](table []T) []T {
	var zero T
	for len(table) > 0 && table[len(table)-1] == zero {
		table = table[:len(table)-1]
	}
	return table
}
