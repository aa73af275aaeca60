package fabric

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// A hostList is the hosts, with those that were added to the running fabric. Its lists are
// replaced and never changed, so they can be read without the lock.
type hostList struct {
	once  sync.Once
	hosts atomic.Pointer[[]topology.Host]
	added atomic.Pointer[[]node.Node]
	// OnAdd holds functions that are told of each added host, with the lock held.
	OnAdd []func(topology.Host)
}

// Hosts returns the topology's hosts and then the added ones. It needs no lock.
func (f *Fabric) Hosts() []topology.Host {
	f.once.Do(func() {
		hosts := f.Topology.Hosts()
		f.hosts.Store(&hosts)
	})
	return *f.hosts.Load()
}

// Node returns one of Nodes, or past their end an adapter of an added host. It needs no lock.
func (f *Fabric) Node(i int) node.Node {
	if i < len(f.Nodes) {
		return f.Nodes[i]
	}
	return (*f.added.Load())[i-len(f.Nodes)]
}

// Added returns the adapters of all hosts that were ever added. It needs no lock.
func (f *Fabric) Added() []node.Node {
	if added := f.added.Load(); added != nil {
		return *added
	}
	return nil
}

// AddedAddress returns the n-th address for an added host, counting from 0. They start at 127.2.0.1.
func AddedAddress(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, byte(2 + n/perOctet>>8), byte(n / perOctet), byte(1 + n%perOctet)})
}

// AddedNumber undoes AddedAddress. For another address of 127.0.0.0/8 it returns some number that is not negative.
func AddedNumber(address netip.Addr) int {
	b := address.As4()
	return (int(b[1]-2)<<8+int(b[2]))*perOctet + int(b[3]-1)
}

// perOctet leaves out the addresses that end in 0 or 255.
const perOctet = 254

// AddHost lists a new host with one adapter, made by NewNode. If address is zero, it chooses one that is free.
func (f *Fabric) AddHost(adapter node.Node, address netip.Addr) (topology.Host, error) {
	name, hosts := adapter.Common().Info.Host, f.Hosts()
	if slices.ContainsFunc(hosts, func(h topology.Host) bool { return h.Name == name }) {
		return topology.Host{}, fmt.Errorf("the name %s is already in use", name)
	}
	added := append(slices.Clip(f.Added()), adapter)
	h := topology.Host{Name: name, Address: address, Adapters: []int{len(f.Nodes) + len(added) - 1}}
	for n := len(added) - 1; !h.Address.IsValid(); n++ {
		next := AddedAddress(n)
		reserved := slices.Contains(slices.Collect(maps.Values(f.Topology.Addresses)), next)
		if !reserved && !slices.ContainsFunc(hosts, func(h topology.Host) bool { return h.Address == next }) {
			h.Address = next
		}
	}
	hosts = append(slices.Clip(hosts), h)
	f.added.Store(&added)
	f.hosts.Store(&hosts)
	for _, tell := range f.OnAdd {
		tell(h)
	}
	return h, nil
}

// RemoveHost takes a host off the list. Its adapters are the caller's to unplug.
func (f *Fabric) RemoveHost(name string) {
	hosts := slices.DeleteFunc(slices.Clone(f.Hosts()), func(h topology.Host) bool { return h.Name == name })
	f.hosts.Store(&hosts)
}

// RestoreHost puts a host of the topology that was removed back on the list, and returns it.
func (f *Fabric) RestoreHost(name string) (restored topology.Host) {
	listed, hosts := f.Hosts(), []topology.Host(nil)
	for _, h := range f.Topology.Hosts() {
		if h.Name == name {
			restored, hosts = h, append(hosts, h)
		} else if len(listed) > 0 && listed[0].Adapters[0] == h.Adapters[0] {
			hosts, listed = append(hosts, h), listed[1:]
		}
	}
	f.hosts.Store(new(append(hosts, listed...)))
	return restored
}
