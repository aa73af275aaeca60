package plan

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
	"github.com/softib/softib/internal/config/lazyregexp"
	"github.com/softib/softib/internal/ib"
)

// A Tenant is a set of hosts and guests with a partition of their own. The partition, the guests
// and the virtual NICs are derived from it, and are not listed in their own sections.
type Tenant struct {
	Name string `yaml:"name"`
	// PKey may be zero, for the lowest key that is free.
	PKey ib.PKey `yaml:"pkey"`
	// Hosts are members themselves. Each of GuestsOn gets a guest that is one: NAME-1, NAME-2 and
	// so on. Both lists may have ranges.
	Hosts    []string `yaml:"hosts"`
	GuestsOn []string `yaml:"guests-on"`
	// Exclusive puts the key first in the members' tables, and makes them limited members of the
	// default partition, with any guests that they have. They can be in no other tenant.
	Exclusive bool `yaml:"exclusive"`
	// VLAN, unless 0, gives each member a virtual NIC in it, with an address from Subnet if that is set.
	VLAN   uint16       `yaml:"vlan"`
	Subnet netip.Prefix `yaml:"subnet"`
	// Others are ports that are in the partition without being members, such as a storage host's.
	Others map[string]Membership `yaml:"others"`
}

// ExpandAll returns the names that a list with ranges stands for. A bad range stays as it is.
func ExpandAll(patterns []string) (names []string) {
	for _, pattern := range patterns {
		if expanded, err := hostlist.Expand(pattern); err == nil {
			names = append(names, expanded...)
		} else {
			names = append(names, pattern)
		}
	}
	return names
}

// Guests returns the guests that are made for the tenant.
func (t *Tenant) Guests() (guests []Guest) {
	for i, at := range ExpandAll(t.GuestsOn) {
		guests = append(guests, Guest{Name: fmt.Sprintf("%s-%d", t.Name, i+1), At: at})
	}
	return guests
}

// Members returns the names of the tenant's hosts, and then of its guests.
func (t *Tenant) Members() []string {
	members := ExpandAll(t.Hosts)
	for _, g := range t.Guests() {
		members = append(members, g.Name)
	}
	return members
}

// VNICs returns the virtual NICs that are made for the tenant.
func (t *Tenant) VNICs() (nics []VNIC) {
	if t.VLAN == 0 {
		return nil
	}
	address := t.Subnet.Masked().Addr()
	for _, member := range t.Members() {
		nic := VNIC{Host: member, Name: fmt.Sprintf("vlan%d", t.VLAN), VLAN: t.VLAN}
		if t.Subnet.IsValid() {
			address = address.Next()
			nic.Address = netip.PrefixFrom(address, t.Subnet.Bits())
		}
		nics = append(nics, nic)
	}
	return nics
}

// AllGuests returns the listed guests, and then those of the tenants.
func (s *Sections) AllGuests() []Guest {
	guests := slices.Clone(s.Guests)
	for i := range s.Tenants {
		guests = append(guests, s.Tenants[i].Guests()...)
	}
	return guests
}

// ListedPartitions returns the partitions of every subnet, completed, without those of the tenants.
// A key that several subnets use is in it several times.
func ListedPartitions(s *Sections) []Partition {
	all := CompletePartitions(s.Partitions)
	for _, o := range s.Overrides {
		if len(o.Partitions) > 0 {
			all = append(all, CompletePartitions(o.Partitions)...)
		}
	}
	return all
}

// KeyedTenants returns the tenants, each with a key that has no membership bit.
func KeyedTenants(s *Sections) []Tenant {
	tenants, taken := slices.Clone(s.Tenants), map[ib.PKey]bool{}
	for _, p := range ListedPartitions(s) {
		taken[p.PKey] = true
	}
	for _, t := range tenants {
		taken[t.PKey.Base()] = true
	}
	free := ib.PKey(1)
	for i := range tenants {
		for ; tenants[i].PKey == 0 && free < DefaultPKey; free++ {
			if !taken[free] {
				tenants[i].PKey = free
			}
		}
		tenants[i].PKey = tenants[i].PKey.Base()
	}
	return tenants
}

