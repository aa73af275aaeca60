package plan

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/config/hostlist"
)

// A Host is a machine that runs programs.
type Host struct {
	Name string
	// Address is the host's own address in 127.0.0.0/8.
	Address netip.Addr
	// Adapters are indexes into Fabric.Nodes, in the order of their device names.
	Adapters []int
}

// Hosts returns the hosts in the order of their names, with node2 before node10.
// Addresses count up from 127.1.0.1 in that order, so they do not depend on the order
// of a file. Those in [Sections.Addresses] are kept.
func (f *Fabric) Hosts() []Host {
	var hosts []Host
	position := make(map[string]int)
	for i := range f.Nodes {
		name := f.Nodes[i].Host
		if name == "" {
			continue
		}
		at, seen := position[name]
		if !seen {
			at, position[name] = len(hosts), len(hosts)
			hosts = append(hosts, Host{Name: name, Address: f.Addresses[name]})
		}
		hosts[at].Adapters = append(hosts[at].Adapters, i)
	}
	slices.SortFunc(hosts, func(a, b Host) int { return hostlist.Compare(a.Name, b.Name) })
	for _, h := range hosts {
		slices.SortFunc(h.Adapters, func(a, b int) int { return hostlist.Compare(f.Nodes[a].Device, f.Nodes[b].Device) })
	}
	assignAddresses(hosts)
	return hosts
}

// assignAddresses skips addresses that end in 0 or 255, which some programs refuse.
func assignAddresses(hosts []Host) {
	const broadcast = 255
	taken := make(map[netip.Addr]bool)
	for _, h := range hosts {
		taken[h.Address] = true
	}
	next := netip.MustParseAddr("127.1.0.0")
	for i := range hosts {
		for !hosts[i].Address.IsValid() {
			next = next.Next()
			if last := next.As4()[3]; last != 0 && last != broadcast && !taken[next] {
				hosts[i].Address = next
			}
		}
	}
}

func checkAddresses(c *checker) {
	owner := make(map[netip.Addr]string)
	for _, host := range slices.Sorted(maps.Keys(c.Addresses)) {
		addr, at := c.Addresses[host], Path{"addresses", host}
		switch {
		case !c.index().IsHost(host):
			c.fail(at, "there is no host %q", host)
		case !addr.Is4() || !addr.IsLoopback():
			c.fail(at, "%v is not in 127.0.0.0/8", addr)
		case owner[addr] != "":
			c.fail(at, "%v is already the address of %s", addr, owner[addr])
		}
		owner[addr] = host
	}
}
