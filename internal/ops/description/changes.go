package description

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/config/yamlfile"
	"github.com/softib/softib/internal/ib"
)

// formatVersion is the version of the text that Encode writes.
const formatVersion = 1

// changes is the text form of a description: how it differs from the fabric file. So the text is
// short however large the fabric is, holds no secret key, and still applies after the file is edited.
type changes struct {
	Version  int    `yaml:"version"`
	Revision uint64 `yaml:"revision"`

	Hosts      listChanges[host]           `yaml:"hosts"`
	Cables     listChanges[cable]          `yaml:"cables"`
	Addresses  listChanges[address]        `yaml:"addresses"`
	Guests     listChanges[plan.Guest]     `yaml:"guests"`
	Tenants    listChanges[plan.Tenant]    `yaml:"tenants"`
	Managers   listChanges[plan.Manager]   `yaml:"managers"`
	Partitions listChanges[plan.Partition] `yaml:"partitions"`
	Subnets    listChanges[subnet]         `yaml:"subnets"`
	VNICs      listChanges[plan.VNIC]      `yaml:"vnics"`
	Gateways   listChanges[plan.Gateway]   `yaml:"gateways"`
	PoweredOff listChanges[string]         `yaml:"powered-off"`
	Drained    listChanges[string]         `yaml:"drained"`
	// Each of these is nil while it is the file's.
	QoS      *plan.QoS      `yaml:"qos"`
	Routing  *plan.Routing  `yaml:"routing"`
	Settings *plan.Settings `yaml:"subnet"`
	Run      Run            `yaml:"run"`
}

// A host is one of the fabric file's, or else was added.
type host struct {
	Name  string `yaml:"name"`
	added bool
}

type cable struct {
	A     string     `yaml:"a"`
	B     string     `yaml:"b"`
	Rate  ib.Rate    `yaml:"rate"`
	MTU   int        `yaml:"mtu"`
	Lanes int        `yaml:"lanes"`
	Cable plan.Cable `yaml:"cable"`
	plan.LinkState
}

type address struct {
	Host    string     `yaml:"host"`
	Address netip.Addr `yaml:"address"`
}

// A subnet is the part of an override that operations change.
type subnet struct {
	At         string           `yaml:"at"`
	Partitions []plan.Partition `yaml:"partitions"`
	QoS        plan.QoS         `yaml:"qos"`
	Routing    plan.Routing     `yaml:"routing"`
	plan.Settings
}

// The keys by which the items of each list are matched.
func hostKey(h host) string                { return h.Name }
func cableKey(c cable) string              { return c.A + " " + c.B }
func addressKey(a address) string          { return a.Host }
func guestKey(g plan.Guest) string         { return g.Name }
func tenantKey(t plan.Tenant) string       { return t.Name }
func managerKey(m plan.Manager) string     { return cmp.Or(m.At, "default") }
func partitionKey(p plan.Partition) string { return p.PKey.String() }
func subnetKey(s subnet) string            { return s.At }
func vnicKey(v plan.VNIC) string           { return v.Owner() + " " + v.Name }
func gatewayKey(g plan.Gateway) string     { return g.Name }
func nameKey(name string) string           { return name }

// listChanges turn one list into another: items are removed, changed where they are, or added at the end.
type listChanges[T any] struct {
	Removed []string `yaml:"removed"`
	Changed []T      `yaml:"changed"`
	Added   []T      `yaml:"added"`
}

func compare[T any](before, after []T, key func(T) string, equal func(a, b T) bool) (c listChanges[T]) {
	for _, old := range before {
		if len(after) == 0 || key(after[0]) != key(old) {
			c.Removed = append(c.Removed, key(old))
			continue
		}
		if !equal(old, after[0]) {
			c.Changed = append(c.Changed, after[0])
		}
		after = after[1:]
	}
	c.Added = append(c.Added, after...)
	return c
}

// ifChanged returns after, or nil if that equals before.
func ifChanged[T any](before, after T) *T {
	if deeplySame(before, after) {
		return nil
	}
	return &after
}

func same[T comparable](a, b T) bool { return a == b }
func deeplySame[T any](a, b T) bool  { return reflect.DeepEqual(a, b) }

func (c listChanges[T]) isEmpty() bool { return len(c.Removed)+len(c.Changed)+len(c.Added) == 0 }

