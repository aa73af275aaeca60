package lookup

import (
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/topology"
)

// A HostName names a host.
type HostName struct {
	Host string `json:"host"`
}

// OwnerNode implements api.Owned.
func (h HostName) OwnerNode() string { return h.Host }

// Node returns the node with an index.
func (f *Finder) Node(index int) *node.Base { return f.fabric.Node(index).Common() }

// Nodes resolves a node's name or GUID, or a host's name to all its adapters.
func (f *Finder) Nodes(name string) ([]*node.Base, error) {
	indexes, err := f.fabric.Index.Nodes(name)
	if err == nil && len(f.removed) > 0 && f.removed[f.Node(indexes[0])] {
		indexes, err = nil, fmt.Errorf("%s has been removed", name)
	}
	if err != nil {
		hosts := f.Hosts()
		if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Name == name }); i >= 0 {
			indexes, err = hosts[i].Adapters, nil
		} else if n := f.AddedAdapter(name); n != nil {
			return []*node.Base{n}, nil
		}
	}
	nodes := make([]*node.Base, len(indexes))
	for i, index := range indexes {
		nodes[i] = f.Node(index)
	}
	return nodes, err
}

// Host needs no lock. It resolves a host's name, or anything that names one of its adapters.
// The empty name means the first host.
func (f *Finder) Host(name string) (topology.Host, error) {
	hosts := f.Hosts()
	if len(hosts) == 0 {
		return topology.Host{}, errors.New("the fabric has no hosts")
	}
	if name == "" {
		return hosts[0], nil
	}
	if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return h.Name == name }); i >= 0 {
		return hosts[i], nil
	}
	aliases := plan.AliasesOf(hosts)
	if i := slices.IndexFunc(hosts, func(h topology.Host) bool { return aliases[h.Name] == name || h.Address.String() == name }); i >= 0 {
		return hosts[i], nil
	}
	if n := f.AddedAdapter(name); n != nil {
		return f.Host(n.Info.Host)
	}
	nodes, err := f.fabric.Index.Nodes(name)
	if err != nil {
		return topology.Host{}, fmt.Errorf("%w; \"softib hosts\" lists the hosts", err)
	}
	n := &f.fabric.Topology.Nodes[nodes[0]]
	if n.Host == "" {
		return topology.Host{}, fmt.Errorf("%s is not a host, so it runs no programs; \"softib hosts\" lists the hosts", n.Name)
	}
	if n.Host == name {
		return topology.Host{}, fmt.Errorf("%s has been removed", name)
	}
	return f.Host(n.Host)
}

// AddedAdapters returns those of the present hosts and guests that the fabric file does not number.
func (f *Finder) AddedAdapters() (list []*node.Base) {
	for _, h := range slices.Backward(f.fabric.Hosts()) {
		if h.Adapters[0] < len(f.fabric.Topology.Nodes) {
			break
		}
		list = append(list, f.Node(h.Adapters[0]))
	}
	slices.Reverse(list)
	return list
}

// AddedAdapter finds one of AddedAdapters by its name, its host's or its GUID. It may return nil.
func (f *Finder) AddedAdapter(name string) *node.Base {
	for _, n := range f.AddedAdapters() {
		if name == n.Info.Name || name == n.Info.Host || name == n.GUID.String() {
			return n
		}
	}
	return nil
}

// AddedPeer returns the added host's adapter that p is cabled to, or nil.
func (f *Finder) AddedPeer(p *node.Port) *node.Base {
	for _, n := range f.fabric.Added() {
		if n.Common().Ports[1].Peer() == &p.Port {
			return n.Common()
		}
	}
	return nil
}

// PhysicalNodes returns the nodes that are there now, without virtual functions.
func (f *Finder) PhysicalNodes() []*node.Base {
	list := make([]*node.Base, 0, len(f.fabric.Topology.Nodes))
	for i := range f.fabric.Topology.Nodes {
		if n := f.Node(i); n.Info.Kind != topology.Adapter || !f.removed[n] {
			list = append(list, n)
		}
	}
	for _, n := range f.AddedAdapters() {
		if p := n.Ports[1]; p.Trunk() == p {
			list = append(list, n)
		}
	}
	return list
}
