//go:build linux

package isolate

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/gateway/ethernet"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

const (
	vnicMTU  = 1500
	maxVNICs = 4096
)

var (
	interfaceName = regexp.MustCompile(`^\w[\w.-]{0,14}$`)
	guestName     = regexp.MustCompile(`^\w[\w.-]{0,62}$`)
)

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
	// nic belongs to the fabric's lock. It is nil once the interface is removed.
	nic *eoib.NIC
}

// AddVNIC makes a virtual adapter, and its guest if that is new.
func (s *System) AddVNIC(described VNIC) (VNICState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, err := s.host(described.Host)
	if err != nil {
		return VNICState{}, err
	}
	v := &vnic{VNIC: described}
	if err := errors.Join(s.checkVNIC(described), h.checkMember(described.VLAN)); err != nil {
		return VNICState{}, err
	}
	for v.MAC == (ether.MAC{}) || s.macOwner(v.MAC, v.VLAN) != nil {
		v.MAC = s.newMAC()
	}
	if err := s.carry(ethernet.Network{Hub: s.hubOf(v.VLAN)}); err != nil {
		return VNICState{}, err
	}
	owner, err := s.ownerOf(v, h)
	if err != nil {
		return VNICState{}, err
	}
	if v.device, err = owner.addEthernet(s.pump, v.Name, v.MAC, vnicMTU, v.Address); err != nil {
		return VNICState{}, fmt.Errorf("%s: %w", v.Owner(), err)
	}
	s.vnics = append(s.vnics, v)
	h.plug(v)
	v.device.Start(func(p *netqp.Packet) {
		if v.nic != nil {
			v.nic.Input(p)
		}
	})
	return s.states(v)[0], nil
}

func (s *System) checkVNIC(v VNIC) error {
	switch other := s.macOwner(v.MAC, v.VLAN); {
	case !interfaceName.MatchString(v.Name):
		return fmt.Errorf("%q cannot name an interface: use up to 15 letters, digits, '_', '.' and '-'", v.Name)
	case v.Guest != "" && !guestName.MatchString(v.Guest):
		return fmt.Errorf("%q cannot name a guest: use up to 63 letters, digits, '_', '.' and '-'", v.Guest)
	case position(s.fabric.Hosts(), v.Guest) >= 0 || v.Guest == topology.LANName:
		return fmt.Errorf("the name %s is in use, so a guest cannot have it", v.Guest)
	case v.VLAN > ether.MaxVLAN:
		return fmt.Errorf("a VLAN is 1 to %d, or 0 for none, not %d", ether.MaxVLAN, v.VLAN)
	case v.MAC.IsGroup():
		return fmt.Errorf("%v is the address of a group: the first byte of an interface's is even", v.MAC)
	case other != nil:
		return fmt.Errorf("%v is already the address of %s on %s", v.MAC, other.Name, other.Owner())
	case len(s.vnics) == maxVNICs:
		return fmt.Errorf("the fabric already has its limit of %d virtual adapters", maxVNICs)
	}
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
		guest.host = h
	}
	if guest.host != h {
		return nil, fmt.Errorf("%s runs on %s, not on %s", v.Guest, guest.host.Name, h.Name)
	}
	return &guest.space, nil
}

// checkMember refuses a VLAN whose partition the manager has kept the host out of.
func (h *Host) checkMember(vlan ether.VLAN) (err error) {
	pkey := h.system.hubOf(vlan).PKey
	h.system.fabric.Do(func() {
		if h.hasActivePort() && !h.canUse(pkey) {
			err = fmt.Errorf("VLAN %d is in partition %#04x, and %s is not", vlan, uint16(pkey.Base()), h.Name)
		}
	})
	return err
}

// hasActivePort is called with the fabric's lock.
func (h *Host) hasActivePort() bool {
	return slices.ContainsFunc(h.cm.Ports, func(p *ibcm.Port) bool { return p.State == link.Active })
}

// plug moves v to the host's bridge, and waits until that is on the VLAN's hub.
func (h *Host) plug(v *vnic) {
	hub := h.system.hubOf(v.VLAN)
	h.system.fabric.Do(func() {
		if v.unplug(); h.bridge == nil {
			h.bridge = eoib.NewSwitch(h.cm.Ports)
			h.bridge.Joined = h.changed.Wake
		}
		v.Host, v.nic = h.Name, h.bridge.Plug(hub, v.MAC, v.device.Deliver)
	})
	h.system.await(&h.changed, joinPatience, func() bool { return v.nic.Station().Up() || !h.canUse(hub.PKey) })
}

// unplug is called with the fabric's lock.
func (v *vnic) unplug() {
	if v.nic != nil {
		v.nic.Unplug()
		v.nic = nil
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
	own := slices.DeleteFunc(slices.Clone(s.vnics), func(v *vnic) bool { return v.Guest != name })
	for _, v := range own {
		if err := h.checkMember(v.VLAN); err != nil {
			return err
		}
	}
	for _, v := range own {
		h.plug(v)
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
	s.fabric.Do(v.unplug)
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
	s.fabric.Do(func() {
		for i, v := range vnics {
			states[i] = VNICState{v.VNIC, v.nic.Station().Up()}
		}
	})
	return states
}

func (s *System) closeVNICs() {
	devices := map[*vnic]*netdev.Device{}
	s.fabric.Do(func() {
		for _, v := range s.vnics {
			v.unplug()
			devices[v] = v.device
		}
	})
	s.vnics = nil
	closeDevices(devices)
}
