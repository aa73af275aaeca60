//go:build linux

package isolate

import (
	"errors"
	"net/netip"
	"sync"

	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/linux/vfs"
	"github.com/softib/softib/internal/ulp/ether"
)

// A Station is a machine that has only Ethernet: a guest, or the one on the LAN.
type Station struct {
	space
	// host is where a guest runs. It belongs to the system's lock.
	host *Host
}

// addStation is called with s.mu.
func (s *System) addStation(name string) (*Station, error) {
	station := new(Station)
	if err := station.open(s, nil); err != nil {
		return nil, err
	}
	s.stations[name] = station
	return station, nil
}

// Station returns the station with a name, or nil.
func (s *System) Station(name string) *Station {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stations[name]
}

// Mount shows the station's interfaces under /sys.
func (s *Station) Mount(root vfs.Overlay) {
	s.mount(root, func(*netdev.Link) string { return "" })
}

const (
	ourMACs     = 0x0B1B << 24
	macsPerPart = 1 << 14
)

// newMAC returns an address that no other interface of ours has. It is called with s.mu.
func (s *System) newMAC() ether.MAC {
	s.macs++
	return ether.LocalMAC(ourMACs | s.macs)
}

// addEthernet makes an interface and brings it up. The address need not be valid.
func (s *space) addEthernet(name string, mac ether.MAC, mtu int, address netip.Prefix) (*netdev.Device, error) {
	device, err := s.ns.NewDevice(&s.system.tasks, name, netdev.Ethernet)
	if err != nil {
		return nil, err
	}
	_ = s.ns.SetSysctl("ipv6/conf/"+name+"/accept_dad", "0") // so that it works at once; there may be no IPv6
	err = errors.Join(s.ns.SetHardwareAddress(device.Index, mac[:]), s.ns.SetMTU(device.Index, mtu), s.ns.SetUp(device.Index))
	if err == nil && address.IsValid() {
		err = s.ns.AddAddress(device.Index, address)
	}
	if err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return device, nil
}

// closeDevices closes them all at once, since the kernel takes its time over each.
func closeDevices[K comparable](devices map[K]*netdev.Device) {
	var closing sync.WaitGroup
	for _, d := range devices {
		closing.Go(func() { d.Close() })
	}
	closing.Wait()
}
