//go:build linux

package isolate

import (
	"fmt"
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
	unwatch  []func()
	// changed wakes when an interface's link does.
	changed fabric.Signal
	// bridge is made with the first virtual adapter. It belongs to the fabric's lock.
	bridge *eoib.Switch

	// interfaces has ib0 first. offered holds the partitions that have had their child made.
	interfaces []*ibInterface
	offered    map[wire.PKey]bool
}

func (s *System) startHost(described topology.Host, position int) (*Host, error) {
	h := &Host{Host: described, position: position, offered: map[wire.PKey]bool{}}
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
	main := h.mainPartition()
	if err := h.addInterface("ib0", main, netip.PrefixFrom(mainAddress(h.Address), mainBits)); err != nil {
		return err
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

// memberOf returns the IPoIB partitions that the host is in.
func (h *Host) memberOf() (member []partition) {
	h.system.fabric.Do(func() {
		for _, p := range h.system.partitions {
			if slices.ContainsFunc(h.cm.Ports, func(port *ibcm.Port) bool { return port.IndexOfPKey(p.pkey()) >= 0 }) {
				member = append(member, p)
			}
		}
	})
	return member
}

// mainPartition chooses that of ib0: the one that is first in the port's table if that has
// IPoIB, as on Linux, and otherwise the first that has.
func (h *Host) mainPartition() partition {
	member := h.memberOf()
	if len(member) == 0 {
		return partition{Partition: topology.Partition{PKey: topology.DefaultPKey}}
	}
	return member[max(0, slices.IndexFunc(member, func(p partition) bool { return p.Index0 }))]
}

// awaitLinks lets the host's first program find its interfaces working, if they can.
func (h *Host) awaitLinks() {
	joining := func(i *ibInterface) bool { return i.expected && !i.Station().Up() && h.canUse(i.PKey()) }
	h.system.await(&h.changed, joinPatience, func() bool { return !slices.ContainsFunc(h.interfaces, joining) })
}

// canUse reports whether an active port is in a partition. It is called with the fabric's lock.
func (h *Host) canUse(pkey wire.PKey) bool {
	return slices.ContainsFunc(h.cm.Ports, func(p *ibcm.Port) bool { return p.State == link.Active && p.IndexOfPKey(pkey) >= 0 })
}

// reconcile is the host's step.
func (h *Host) reconcile() {
	if len(h.interfaces) == 0 {
		return
	}
	for _, p := range h.memberOf() {
		if p.number > 0 && !h.offered[p.pkey()] {
			h.offered[p.pkey()] = true
			h.complain(h.addInterface(childName(p.pkey()), p, childAddress(p.number, h.position)))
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

func childName(pkey wire.PKey) string { return fmt.Sprintf("ib0.%04x", uint16(pkey)) }

func (h *Host) complain(err error) {
	if err != nil {
		h.system.Log.Warn("a host's network is not as it should be", "host", h.Name, "error", err)
	}
}

// Mount shows the host's interfaces under /sys. Those of IPoIB belong to the first adapter.
func (h *Host) Mount(root vfs.Overlay, devices []*sysfs.Device) {
	h.mount(root, func(l *netdev.Link) string {
		if h.interfaceAt(l.Index) == nil {
			return ""
		}
		return "../infiniband/" + devices[0].Name + "/device/net"
	})
	devices[0].PCI["net"] = h.listing(func(l *netdev.Link) vfs.Node {
		if i := h.interfaceAt(l.Index); i != nil {
			return i.files(l)
		}
		return nil
	})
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
