//go:build linux

package isolate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	stack    *netqp.Stack
	bridge   ether.Bridge
	gateways []*Gateway
	// served is set while a gateway is active and has an uplink. It and its signal belong to the fabric's lock.
	served  bool
	elected fabric.Signal
	// toTrunk gives a frame to eth0, once there is one. It belongs to the stack's lock.
	toTrunk func(*netqp.Packet)
	// devices has the machine's interface in each VLAN. It belongs to the system's lock.
	devices map[ether.VLAN]*netdev.Device
	// ports has the switch port of each of those but the trunk. It belongs to the stack's lock.
	ports map[ether.VLAN]*ether.Port
}

// switchMAC names the LAN's switch. newMAC never gives it.
var switchMAC = ether.LocalMAC(ourMACs)

// mirror shows a frame of the switch's own on eth0, for those who capture there.
func (l *lan) mirror(p *netqp.Packet) {
	if l.toTrunk == nil {
		p.Free()
	} else {
		l.toTrunk(p)
	}
}

// A Gateway is one of the fabric's. Its methods need the lock that EachGateway takes.
type Gateway struct {
	*ethernet.Gateway
	Name string
	// pulled is what SetUplinks was last given for it.
	pulled topology.CableSet
}

// hubOf returns a VLAN's hub, which is in the partition that has the VLAN, or else the default one.
// It is called with s.mu.
func (s *System) hubOf(vlan ether.VLAN) eoib.Hub {
	if key, bound := s.vlans[uint16(vlan)]; bound {
		return eoib.Hub{PKey: key | fullMember, VLAN: vlan}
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
	l := &lan{stack: netqp.NewStack(s.fabric, &s.tasks), devices: map[ether.VLAN]*netdev.Device{}, ports: map[ether.VLAN]*ether.Port{}}
	l.bridge.Clock = &l.stack.Clock
	if l.Station, err = s.addStation(topology.LANName); err != nil {
		return err
	}
	s.lan = l
	// One machine is in every VLAN, and must answer in each for that VLAN alone.
	if err := l.ns.SetSysctl("ipv4/conf/all/arp_ignore", "1"); err != nil {
		return err
	}
	l.stack.Do(func() {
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

// startGateway is called with the stack's lock.
func (s *System) startGateway(described topology.Gateway) error {
	node, _ := s.fabric.Index.Node(described.Name) // a valid fabric has it
	cm, err := fabric.Locked(s.fabric, func() (*ibcm.Manager, error) {
		var ports []*madport.Port
		for _, p := range s.fabric.Adapter(node).Ports[1:] {
			ports = append(ports, madport.Of(p))
		}
		return ibcm.New(ports)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", described.Name, err)
	}
	l := s.lan
	bundle := &ether.Bundle{Cables: make([]ether.Cable, cmp.Or(described.Links, 1)), MTU: lanMTU}
	bundle.Receive[1] = l.bridge.Trunk(bundle.From(1)).Input
	g := ethernet.New(ethernet.Config{Stack: l.stack, CM: cm, Priority: described.Priority, Uplink: bundle, Seeking: s.wake, Changed: l.noteRoles})
	bundle.Mirror = l.mirror
	bundle.Start(&l.stack.Clock, [2]ether.MAC{g.MAC(), switchMAC}, uint16(len(l.gateways)+1))
	l.gateways = append(l.gateways, &Gateway{Gateway: g, Name: described.Name})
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
	device, err := l.addEthernet(name, s.newMAC(), lanMTU, n.Router)
	if err != nil {
		return fmt.Errorf("%s: %w", topology.LANName, err)
	}
	l.devices[n.VLAN] = device
	toDevice := deliverTo(l.stack, topology.LANName, device)
	l.stack.Do(func() {
		deliver := func(p *netqp.Packet) {
			if ethernet.IsHello(p.Data) {
				p.Free()
			} else {
				toDevice(p)
			}
		}
		if n.VLAN == 0 {
			l.toTrunk = toDevice
			device.Start(feed(l.stack, l.bridge.Trunk(deliver).Input))
		} else {
			l.ports[n.VLAN] = l.bridge.Access(n.VLAN, deliver)
			device.Start(feed(l.stack, l.ports[n.VLAN].Input))
		}
		for _, g := range l.gateways {
			g.Carry(n)
		}
	})
	return nil
}

// EachGateway calls visit with each gateway, in the order of the fabric file, and with the lock of the LAN's stack.
func (s *System) EachGateway(visit func(int, *Gateway)) {
	if l := s.lan; l != nil {
		l.stack.Do(func() {
			for i, g := range l.gateways {
				visit(i, g)
			}
		})
	}
}

// SetUplinks pulls and plugs the gateways' Ethernet cables, and after a change waits as AwaitGateway does.
// The list has the gateways in the order of the fabric file.
func (s *System) SetUplinks(described []topology.Gateway) {
	changed := false
	s.EachGateway(func(i int, g *Gateway) {
		for cable := range g.Uplink.Cables {
			if pulled := described[i].Pulled.Has(cable + 1); pulled != g.pulled.Has(cable+1) {
				g.Uplink.Pull(cable, pulled)
				changed = true
			}
		}
		g.pulled = described[i].Pulled
	})
	if changed {
		s.AwaitGateway()
	}
}

// AwaitGateway waits, for a short while at most, until a gateway is active.
func (s *System) AwaitGateway() {
	l := s.lan
	l.stack.Do(l.noteRoles)
	s.await(&l.elected, electionPatience, func() bool { return l.served })
}

// noteRoles is called with the stack's lock.
func (l *lan) noteRoles() {
	served := slices.ContainsFunc(l.gateways, func(g *Gateway) bool { return g.Role() == ethernet.Active && g.Uplink.Up() })
	l.stack.InFabric(func() {
		l.served = served
		l.elected.Wake()
	})
}

func (l *lan) close() {
	l.stack.Do(func() {
		for _, g := range l.gateways {
			g.Close()
		}
	})
	closeDevices(l.devices)
}

// SetVLANs gives the key of each VLAN that is not in the default partition, and has the gateways carry
// those VLANs. They first drop any VLAN that has changed its partition, which must have no virtual adapter left.
func (s *System) SetVLANs(keys map[uint16]wire.PKey) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.vlans
	if s.vlans = keys; s.lan == nil {
		return nil
	}
	for vlan := range s.lan.devices {
		if old[uint16(vlan)] != keys[uint16(vlan)] {
			err = errors.Join(err, s.drop(vlan))
		}
	}
	for _, vlan := range slices.Sorted(maps.Keys(keys)) {
		err = errors.Join(err, s.carry(ethernet.Network{Hub: s.hubOf(ether.VLAN(vlan))}))
	}
	return err
}

// drop undoes carry. It is called with s.mu.
func (s *System) drop(vlan ether.VLAN) error {
	l := s.lan
	device := l.devices[vlan]
	delete(l.devices, vlan)
	l.stack.Do(func() {
		l.ports[vlan].Remove()
		delete(l.ports, vlan)
		for _, g := range l.gateways {
			g.Drop(vlan)
		}
	})
	return device.Close()
}
