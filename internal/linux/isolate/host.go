//go:build linux

package isolate

import (
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/sysfs"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

// joinPatience bounds how long a host's start waits for its interfaces to get a link.
const joinPatience = 3 * clock.Second

// A Host is the network of one host.
type Host struct {
	space
	topology.Host
	position int
	cm       *ibcm.Manager
	stack    *netqp.Stack
	unwatch  []func()
	// changed wakes when an interface's link does.
	changed fabric.Signal
	// bridge is made with the first virtual adapter. It belongs to the stack's lock.
	bridge *eoib.Switch

	// interfaces has ib0 first. offered holds the partitions that have had their child of ib0 made.
	interfaces []*ibInterface
	offered    map[wire.PKey]bool
}

func (s *System) startHost(described topology.Host, position int) (*Host, error) {
	h := &Host{Host: described, position: position, stack: netqp.NewStack(s.fabric, &s.tasks), offered: map[wire.PKey]bool{}}
	var err error
	s.fabric.Do(func() {
		manager, failure := s.Directory.CM(h.Name)
		if err = failure; err == nil {
			h.cm = manager.CM
		}
	})
	if err != nil {
		return nil, err
	}
	if err := h.open(s, h.reconcile); err != nil {
		return nil, err
	}
	if err := h.start(); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *Host) start() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for adapter := range h.Adapters {
		var address netip.Prefix
		if adapter == 0 {
			address = netip.PrefixFrom(mainAddress(h.Address), mainBits)
		}
		i := h.newInterface(adapter)
		if err := i.start(h.mainPartition(i.ports), address); err != nil {
			return err
		}
	}
	h.system.fabric.Do(func() {
		for _, p := range h.cm.Ports {
			h.unwatch = append(h.unwatch, p.Watch(func(node.Change) { h.stepSoon() }))
		}
	})
	h.reconcile()
	h.awaitLinks()
	h.reconcile()
	return nil
}

// memberOf returns the IPoIB partitions that any of the ports is in.
func (h *Host) memberOf(ports []*ibcm.Port) (member []partition) {
	h.system.fabric.Do(func() {
		for _, p := range h.system.partitions {
			if slices.ContainsFunc(ports, func(port *ibcm.Port) bool { return port.IndexOfPKey(p.pkey()) >= 0 }) {
				member = append(member, p)
			}
		}
	})
	return member
}

// mainPartition chooses that of an adapter's interface: the one that is first in the port's table if that has
// IPoIB, as on Linux, and otherwise the first that has.
func (h *Host) mainPartition(ports []*ibcm.Port) partition {
	member := h.memberOf(ports)
	if len(member) == 0 {
		return partition{Partition: topology.Partition{PKey: topology.DefaultPKey}}
	}
	return member[max(0, slices.IndexFunc(member, func(p partition) bool { return p.Index0 }))]
}

// awaitLinks lets the host's first program find its interfaces working, if they can.
func (h *Host) awaitLinks() {
	joining := func(i *ibInterface) bool { return i.expected && !i.Station().Up() && canUse(i.ports, i.PKey()) }
	h.system.await(&h.changed, joinPatience, func() bool { return !slices.ContainsFunc(h.interfaces, joining) })
}

// canUse reports whether one of the ports is active and in a partition. It is called with the fabric's lock.
func canUse(ports []*ibcm.Port, pkey wire.PKey) bool {
	return slices.ContainsFunc(ports, func(p *ibcm.Port) bool { return p.State == link.Active && p.IndexOfPKey(pkey) >= 0 })
}

// reconcile is the host's step.
func (h *Host) reconcile() {
	if len(h.interfaces) == 0 {
		return
	}
	for _, p := range h.memberOf(h.cm.Ports) {
		if p.number > 0 && !h.offered[p.pkey()] {
			h.offered[p.pkey()] = true
			h.complain(h.interfaces[0].newChild(p.pkey()).start(p, childAddress(p.number, h.position)))
		}
	}
	links, err := h.ns.Links()
	if h.complain(err); err != nil {
		return
	}
	groups := h.ns.Groups()
	for _, i := range slices.Clone(h.interfaces) {
		if l := links[i.device.Index]; l != nil {
			h.complain(i.reconcile(l, groups[l.Index]))
		} else if i != h.interfaces[0] {
			h.removeInterface(i) // a program has deleted it
		}
	}
}

// linkChanged is called with the stack's lock.
func (h *Host) linkChanged() { h.stack.InFabric(h.changed.Wake) }

func (h *Host) complain(err error) {
	if err != nil {
		h.system.Log.Warn("a host's network is not as it should be", "host", h.Name, "error", err)
	}
}

// Mount shows the host's interfaces under /sys. Each of IPoIB is in its adapter's directory.
func (h *Host) Mount(root vfs.Overlay, devices []*sysfs.Device) {
	h.mount(root, func(l *netdev.Link) string {
		if i := h.interfaceAt(l.Index); i != nil {
			return "../.." + devices[i.adapter].Path() + "/net"
		}
		return ""
	})
	for adapter, device := range devices {
		device.PCI["net"] = h.listing(func(l *netdev.Link) vfs.Node {
			if i := h.interfaceAt(l.Index); i != nil && i.adapter == adapter {
				return i.files(l)
			}
			return nil
		})
	}
}

// IPoIB describes the interface with an index, or returns nil if that is none of IPoIB's.
func (h *Host) IPoIB(index int) *netdev.IPoIB {
	if i := h.interfaceAt(index); i != nil {
		return i.describe()
	}
	return nil
}

func (h *Host) interfaceAt(index int) *ibInterface {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, i := range h.interfaces {
		if i.device.Index == index {
			return i
		}
	}
	return nil
}

func (h *Host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.system.fabric.Do(func() {
		for _, stop := range h.unwatch {
			stop()
		}
	})
	for len(h.interfaces) > 0 {
		h.removeInterface(h.interfaces[0])
	}
	h.complain(h.ns.Close())
}