// apply also suits a list that has been edited since: an added item that is already there replaces
// it, and a change to one that is gone is dropped.
func (c listChanges[T]) apply(before []T, key func(T) string) (after []T) {
	removed, position := map[string]bool{}, map[string]int{}
	for _, k := range c.Removed {
		removed[k] = true
	}
	for _, item := range before {
		if k := key(item); !removed[k] {
			position[k], after = len(after), append(after, item)
		}
	}
	for i, item := range slices.Concat(c.Changed, c.Added) {
		if at, there := position[key(item)]; there {
			after[at] = item
		} else if i >= len(c.Changed) {
			position[key(item)], after = len(after), append(after, item)
		}
	}
	return after
}

func (d *Description) hosts() (list []host) {
	seen := map[string]bool{"": true}
	for i := range d.Nodes {
		if name := d.Nodes[i].Host; !seen[name] {
			list, seen[name] = append(list, host{name, d.Run.Beside[name] != ""}), true
		}
	}
	return list
}

func (d *Description) cable(l *plan.Link) cable {
	return cable{d.Fabric.PortName(l.A), d.Fabric.PortName(l.B), l.Rate, l.MTU, l.Lanes, l.Cable, l.State}
}

func (d *Description) cables() []cable {
	list := make([]cable, len(d.Links))
	for i := range d.Links {
		list[i] = d.cable(&d.Links[i])
	}
	return list
}

func (d *Description) addresses() (list []address) {
	for _, name := range slices.Sorted(maps.Keys(d.Addresses)) {
		list = append(list, address{name, d.Addresses[name]})
	}
	return list
}

func (d *Description) subnets() (list []subnet) {
	for _, o := range d.Overrides {
		list = append(list, subnet{o.At, o.Partitions, o.QoS, o.Routing, o.Settings})
	}
	return list
}

// Encode returns the description as text, which Decode reads.
func (d *Description) Encode() []byte {
	file := d.file
	c := changes{
		Version: formatVersion, Revision: d.Revision, Run: d.Run,
		Addresses:  compare(file.addresses(), d.addresses(), addressKey, same),
		Guests:     compare(file.Guests, d.Guests, guestKey, same),
		Tenants:    compare(file.Tenants, d.Tenants, tenantKey, deeplySame),
		Managers:   compare(file.Managers, d.Managers, managerKey, deeplySame),
		Partitions: compare(plan.CompletePartitions(file.Partitions), plan.CompletePartitions(d.Partitions), partitionKey, deeplySame),
		Subnets:    compare(file.subnets(), d.subnets(), subnetKey, deeplySame),
		VNICs:      compare(file.VNICs, d.VNICs, vnicKey, same),
		Gateways:   compare(file.Gateways, d.Gateways, gatewayKey, deeplySame),
		PoweredOff: compare(file.PoweredOff, d.PoweredOff, nameKey, same),
		Drained:    compare(file.Drained, d.Drained, nameKey, same),
	}
	c.QoS, c.Routing, c.Settings = ifChanged(file.QoS, d.QoS), ifChanged(file.Routing, d.Routing), ifChanged(file.Settings, d.Settings)
	if SameCabling(file, d) {
		for i := range d.Links {
			if d.Links[i] != file.Links[i] {
				c.Cables.Changed = append(c.Cables.Changed, d.cable(&d.Links[i]))
			}
		}
		return yamlfile.Encode(&c)
	}
	c.Cables, c.Hosts = compare(file.cables(), d.cables(), cableKey, same), compare(file.hosts(), d.hosts(), hostKey, same)
	for _, h := range c.Hosts.Changed { // it has the name of one that was removed
		c.Hosts.Removed = append(c.Hosts.Removed, h.Name)
	}
	c.Hosts.Added, c.Hosts.Changed = slices.Concat(c.Hosts.Changed, c.Hosts.Added), nil
	return yamlfile.Encode(&c)
}

// Decode reads what Encode wrote, and applies it to the fabric file of d, which need not be the
// one that it was written for. It drops and returns the names that this file lacks. Errors start with name.
func (d *Description) Decode(name string, text []byte) (_ *Description, dropped []string, _ error) {
	doc, err := yamlfile.Parse(name, string(text))
	if err != nil {
		return nil, nil, err
	}
	if version := doc.Text("version"); version != strconv.Itoa(formatVersion) {
		return nil, nil, textfile.Errorf(name, 1, "this softib reads version %d of a fabric's changes, not %s", formatVersion, textfile.Quote(version))
	}
	var c changes
	if err := doc.Decode(&c); err != nil {
		return nil, nil, err
	}
	draft := d.file.Edit()
	if dropped, err = draft.apply(&c); err == nil {
		err = draft.Validate()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s does not fit this fabric: %w", name, err)
	}
	return &draft.Description, dropped, nil
}

