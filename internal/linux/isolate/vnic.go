//go:build linux

package isolate

import (
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/softib/softib/internal/gateway/ethernet"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
)

const vnicMTU = 1500

// VNIC describes a virtual Ethernet adapter, which is on the bridge of a host.
type VNIC struct {
	Host string
	// Guest, unless empty, is the machine on that host that has the interface.
	Guest string
	Name  string
	VLAN  ether.VLAN
	// MAC may be zero, for one of our choosing. Address may be, for none.
	MAC     ether.MAC
	Address netip.Prefix
}

// Owner returns the name of the machine that has the interface.
func (v VNIC) Owner() string {
	if v.Guest != "" {
		return v.Guest
	}
	return v.Host
}

type vnic struct {
	VNIC
	device *netdev.Device
	// plug changes under the system's lock. The device's goroutine reads it without.
	plug atomic.Pointer[plug]
}

// A plug is a vnic's place on one host's bridge. Once it is unplugged, the NIC drops what it is given.
type plug struct {
	stack *netqp.Stack
	nic   *eoib.NIC
	input func([]*netqp.Packet)
}

// AddVNIC makes a virtual adapter, and its guest if that is new. The fabric's description has checked it.
func (s *System) AddVNIC(described VNIC) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, err := s.host(described.Host)
	if err != nil {
		return err
	}
	v := &vnic{VNIC: described}
	if other := s.macOwner(v.MAC, v.VLAN); other != nil {
		return fmt.Errorf("%v is already the address of %s on %s", v.MAC, other.Name, other.Owner())
	}
	for v.MAC == (ether.MAC{}) || s.macOwner(v.MAC, v.VLAN) != nil {
		v.MAC = s.newMAC()
	}
	if err := s.carry(ethernet.Network{Hub: s.hubOf(v.VLAN)}); err != nil {
		return err
	}
	owner, err := s.ownerOf(v, h)
	if err != nil {
		return err
	}
	if v.device, err = owner.addEthernet(v.Name, v.MAC, vnicMTU, v.Address); err != nil {
		return fmt.Errorf("%s: %w", v.Owner(), err)
	}
	s.vnics = append(s.vnics, v)
	h.plug(v)
	v.device.Start(func(packets []*netqp.Packet) { v.plug.Load().input(packets) })
	return nil
}

func (s *System) macOwner(mac ether.MAC, vlan ether.VLAN) *vnic {
	if i := slices.IndexFunc(s.vnics, func(v *vnic) bool { return v.MAC == mac && v.VLAN == vlan }); i >= 0 {
		return s.vnics[i]
	}
	return nil
}

// ownerOf returns the namespace that v goes in.
func (s *System) ownerOf(v *vnic, h *Host) (_ *space, err error) {
	if v.Guest == "" {
		return &h.space, nil
	}
	guest := s.stations[v.Guest]
	if guest == nil {
		if guest, err = s.addStation(v.Guest); err != nil {
			return nil, err
		}
	}
	guest.host = h
	return &guest.space, nil
}

// plug moves v to the host's bridge, and waits until that is on the VLAN's hub.
func (h *Host) plug(v *vnic) {
	hub := h.system.hubOf(v.VLAN)
	v.unplug()
	v.Host = h.Name
	var nic *eoib.NIC
	h.stack.Do(func() {
		if h.bridge == nil {
			h.bridge = eoib.NewSwitch(h.stack, h.cm.Ports)
			h.bridge.Joined = h.linkChanged
		}
		nic = h.bridge.Plug(hub, v.MAC, deliverTo(h.stack, v.Owner(), v.device))
		v.plug.Store(&plug{h.stack, nic, feed(h.stack, nic.Input)})
	})
	h.system.await(&h.changed, joinPatience, func() bool { return nic.Station().Up() || !canUse(h.cm.Ports, hub.PKey) })
}

func (v *vnic) unplug() {
	if p := v.plug.Load(); p != nil {
		p.stack.Do(p.nic.Unplug)
	}
}

// MoveGuest puts a guest on another host's bridge. Its programs and connections go on.
func (s *System) MoveGuest(name, to string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	guest := s.stations[name]
	if guest == nil || guest.host == nil {
		return fmt.Errorf("there is no guest %q; \"softib vnic list\" shows the guests", name)
	}
	h, err := s.host(to)
	if err != nil {
		return err
	}
	for _, v := range s.vnics {
		if v.Guest == name {
			h.plug(v)
		}
	}
	guest.host = h
	return nil
}

// RemoveVNIC removes an interface of a host or a guest.
func (s *System) RemoveVNIC(owner, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.vnics, func(v *vnic) bool { return v.Owner() == owner && v.Name == name })
	if i < 0 {
		return fmt.Errorf("%s has no virtual adapter %q; \"softib vnic list\" shows them", owner, name)
	}
	v := s.vnics[i]
	s.vnics = slices.Delete(s.vnics, i, i+1)
	v.unplug()
	return v.device.Close()
}

// A VNICState is a virtual adapter, and whether its host is on its hub.
type VNICState struct {
	VNIC
	Up bool
}

// VNICs returns the virtual adapters, oldest first.
func (s *System) VNICs() []VNICState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states(s.vnics...)
}

func (s *System) states(vnics ...*vnic) []VNICState {
	states := make([]VNICState, len(vnics))
	for i, v := range vnics {
		states[i] = VNICState{v.VNIC, v.plug.Load().nic.Station().Up()}
	}
	return states
}

func (s *System) closeVNICs() {
	devices := map[*vnic]*netdev.Device{}
	for _, v := range s.vnics {
		v.unplug()
		devices[v] = v.device
	}
	s.vnics = nil
	closeDevices(devices)
}