// WithTenants returns a subnet's completed partitions with those of the tenants added, and with
// the members of exclusive tenants limited in the default partition.
func (x *Index) WithTenants(completed []Partition) []Partition {
	all := slices.Clone(completed)
	for _, t := range KeyedTenants(&x.fabric.Sections) {
		p := Partition{Name: t.Name, PKey: t.PKey, Full: t.Members(), Except: t.Others, Index0: t.Exclusive, IPoIB: true, VLAN: t.VLAN}
		for _, g := range x.fabric.Gateways {
			if t.VLAN != 0 {
				p.Full = append(p.Full, g.Name)
			}
		}
		all = append(all, p)
	}
	if confined := x.Confined(); confined != nil {
		all[0].Except = x.confine(all[0].Except, confined)
	}
	return all
}

// Confined returns the hosts and guests that exclusive tenants keep limited in the default partition.
// A port holds the keys of its guests, so the guests of those hosts are among them.
func (x *Index) Confined() (names []string) {
	for i := range x.fabric.Tenants {
		if t := &x.fabric.Tenants[i]; t.Exclusive {
			names = append(names, t.Members()...)
		}
	}
	for _, g := range x.fabric.Guests {
		if slices.Contains(names, x.HostOf(g.At)) {
			names = append(names, g.Name)
		}
	}
	return names
}

// confine returns the default partition's exceptions, with some hosts and guests made limited.
func (x *Index) confine(given map[string]Membership, names []string) map[string]Membership {
	confined, _ := x.Select(names) // a valid fabric has them all
	except := map[string]Membership{}
	for name, place := range given {
		ports, _ := x.Select([]string{name})
		if !slices.ContainsFunc(slices.Collect(maps.Keys(ports.GUIDs)), func(g ib.GUID) bool { return confined.GUIDs[g] }) {
			except[name] = place
		}
	}
	for _, name := range names {
		except[name] = Limited
	}
	return except
}