func (d *Draft) apply(c *changes) (dropped []string, _ error) {
	dropped = d.applyCabling(c)
	addresses, subnets := c.Addresses.apply(d.addresses(), addressKey), c.Subnets.apply(d.subnets(), subnetKey)
	d.Addresses = nil
	for _, a := range addresses {
		d.SetAddress(a.Host, a.Address)
	}
	for i := range d.Overrides {
		if k := slices.IndexFunc(subnets, func(s subnet) bool { return s.At == d.Overrides[i].At }); k >= 0 {
			o, s := &d.Overrides[i], subnets[k]
			o.Partitions, o.QoS, o.Routing, o.Settings = s.Partitions, s.QoS, s.Routing, s.Settings
		}
	}
	for _, changed := range c.Gateways.Changed { // operations change nothing else of a gateway
		if i := slices.IndexFunc(d.Gateways, func(g plan.Gateway) bool { return g.Name == changed.Name }); i >= 0 {
			d.Gateways[i].Pulled = changed.Pulled
		}
	}
	d.Guests, d.Tenants = c.Guests.apply(d.Guests, guestKey), c.Tenants.apply(d.Tenants, tenantKey)
	d.Managers, d.VNICs = c.Managers.apply(d.Managers, managerKey), c.VNICs.apply(d.VNICs, vnicKey)
	d.PoweredOff, d.Drained = c.PoweredOff.apply(d.PoweredOff, nameKey), c.Drained.apply(d.Drained, nameKey)
	if !c.Partitions.isEmpty() {
		d.Partitions = c.Partitions.apply(plan.CompletePartitions(d.Partitions), partitionKey)
	}
	d.QoS, d.Routing, d.Settings = *cmp.Or(c.QoS, &d.QoS), *cmp.Or(c.Routing, &d.Routing), *cmp.Or(c.Settings, &d.Settings)
	for name, guid := range c.Run.Replaced {
		if i, err := d.Index.Node(name); err == nil {
			d.Replace(i, guid)
		}
	}
	d.Revision, c.Run.Beside, c.Run.Cables, c.Run.Replaced = c.Revision, d.Run.Beside, d.Run.Cables, d.Run.Replaced
	d.Run = c.Run
	if err := plan.CheckTenantSizes(d.Fabric); err != nil {
		return nil, err
	}
	return append(dropped, d.Prune()...), nil
}

// applyCabling adds and removes hosts and cables. It returns the ports of the cables that it could not lay.
func (d *Draft) applyCabling(c *changes) (dropped []string) {
	if !c.Hosts.isEmpty() {
		d.RemoveHosts(c.Hosts.Removed...)
		d.Reindex()
		for _, h := range c.Hosts.Added {
			if !d.Index.IsHost(h.Name) { // else the file has been saved since
				d.AddHost(h.Name, d.switchNamed(c.Run.Beside[h.Name]))
			}
		}
		d.Reindex()
	}
	if len(c.Cables.Removed) > 0 {
		d.removeCables(func(l *plan.Link) bool { return slices.Contains(c.Cables.Removed, CableName(d.Fabric, l)) })
		d.Reindex()
	}
	var fresh []plan.Link
	for i, named := range slices.Concat(c.Cables.Changed, c.Cables.Added) {
		a, errA := d.Index.Ports(named.A)
		b, errB := d.Index.Ports(named.B)
		if errA != nil || errB != nil {
			dropped = append(dropped, cableKey(named))
			continue
		}
		l := plan.Link{A: a[0], B: b[0], Rate: named.Rate, MTU: named.MTU, Lanes: named.Lanes, Cable: named.Cable, State: named.LinkState}
		_, laid := c.Run.Cables[cableKey(named)]
		if at, cabled := d.Index.LinkAt(l.A); cabled && d.Links[at].Other(l.A) == l.B && !laid {
			d.Links[at].State = l.State
		} else if laid || i >= len(c.Cables.Changed) {
			fresh = append(fresh, l)
		}
	}
	for _, l := range fresh {
		d.LayCable(l)
	}
	for name, serial := range c.Run.Cables {
		d.renumber(name, serial)
	}
	return dropped
}

// renumber gives a cable the number that it was laid with, if the draft has it.
func (d *Draft) renumber(name string, serial int) {
	_, there := d.Run.Cables[name]
	if there || slices.ContainsFunc(d.Links, func(l plan.Link) bool { return CableName(d.Fabric, &l) == name }) {
		put(&d.Run.Cables, name, serial)
	}
}

// switchNamed returns a name if a switch of the fabric file has it, and otherwise that of its first node.
func (d *Draft) switchNamed(name string) string {
	if _, err := d.file.Index.Node(name); err != nil {
		return d.file.Nodes[0].Name
	}
	return name
}
