package host

import (
	"fmt"
	"net/netip"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/topology"
)

// A Directory is the hosts of one fabric.
type Directory struct {
	Fabric *fabric.Fabric
	// Deferred has the tasks of the protocols that handle completions outside the fabric's lock.
	Deferred deferred.Queue

	byName    map[string]*entry
	byAddress map[netip.Addr]*entry
	extra     map[netip.Addr]cma.Neighbour
}

type entry struct {
	topology.Host
	cm     *cma.Host
	extra  []netip.Prefix
	shared []any
}

// NewDirectory returns the directory of f. A fabric must have only one. It costs next to nothing
// until it is used.
func NewDirectory(f *fabric.Fabric) *Directory {
	d := &Directory{Fabric: f, extra: map[netip.Addr]cma.Neighbour{}}
	// A request to a host that runs nothing must be rejected, and not time out.
	wake := func(b *node.Base) { _, _ = d.CM(b.Info.Host) } // if it fails, a program has taken the class
	for i := range f.Nodes {
		if a := f.Adapter(i); a != nil {
			madport.LayerOf(&a.Base).Wake = wake
		}
	}
	f.OnAdd = append(f.OnAdd, func(h topology.Host) {
		madport.LayerOf(f.Node(h.Adapters[0]).Common()).Wake = wake
		if d.byName != nil {
			d.enter(h)
		}
	})
	return d
}

func (d *Directory) index() {
	if d.byName != nil {
		return
	}
	d.byName, d.byAddress = map[string]*entry{}, map[netip.Addr]*entry{}
	for _, h := range d.Fabric.Hosts() {
		d.enter(h)
	}
}

func (d *Directory) enter(h topology.Host) {
	e := &entry{Host: h}
	d.byName[h.Name], d.byAddress[h.Address] = e, e
	if misread, ok := plan.NameAsAddress(h.Name); ok {
		d.byAddress[misread] = e
	}
}

// Lookup returns the host that has a name.
func (d *Directory) Lookup(name string) (topology.Host, bool) {
	if d.index(); d.byName[name] == nil {
		return topology.Host{}, false
	}
	return d.byName[name].Host, true
}

// CM returns a host's connection manager.
func (d *Directory) CM(name string) (*cma.Host, error) {
	d.index()
	e := d.byName[name]
	switch {
	case e == nil:
		return nil, fmt.Errorf("the fabric has no host %q", name)
	case e.cm != nil:
		return e.cm, nil
	}
	var ports []*madport.Port
	for _, p := range d.ports(e) {
		ports = append(ports, madport.Of(p))
	}
	manager, err := ibcm.New(ports)
	if err != nil {
		return nil, err
	}
	e.cm = &cma.Host{CM: manager, Neighbours: d.neighbour, Source: e.source}
	return e.cm, nil
}

func (d *Directory) ports(e *entry) (ports []*node.Port) {
	for _, i := range e.Adapters {
		ports = append(ports, d.Fabric.Node(i).Common().Ports[1:]...)
	}
	return ports
}

// SetAddress changes the address that a host's name stands for. The old one still reaches it.
func (d *Directory) SetAddress(name string, address netip.Addr) {
	if d.index(); d.byName[name] != nil {
		d.byName[name].Address, d.byAddress[address] = address, d.byName[name]
	}
}

// HostAt returns the host that has an address, among others.
func (d *Directory) HostAt(address netip.Addr) (topology.Host, bool) {
	if d.index(); d.byAddress[address] == nil {
		return topology.Host{}, false
	}
	return d.byAddress[address].Host, true
}

// AddAddress gives a host one more address, such as that of an IPoIB interface, with its subnet.
// If n has no GIDs, the address can be reached at each port of n.Adapter, or else of the host.
func (d *Directory) AddAddress(name string, address netip.Prefix, n cma.Neighbour) {
	d.index()
	if e := d.byName[name]; e != nil {
		d.byAddress[address.Addr()], d.extra[address.Addr()], e.extra = e, n, append(e.extra, address)
	}
}

func (d *Directory) neighbour(address netip.Addr) (cma.Neighbour, bool) {
	e, n := d.byAddress[address], d.extra[address]
	if e != nil && n.GIDs == nil {
		for _, p := range d.ports(e) {
			if p.Trunk().Cable() != nil && (n.Adapter == nil || p.Node == n.Adapter) {
				n.GIDs = append(n.GIDs, p.GID(0))
			}
		}
	}
	return n, e != nil
}

func (e *entry) source(dst netip.Addr) netip.Addr {
	for _, own := range e.extra {
		if own.Contains(dst.Unmap().WithZone("")) && own.Addr().Is4() == dst.Is4() {
			return own.Addr()
		}
	}
	if dst.Is4() {
		return e.Address
	}
	return netip.AddrFrom16(e.Address.As16())
}

// Shared returns a host's only *T, such as the state of a protocol that all its programs use. The
// first time, it calls create with the host's first adapter.
func Shared[T any](d *Directory, name string, create func(*adapter.Adapter) *T) *T {
	d.index()
	e := d.byName[name]
	for _, v := range e.shared {
		if found, ok := v.(*T); ok {
			return found
		}
	}
	created := create(d.Fabric.Adapter(e.Adapters[0]))
	e.shared = append(e.shared, created)
	return created
}
