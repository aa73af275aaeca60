//go:build linux

package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/gateway/ethernet"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/linux/netdev"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/topology"
)

const (
	lanMTU = 9000
	// electionPatience bounds the wait for a gateway to become active.
	electionPatience = 2 * clock.Second
)

// A lan is the far side of the gateways: an Ethernet switch, and one machine on it. That
// has the trunk eth0, and eth0.N for each VLAN N, since a kernel may lack 802.1Q.
type lan struct {
	*Station
	bridge   ether.Bridge
	gateways []*Gateway
	elected  fabric.Signal
	// trunk is eth0, once there is one. It belongs to the fabric's lock.
	trunk *netdev.Device
	// devices has the machine's interface in each VLAN. It belongs to the system's lock.
	devices map[ether.VLAN]*netdev.Device
}

// switchMAC names the LAN's switch. newMAC never gives it.
var switchMAC = ether.LocalMAC(ourMACs)

// mirror shows a frame of the switch's own on eth0, for those who capture there.
func (l *lan) mirror(p *netqp.Packet) {
	if l.trunk == nil {
		p.Free()
	} else {
		l.trunk.Deliver(p)
	}
}

// A Gateway is one of the fabric's. Its methods need the fabric's lock.
type Gateway struct {
	*ethernet.Gateway
	Name string
}

// hubOf returns a VLAN's hub, which is in the partition that has the VLAN, or else the default one.
func (s *System) hubOf(vlan ether.VLAN) eoib.Hub {
	if key, bound := s.bound.Load(vlan); bound {
		return eoib.Hub{PKey: key.(wire.PKey) | fullMember, VLAN: vlan}
	}
	for _, p := range s.fabric.Topology.Policy().Partitions {
		if ether.VLAN(p.VLAN) == vlan {
			return eoib.Hub{PKey: wire.PKey(p.PKey) | fullMember, VLAN: vlan}
		}
	}
	return eoib.Hub{PKey: wire.DefaultPKey, VLAN: vlan}
}

// hasGateways reports whether the LAN is in this process.
func (s *System) hasGateways() (bool, error) {
	all, here := s.fabric.Topology.Gateways, 0
	for _, g := range all {
		if node, _ := s.fabric.Index.Node(g.Name); s.Here(node) {
			here++
		}
	}
	if here != 0 && here != len(all) {
		return false, errors.New("the gateways share one LAN, so they must be in one part of the fabric: put them on one switch")
	}
	return here != 0, nil
}

func (s *System) startLAN() (err error) {
	l := &lan{bridge: ether.Bridge{Clock: &s.fabric.Clock}, devices: map[ether.VLAN]*netdev.Device{}}
	if l.Station, err = s.addStation(topology.LANName); err != nil {
		return err
	}
	s.lan = l
	// One machine is in every VLAN, and must answer in each for that VLAN alone.
	if err := l.ns.SetSysctl("ipv4/conf/all/arp_ignore", "1"); err != nil {
		return err
	}
	s.fabric.Do(func() {
		for _, g := range s.fabric.Topology.Gateways {
			err = errors.Join(err, s.startGateway(g))
		}
	})
	for _, p := range s.partitions {
		if p.number == 0 || p.VLAN != 0 {
			hub := eoib.Hub{PKey: p.pkey(), VLAN: ether.VLAN(p.VLAN)}
			err = errors.Join(err, s.carry(ethernet.Network{Hub: hub, IPoIB: true, Scope: p.Scope, Router: lanAddress(p.number)}))
		}
	}
	for _, p := range s.fabric.Topology.Policy().Partitions {
		err = errors.Join(err, s.carry(ethernet.Network{Hub: s.hubOf(ether.VLAN(p.VLAN))}))
	}
	if err == nil {
		s.AwaitGateway()
	}
	return err
}

// startGateway is called with the fabric's lock.
func (s *System) startGateway(described topology.Gateway) error {
	node, _ := s.fabric.Index.Node(described.Name) // a valid fabric has it
	var ports []*madport.Port
	for _, p := range s.fabric.Adapter(node).Ports[1:] {
		ports = append(ports, madport.Of(p))
	}
	cm, err := ibcm.New(ports)
	if err != nil {
		return fmt.Errorf("%s: %w", described.Name, err)
	}
	l := s.lan
	bundle := &ether.Bundle{Cables: make([]ether.Cable, cmp.Or(described.Links, 1)), MTU: lanMTU}
	bundle.Receive[1] = l.bridge.Trunk(bundle.From(1)).Input
	g := ethernet.New(ethernet.Config{CM: cm, Priority: described.Priority, Uplink: bundle, Seeking: s.wake, Changed: l.elected.Wake})
	bundle.Mirror = l.mirror
	bundle.Start(&s.fabric.Clock, [2]ether.MAC{g.MAC(), switchMAC}, uint16(len(l.gateways)+1))
	l.gateways = append(l.gateways, &Gateway{g, described.Name})
	return nil
}

// carry has the gateways and the far side take a VLAN, if they have not yet. It is called with s.mu.
func (s *System) carry(n ethernet.Network) error {
	l := s.lan
	if l == nil || l.devices[n.VLAN] != nil {
		return nil
	}
	name := "eth0"
	if n.VLAN != 0 {
		name = fmt.Sprintf("eth0.%d", n.VLAN)
	}
	device, err := l.addEthernet(s.pump, name, s.newMAC(), lanMTU, n.Router)
	if err != nil {
		return fmt.Errorf("%s: %w", topology.LANName, err)
	}
	l.devices[n.VLAN] = device
	s.fabric.Do(func() {
		deliver := func(p *netqp.Packet) {
			if ethernet.IsHello(p.Data) {
				p.Free()
			} else {
				device.Deliver(p)
			}
		}
		if n.VLAN == 0 {
			l.trunk = device
			device.Start(l.bridge.Trunk(deliver).Input)
		} else {
			device.Start(l.bridge.Access(n.VLAN, deliver).Input)
		}
		for _, g := range l.gateways {
			g.Carry(n)
		}
	})
	return nil
}

// Gateways returns the gateways, in the order of the fabric file.
func (s *System) Gateways() []*Gateway {
	if s.lan == nil {
		return nil
	}
	return s.lan.gateways
}

// AwaitGateway waits, for a short while at most, until a gateway is active.
func (s *System) AwaitGateway() {
	s.await(&s.lan.elected, electionPatience, func() bool {
		return slices.ContainsFunc(s.lan.gateways, func(g *Gateway) bool { return g.Role() == ethernet.Active && g.Uplink.Up() })
	})
}

func (l *lan) close() {
	l.system.fabric.Do(func() {
		for _, g := range l.gateways {
			g.Close()
		}
	})
	closeDevices(l.devices)
}

// Bind puts an unused VLAN in a partition that was made while the fabric runs, for good, and
// has the gateways carry it.
func (s *System) Bind(vlan ether.VLAN, key wire.PKey) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if vlan == 0 || vlan > ether.MaxVLAN {
		return fmt.Errorf("a tenant's VLAN is 1 to %d, not %d", ether.MaxVLAN, vlan)
	}
	old := s.hubOf(vlan).PKey
	inUse := s.lan != nil && s.lan.devices[vlan] != nil || slices.ContainsFunc(s.vnics, func(v *vnic) bool { return v.VLAN == vlan })
	if old.Base() != key && (inUse || old != wire.DefaultPKey) {
		return fmt.Errorf("VLAN %d belongs to partition %#04x; choose another", vlan, uint16(old.Base()))
	}
	s.bound.Store(vlan, key)
	return s.carry(ethernet.Network{Hub: s.hubOf(vlan)})
}
