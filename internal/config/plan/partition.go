package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/softib/softib/internal/ib"
)

// DefaultPKey is the key of the partition that every subnet has.
const DefaultPKey ib.PKey = 0x7fff

// A Partition is a set of ports that may talk to each other.
type Partition struct {
	Name string `yaml:"name"`
	// PKey may be zero, for the lowest key that is free.
	PKey ib.PKey `yaml:"pkey"`
	// Full, Limited and Both are members, as [Index.Select] reads them. Two limited
	// members cannot talk. A port in several lists has the last of Limited, Full and Both.
	Full    []string `yaml:"full"`
	Limited []string `yaml:"limited"`
	Both    []string `yaml:"both"`
	// Except gives single hosts, guests or ports a membership, whatever the three lists say.
	Except map[string]Membership `yaml:"except"`
	// Index0 puts the key first in each member's table.
	Index0 bool `yaml:"index0"`
	// IPoIB creates the broadcast group, with the values of GroupSettings.
	IPoIB bool `yaml:"ipoib"`
	// VLAN is the partition's 802.1Q VLAN beyond a gateway. The default partition needs none.
	VLAN uint16 `yaml:"vlan"`
	GroupSettings
	// Groups are more multicast groups that exist from the start.
	Groups []Group `yaml:"groups"`
}

// A Membership is a port's place in a partition.
type Membership string

// The memberships.
const (
	NoMember Membership = "none"
	Limited  Membership = "limited"
	Full     Membership = "full"
	Both     Membership = "both"
)

// Check returns an error unless m is one of the memberships.
func (m Membership) Check() error {
	if !slices.Contains([]Membership{NoMember, Limited, Full, Both}, m) {
		return fmt.Errorf("%q is not a place in a partition: want full, limited, both or none", string(m))
	}
	return nil
}

// A Group is a multicast group of a partition.
type Group struct {
	MGID netip.Addr `yaml:"mgid"`
	GroupSettings
}

// GroupSettings are the values of a multicast group. Zero means the usual one.
type GroupSettings struct {
	// MTU is in bytes.
	MTU  int           `yaml:"mtu"`
	Rate ib.StaticRate `yaml:"rate"`
	// SL, in a Partition, is also that of its paths.
	SL           uint8  `yaml:"sl"`
	Scope        uint8  `yaml:"scope"`
	QKey         Hex    `yaml:"q-key"`
	TrafficClass uint8  `yaml:"traffic-class"`
	FlowLabel    uint32 `yaml:"flow-label"`
}

// CompletePartitions returns the partitions as a manager applies them: each has a key
// without the membership bit, and the default partition comes first, with the manager
// a full member. If there are none, all ports are full members of it. If there are
// only others, all ports are limited members, and so reach only the manager through it.
func CompletePartitions(given []Partition) []Partition {
	all := []Partition{{Name: "default", PKey: DefaultPKey, Limited: []string{EveryPort}}}
	if len(given) == 0 {
		all[0].Full, all[0].Limited, all[0].IPoIB = []string{EveryPort}, nil, true
	}
	taken := make(map[ib.PKey]bool)
	for _, p := range given {
		taken[p.PKey.Base()] = true
	}
	free := ib.PKey(1)
	for _, p := range given {
		if p.PKey == 0 && strings.EqualFold(p.Name, "default") && !taken[DefaultPKey] {
			p.PKey, taken[DefaultPKey] = DefaultPKey, true
		}
		for p.PKey = p.PKey.Base(); p.PKey == 0; free++ {
			if !taken[free] {
				p.PKey = free
			}
		}
		if p.PKey == DefaultPKey {
			all[0] = p
		} else {
			all = append(all, p)
		}
	}
	if !slices.Contains(all[0].Full, EveryPort) && !slices.Contains(all[0].Full, ManagerPort) {
		all[0].Full = slices.Concat(all[0].Full, []string{ManagerPort})
	}
	return all
}

// The greatest values of the fields of a multicast group.
const (
	MaxSL        = 15
	MaxScope     = 15
	MaxFlowLabel = 1<<20 - 1
	MaxQKey      = 1<<32 - 1
)

func (c *checker) checkPartitions(list Path, partitions []Partition) {
	if len(partitions) >= int(DefaultPKey) {
		c.fail(list, "there are only %d keys for %d partitions", DefaultPKey-1, len(partitions))
	}
	owner := make(map[ib.PKey]int)
	for i, p := range partitions {
		at := list.With(i)
		if other, taken := owner[p.PKey.Base()]; taken && p.PKey != 0 {
			c.fail(at.With("pkey"), "%v is already the key of %v", p.PKey.Base(), list.With(other))
		} else if p.PKey != 0 && p.PKey.Base() == 0 {
			c.fail(at.With("pkey"), "%v is not a valid key: want 0x0001 to 0x7fff", p.PKey)
		}
		owner[p.PKey.Base()] = i
		c.checkMembers(at.With("full"), p.Full)
		c.checkMembers(at.With("limited"), p.Limited)
		c.checkMembers(at.With("both"), p.Both)
		c.checkExceptions(at.With("except"), p.Except)
		c.checkGroup(at, p.GroupSettings)
		for j, g := range p.Groups {
			if !g.MGID.Is6() || g.MGID.As16()[0] != 0xff {
				c.fail(at.With("groups", j), "want an mgid that starts with ff, such as ff12:401b::1")
			}
			c.checkGroup(at.With("groups", j), g.GroupSettings)
		}
	}
}

func (c *checker) checkExceptions(at Path, except map[string]Membership) {
	for _, name := range slices.Sorted(maps.Keys(except)) {
		ports, err := c.index().Select([]string{name})
		if err = cmp.Or(err, except[name].Check()); err != nil {
			c.fail(at.With(name), "%v", err)
		} else if len(ports.GUIDs) == 0 || strings.Contains(name, "[") {
			c.fail(at.With(name), "name one host, guest or port here, and not %s", name)
		}
	}
}

func (c *checker) checkGroup(at Path, g GroupSettings) {
	c.checkMTU(at.With("mtu"), g.MTU)
	c.checkStaticRate(at.With("rate"), g.Rate)
	c.atMost(at.With("sl"), uint64(g.SL), MaxSL)
	c.atMost(at.With("scope"), uint64(g.Scope), MaxScope)
	c.atMost(at.With("q-key"), uint64(g.QKey), MaxQKey)
	c.atMost(at.With("flow-label"), uint64(g.FlowLabel), MaxFlowLabel)
}

func (c *checker) checkStaticRate(at Path, r ib.StaticRate) {
	if r != 0 && r.Gbps() == 0 {
		c.fail(at, "%d is not the code of a rate", uint8(r))
	}
}
