package ops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/softib/softib/internal/api"
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/ib"
)

// The routes that change partitions. Each change is made in every subnet, and returns the new list.
var (
	CreatePartition = operation("partitions/create", "Make a partition", answerWith[NewPartition](ListPartitions))
	DeletePartition = operation("partitions/delete", "End a partition, by name or key", answerWith[PartitionRemoval](ListPartitions))
	SetMembers      = operation("partitions/members", "Change the membership of ports in a partition", answerWith[Members](ListPartitions))
)

// A NewPartition is a partition to make. Its fields are those of a fabric file.
type NewPartition struct {
	Name string `json:"name"`
	// PKey is 0 for the lowest that is free.
	PKey    uint16   `json:"pkey" range:"0x1..0xffff"`
	Full    []string `json:"full"`
	Limited []string `json:"limited"`
	Index0  bool     `json:"index0"`
	IPoIB   bool     `json:"ipoib"`
	SL      uint8    `json:"sl" range:"0..15"`
	MTU     int      `json:"mtu"`
	Rate    string   `json:"rate"`
}

func (op NewPartition) edit(d *draft) error {
	p := plan.Partition{
		Name: op.Name, PKey: ib.PKey(op.PKey), Full: op.Full, Limited: op.Limited, Index0: op.Index0, IPoIB: op.IPoIB,
		GroupSettings: plan.GroupSettings{SL: op.SL, MTU: op.MTU},
	}
	if op.Rate != "" {
		if err := p.Rate.UnmarshalText([]byte(op.Rate)); err != nil {
			return err
		}
	}
	return AddPartition{p}.edit(d)
}

// AddPartition makes a partition with all the settings that a fabric file can give one.
type AddPartition struct {
	Partition plan.Partition `json:"-"`
}

func (op AddPartition) edit(d *draft) (err error) {
	p := op.Partition
	if err := d.checkMasters(); err != nil {
		return err
	}
	if p.PKey, err = d.claimPartition(p.Name, p.PKey); err != nil {
		return err
	}
	p.Full, p.Limited, p.Both = copyNames(p.Full), copyNames(p.Limited), copyNames(p.Both)
	p.Except, p.Groups = maps.Clone(p.Except), slices.Clone(p.Groups)
	d.EditPartitions(func(list []plan.Partition) []plan.Partition { return append(list, p) })
	return nil
}

// copyNames returns a copy that the caller cannot change, and nil for none, as a fabric file's reader does.
func copyNames(names []string) []string { return append([]string(nil), names...) }

// knownPartitions returns the name and key of each partition: those of programs' files, the listed ones and the tenants'.
func (d *draft) knownPartitions() (known []plan.Partition) {
	for _, p := range d.programPartitions() {
		known = append(known, plan.Partition{Name: p.Name, PKey: p.PKey})
	}
	known = append(known, plan.ListedPartitions(&d.Sections)...)
	for _, t := range plan.KeyedTenants(&d.Sections) {
		known = append(known, plan.Partition{Name: t.Name, PKey: t.PKey})
	}
	return known
}

// claimPartition checks the name and key of a new partition, and returns the key. For 0 it chooses the lowest that is free.
func (d *draft) claimPartition(name string, key ib.PKey) (ib.PKey, error) {
	const longestName = 128
	_, notNumber := strconv.ParseUint(name, 0, 16)
	switch {
	case name == "":
		return 0, errors.New("a partition needs a name")
	case len(name) > longestName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return 0, fmt.Errorf("the name of a partition is one line of at most %d bytes", longestName)
	case notNumber == nil:
		return 0, fmt.Errorf("the name %q could be taken for a key; choose a word, and give the key apart from it", name)
	case key != 0 && key.Base() == 0:
		return 0, fmt.Errorf("%v is not a valid key: want 0x0001 to 0x7ffe", key)
	}
	owners := map[ib.PKey]string{}
	for _, p := range d.knownPartitions() {
		if owners[p.PKey] = p.Name; p.Name == name || name == "default" {
			return 0, fmt.Errorf("there is already a partition %q", name)
		}
	}
	if owner, taken := owners[key.Base()]; taken {
		return 0, fmt.Errorf("%v is already the key of the partition %q", key.Base(), owner)
	}
	for free := ib.PKey(1); key == 0 && free < plan.DefaultPKey; free++ {
		if _, taken := owners[free]; !taken {
			key = free
		}
	}
	if key == 0 {
		return 0, errors.New("every P_Key is in use")
	}
	return key.Base(), nil
}

