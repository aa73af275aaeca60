//go:build linux

package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ibcm/cma"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

// An ibInterface is an adapter's interface, such as ib0, or a child of one. The kernel's side is a TUN,
// which carries bare IP packets, so finding neighbours is left to the ipoib.Interface.
type ibInterface struct {
	*ipoib.Interface
	host   *Host
	device *netdev.Device
	name   string
	// parent is nil unless this is a child.
	parent *ibInterface
	// adapter is the position on the host of the adapter that it belongs to.
	adapter int
	// ports are those that it may use. For ib0 and its children they are all the host's, so that they can fail over.
	ports []*ibcm.Port
	// only is the adapter that has all those ports. It is nil for ib0 and its children.
	only *node.Base
	// expected is set if the fabric file gives the partition a broadcast group.
	expected bool

	// These are what the kernel was last told.
	mtu       int
	carrier   bool
	linkLocal bool
	published map[netip.Prefix]bool
}

// newInterface returns an adapter's interface, which has not started.
func (h *Host) newInterface(adapter int) *ibInterface {
	i := &ibInterface{host: h, name: fmt.Sprint("ib", adapter), adapter: adapter, ports: h.cm.Ports}
	if adapter > 0 {
		h.system.fabric.Do(func() { i.only = h.system.fabric.Node(h.Adapters[adapter]).Common() })
		i.ports = slices.DeleteFunc(slices.Clone(i.ports), func(p *ibcm.Port) bool { return p.Node != i.only })
	}
	return i
}

// newChild returns a child in another partition, which has not started.
func (i *ibInterface) newChild(pkey wire.PKey) *ibInterface {
	return &ibInterface{host: i.host, name: i.childName(pkey), parent: i, adapter: i.adapter, ports: i.ports, only: i.only}
}

func (i *ibInterface) childName(pkey wire.PKey) string {
	return fmt.Sprintf("%s.%04x", i.name, uint16(pkey))
}

// start makes the interface and adds it to its host's. It is called with the host's mu. The address need not be valid.
func (i *ibInterface) start(p partition, address netip.Prefix) error {
	h, s := i.host, i.host.system
	device, err := h.ns.NewDevice(&s.tasks, i.name, netdev.InfiniBand)
	if err != nil {
		return err
	}
	// A neighbour that waits for this host sends as soon as the link is up, which is before the kernel can reply.
	device.Hold()
	i.device, i.expected, i.published = device, p.IPoIB, map[netip.Prefix]bool{}
	config := ipoib.Config{
		Stack: h.stack, CM: h.cm, Ports: i.ports, PKey: p.pkey(), Scope: p.Scope,
		Connected: s.fabric.Topology.IPoIB.Mode == topology.ConnectedMode,
	}
	h.stack.Do(func() {
		i.Interface = ipoib.NewInterface(config, ipoib.IPLayer{Deliver: deliverTo(h.stack, h.Name, device), Changed: i.changed, Seeking: s.wake})
	})
	h.interfaces = append(h.interfaces, i)
	device.Start(feed(h.stack, i.output))
	_ = h.ns.NoLinkLocal(device.Index) // it fails if the kernel has no IPv6
	if err = errors.Join(device.SetCarrier(false), h.ns.SetUp(device.Index)); err == nil && address.IsValid() {
		err = h.ns.AddAddress(device.Index, address)
	}
	return err
}

// removeInterface is called with h.mu.
func (h *Host) removeInterface(i *ibInterface) {
	h.interfaces = slices.DeleteFunc(h.interfaces, func(other *ibInterface) bool { return other == i })
	h.stack.Do(i.Close)
	h.complain(i.device.Close())
}

// changed and output are called with the stack's lock.
func (i *ibInterface) changed() {
	i.host.linkChanged()
	i.host.stepSoon()
}

func (i *ibInterface) output(p *netqp.Packet) {
	// Nothing else tells us that the kernel has joined or left a group.
	if ip := inet.ParseIP(p.Data); ip != nil && ip.IsMembershipNews() {
		i.host.stepSoon()
	}
	i.Output(p)
}

// reconcile gives the interface the kernel's settings, and the kernel the interface's state.
func (i *ibInterface) reconcile(l *netdev.Link, groups []netip.Addr) (err error) {
	h := i.host
	if l.Operational || !l.Up() {
		i.device.Release()
	}
	var settings ipoib.Settings
	if l.Up() {
		settings.Addresses, settings.Groups = l.Addresses, groups
		for _, r := range l.Routes {
			settings.Routes = append(settings.Routes, ipoib.Route(r))
		}
	}
	h.stack.Do(func() { i.Configure(settings) })
	var linkLocal netip.Prefix
	h.system.fabric.Do(func() {
		for _, a := range l.Addresses {
			// A child has its parent's link-local address, and rdma_cm is to take that for the parent's.
			if !i.published[a] && (i.parent == nil || !a.Addr().IsLinkLocalUnicast()) {
				i.published[a] = true
				h.system.Directory.AddAddress(h.Name, a, cma.Neighbour{PKey: i.PKey(), Adapter: i.only})
			}
		}
		linkLocal = netip.PrefixFrom(ipoib.LinkLocal(i.ports[0].GUID(0)), 64)
	})
	if mtu := i.MTU(); mtu != i.mtu {
		i.mtu, err = mtu, h.ns.SetMTU(l.Index, mtu)
	}
	if up := i.Station().Up(); up != i.carrier {
		i.carrier, err = up, errors.Join(err, i.device.SetCarrier(up))
	}
	// The kernel drops this address when the interface goes down, and cannot make it again.
	if was := i.linkLocal; l.Up() != was {
		if i.linkLocal = l.Up(); i.linkLocal {
			err = errors.Join(err, unlessNoIPv6(h.ns.AddAddress(l.Index, linkLocal)))
		}
	}
	return err
}

// describe returns what Linux's driver would tell of the interface.
func (i *ibInterface) describe() *netdev.IPoIB {
	return &netdev.IPoIB{
		PKey: uint16(i.PKey()), Address: i.Address(), Broadcast: i.BroadcastAddress(), Connected: i.Connected(),
		Parent: cmp.Or(i.parent, i).device.Index,
	}
}

func unlessNoIPv6(err error) error {
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EACCES) {
		return nil
	}
	return err
}
