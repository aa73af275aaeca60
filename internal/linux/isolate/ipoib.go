//go:build linux

package isolate

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

// An ibInterface is ib0 or one of its children. The kernel's side is a TUN, which
// carries bare IP packets, so finding neighbours is left to the ipoib.Interface.
type ibInterface struct {
	*ipoib.Interface
	host   *Host
	device *netdev.Device
	// expected is set if the fabric file gives the partition a broadcast group.
	expected bool

	// These are what the kernel was last told.
	mtu       int
	carrier   bool
	linkLocal bool
	published map[netip.Prefix]bool
}

// addInterface is called with h.mu. The address need not be valid.
func (h *Host) addInterface(name string, p partition, address netip.Prefix) error {
	s := h.system
	device, err := h.ns.NewDevice(s.pump, name, netdev.InfiniBand)
	if err != nil {
		return err
	}
	i := &ibInterface{host: h, device: device, expected: p.IPoIB, published: map[netip.Prefix]bool{}}
	config := ipoib.Config{
		CM: h.cm, Ports: h.cm.Ports, PKey: p.pkey(), Scope: p.Scope,
		Connected: s.fabric.Topology.IPoIB.Mode == topology.ConnectedMode,
	}
	s.fabric.Do(func() {
		i.Interface = ipoib.NewInterface(config, ipoib.Stack{Deliver: device.Deliver, Changed: i.changed, Seeking: s.wake})
	})
	h.interfaces = append(h.interfaces, i)
	device.Start(i.output)
	_ = h.ns.NoLinkLocal(device.Index) // it fails if the kernel has no IPv6
	if err = errors.Join(device.SetCarrier(false), h.ns.SetUp(device.Index)); err == nil && address.IsValid() {
		err = h.ns.AddAddress(device.Index, address)
	}
	return err
}

// removeInterface is called with h.mu.
func (h *Host) removeInterface(i *ibInterface) {
	h.interfaces = slices.DeleteFunc(h.interfaces, func(other *ibInterface) bool { return other == i })
	h.system.fabric.Do(i.Close)
	h.complain(i.device.Close())
}

// changed and output are called with the fabric's lock.
func (i *ibInterface) changed() {
	i.host.changed.Wake()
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
	var settings ipoib.Settings
	if l.Up() {
		settings.Addresses, settings.Groups = l.Addresses, groups
		for _, r := range l.Routes {
			settings.Routes = append(settings.Routes, ipoib.Route(r))
		}
	}
	var (
		mtu       int
		up        bool
		linkLocal netip.Prefix
	)
	h.system.fabric.Do(func() {
		i.Configure(settings)
		for _, a := range l.Addresses {
			// The children have the link-local address of ib0, which is to stand for that.
			if !i.published[a] && (i == h.interfaces[0] || !a.Addr().IsLinkLocalUnicast()) {
				i.published[a] = true
				h.system.publish(h.Name, a, i.PKey())
			}
		}
		mtu, up = i.MTU(), i.Station().Up()
		linkLocal = netip.PrefixFrom(ipoib.LinkLocal(h.cm.Ports[0].GUID(0)), 64)
	})
	if mtu != i.mtu {
		i.mtu, err = mtu, h.ns.SetMTU(l.Index, mtu)
	}
	if up != i.carrier {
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

func unlessNoIPv6(err error) error {
	if errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EACCES) {
		return nil
	}
	return err
}