var tenantName = lazyregexp.New(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`)

// CheckTenantName returns an error unless a tenant can have a name. Its guests' names must fit in a host's.
func CheckTenantName(name string) error {
	if !tenantName().MatchString(name) {
		return fmt.Errorf("%q cannot name a tenant: use a letter, and then up to 47 letters, digits, '_' and '-'", name)
	}
	return nil
}

func checkTenants(c *checker) {
	if len(c.Tenants) == 0 {
		return
	}
	others := ListedPartitions(&c.Sections)
	for i, t := range KeyedTenants(&c.Sections) {
		at := Path{"tenants", i}
		c.checkTenant(at, &t)
		for _, p := range others {
			switch {
			case p.Name == t.Name:
				c.fail(at.With("name"), "there is already a partition or a tenant %q", t.Name)
			case p.PKey == t.PKey:
				c.fail(at.With("pkey"), "%v is already the key of the partition %q", t.PKey, p.Name)
			case p.VLAN == t.VLAN && t.VLAN != 0:
				c.fail(at.With("vlan"), "VLAN %d belongs to partition %v; choose another", t.VLAN, p.PKey)
			case p.Index0 && t.Exclusive && c.namesAny(&p, t.Members()):
				c.fail(at, "the partition %q and the exclusive tenant %s share a member, and both want the first place in its P_Key table", p.Name, t.Name)
			}
		}
		others = append(others, Partition{Name: t.Name, PKey: t.PKey, VLAN: t.VLAN})
	}
	c.checkExclusion()
	for i, m := range c.Managers {
		if err := c.index().CheckManagerPlace(m.At); err != nil {
			c.fail(Path{"managers", i}, "%v", err)
		}
	}
}

// CheckManagerPlace refuses a subnet manager at NODE[:PORT] if that is on a member of an exclusive
// tenant. A master is a full member of the default partition, so every other tenant could reach the host.
func (x *Index) CheckManagerPlace(at string) error {
	host := x.HostOf(at)
	for _, t := range x.fabric.Tenants {
		if host != "" && t.Exclusive && slices.Contains(ExpandAll(t.Hosts), host) {
			return fmt.Errorf("%s cannot both run a subnet manager and be in the exclusive tenant %s, because every tenant can reach the manager's host; "+
				"run the manager on a switch or on another host", host, t.Name)
		}
	}
	return nil
}

func (c *checker) checkTenant(at Path, t *Tenant) {
	members := t.Members()
	switch err := CheckTenantName(t.Name); {
	case err != nil:
		c.fail(at.With("name"), "%v", err)
	case t.PKey == 0:
		c.fail(at.With("pkey"), "the tenant %s needs a key from 0x0001 to 0x7ffe", t.Name)
	case len(members) == 0:
		c.fail(at, "a tenant needs a host or a guest")
	case t.VLAN > maxVLAN:
		c.fail(at.With("vlan"), "a tenant's VLAN is 1 to %d, not %d", maxVLAN, t.VLAN)
	case t.Subnet.IsValid() && t.VLAN == 0:
		c.fail(at.With("subnet"), "the subnet is for virtual NICs, which need a VLAN")
	case t.Subnet.IsValid() && (!t.Subnet.Addr().Is4() || int64(len(members))+2 > int64(1)<<(32-t.Subnet.Bits())):
		c.fail(at.With("subnet"), "%v is not an IPv4 subnet with room for %d members", t.Subnet, len(members))
	}
	seen := map[string]bool{}
	for _, name := range ExpandAll(t.Hosts) {
		if c.index().hosts[name] == nil && !slices.ContainsFunc(c.Guests, func(g Guest) bool { return g.Name == name }) {
			c.fail(at.With("hosts"), "%q is not a host, or a guest that belongs to no tenant", name)
		} else if seen[name] {
			c.fail(at.With("hosts"), "%s is named twice", name)
		}
		seen[name] = true
	}
	c.checkExceptions(at.With("others"), t.Others)
}

// namesAny reports whether one of some hosts and guests is a member of a partition.
func (c *checker) namesAny(p *Partition, names []string) bool {
	ports, _ := c.index().Select(names) // checkTenant reports a bad name
	members, _ := c.index().Select(slices.Concat(p.Full, p.Limited, p.Both))
	for guid := range ports.GUIDs {
		if members.Has(guid, Adapter, false) {
			return true
		}
	}
	return false
}

// checkExclusion keeps an exclusive tenant and the others off each other's hosts. A guest counts
// for the host that it runs on, because a host holds the keys of its guests. Guests of several
// tenants may share a host that is a member of none.
func (c *checker) checkExclusion() {
	memberOf, hostOf := map[string][]int{}, map[string]string{}
	for i := range c.Tenants {
		for _, member := range c.Tenants[i].Members() {
			memberOf[member] = append(memberOf[member], i)
		}
	}
	for _, g := range c.AllGuests() {
		hostOf[g.Name] = c.index().HostOf(g.At)
	}
	for i := range slices.Backward(c.Tenants) {
		t := &c.Tenants[i]
		clashes := func(other int) bool { return other != i && (t.Exclusive || c.Tenants[other].Exclusive) }
		for _, member := range t.Members() {
			own, hosts := memberOf[member], memberOf[hostOf[member]]
			if k := slices.IndexFunc(own, clashes); k >= 0 {
				c.fail(Path{"tenants", i}, "%s cannot be in both %s and %s, because an exclusive tenant shares no member", member, c.Tenants[own[k]].Name, t.Name)
			} else if k := slices.IndexFunc(hosts, clashes); k >= 0 {
				c.fail(Path{"tenants", i}, "%s of the tenant %s cannot run on %s of the tenant %s, because an exclusive tenant shares no host",
					member, t.Name, hostOf[member], c.Tenants[hosts[k]].Name)
			}
		}
	}
}

// CheckTenantSizes is the part of Validate that makes a fabric with sound cabling safe to index.
func CheckTenantSizes(f *Fabric) error { return (&checker{Fabric: f}).run(checkTenantSizes) }

// checkTenantSizes comes before all that lists the tenants' members.
func checkTenantSizes(c *checker) {
	const maxTenants = 4096
	if len(c.Tenants) > maxTenants {
		c.fail(Path{"tenants"}, "a fabric has at most %d tenants", maxTenants)
	}
	members := 0
	for i := 0; i < len(c.Tenants) && c.found == nil; i++ {
		for _, pattern := range slices.Concat(c.Tenants[i].Hosts, c.Tenants[i].GuestsOn) {
			if members += len(ExpandAll([]string{pattern})); members > MaxNodes {
				c.fail(Path{"tenants", i}, "the tenants have more than the limit of %d members in all", MaxNodes)
				return
			}
		}
	}
}