// findPartition takes a name or a key, and returns the key, and the tenant that the partition belongs to if any.
func (d *draft) findPartition(name string) (ib.PKey, *plan.Tenant, error) {
	if err := d.checkMasters(); err != nil {
		return 0, nil, err
	}
	known := d.knownPartitions()
	i := slices.IndexFunc(known, func(p plan.Partition) bool { return p.Name == name && name != "" })
	number, _ := strconv.ParseUint(name, 0, 16) // no partition has the key 0
	if name == "default" {
		number = uint64(plan.DefaultPKey)
	}
	if i < 0 {
		i = slices.IndexFunc(known, func(p plan.Partition) bool { return p.PKey == ib.PKey(number).Base() })
	}
	if i < 0 {
		return 0, nil, fmt.Errorf(`there is no partition %q; see "softib sm partition list"`, name)
	}
	d.adoptFromProgram(known[i].PKey)
	return known[i].PKey, d.Tenant(known[i].Name), nil
}

// A PartitionRemoval ends the partition that has this name or key.
type PartitionRemoval string

func (op PartitionRemoval) edit(d *draft) error {
	key, tenant, err := d.findPartition(string(op))
	switch {
	case err != nil:
		return err
	case key == plan.DefaultPKey:
		return errors.New("the default partition cannot be removed, because ports reach the manager by it; make its members limited instead")
	case tenant != nil:
		return fmt.Errorf("that partition belongs to the tenant %s; delete the tenant to remove it", tenant.Name)
	}
	d.RemovePartition(key)
	return nil
}

// Members gives ports a place in a partition: "full", "limited", "both" or "none".
type Members struct {
	Partition string   `json:"partition"`
	Ports     []string `json:"ports"`
	Place     string   `json:"place"`
}

// CodeAlwaysInDefault marks the refusal to take a port out of the default partition.
const CodeAlwaysInDefault = "always-in-default"

func (op Members) edit(d *draft) error {
	place := plan.Membership(op.Place)
	ports, err := d.Index.Select(op.Ports)
	if err := cmp.Or(place.Check(), err); err != nil {
		return err
	}
	key, tenant, err := d.findPartition(op.Partition)
	switch {
	case err != nil:
		return err
	case tenant != nil:
		return d.setOthers(tenant, ports, place)
	case key == plan.DefaultPKey && place == plan.NoMember:
		return api.WithCode(errors.New("every port is in the default partition, by which it reaches the manager; "+
			"to keep ports apart, make them limited members"), CodeAlwaysInDefault)
	case key == plan.DefaultPKey && place != plan.Limited:
		if confined, _ := d.Index.Select(d.Index.Confined()); sharedPort(confined, ports) != 0 {
			name := d.PortNames([]ib.GUID{sharedPort(confined, ports)})[0]
			return fmt.Errorf("an exclusive tenant keeps %s a limited member of the default partition", name)
		}
	}
	d.EditPartitions(func(list []plan.Partition) []plan.Partition {
		if i := slices.IndexFunc(list, func(p plan.Partition) bool { return p.PKey == key }); i >= 0 && err == nil {
			list[i], err = d.SetMembership(list[i], ports, place)
		}
		return list
	})
	return err
}

// sharedPort returns the lowest GUID that two sets both name, or 0.
func sharedPort(a, b plan.PortSet) ib.GUID {
	for _, guid := range slices.Sorted(maps.Keys(a.GUIDs)) {
		if b.GUIDs[guid] {
			return guid
		}
	}
	return 0
}

// setOthers gives ports that are not a tenant's members a place in its partition.
func (d *draft) setOthers(t *plan.Tenant, ports plan.PortSet, place plan.Membership) error {
	if len(ports.Kinds)+len(ports.Ranges) > 0 || ports.Self {
		return fmt.Errorf("that partition belongs to the tenant %s, and takes other ports only by name", t.Name)
	}
	partitions := d.CommonPartitions()
	own, _ := d.Index.Select(partitions[slices.IndexFunc(partitions, func(p plan.Partition) bool { return p.Name == t.Name })].Full)
	if guid := sharedPort(own, ports); guid != 0 {
		return fmt.Errorf("%s is a full member of that partition for as long as the tenant %s lasts", d.PortNames([]ib.GUID{guid})[0], t.Name)
	}
	places := map[ib.GUID]plan.Membership{}
	for _, name := range slices.Sorted(maps.Keys(t.Others)) {
		named, _ := d.Index.Select([]string{name}) // the description has been checked
		for guid := range named.GUIDs {
			places[guid] = t.Others[name]
		}
	}
	for guid := range ports.GUIDs {
		places[guid] = place
	}
	maps.DeleteFunc(places, func(_ ib.GUID, place plan.Membership) bool { return place == plan.NoMember })
	guids := slices.Collect(maps.Keys(places))
	if t.Others = nil; len(guids) > 0 {
		t.Others = map[string]plan.Membership{}
	}
	for i, name := range d.PortNames(guids) {
		t.Others[name] = places[guids[i]]
	}
	return nil
}
