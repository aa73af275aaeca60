package ethernet

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/softib/softib/internal/cluster"
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/ipoib"
	"github.com/softib/softib/internal/ulp/netqp"
	"github.com/softib/softib/internal/ulp/netqp/netqptest"
	"github.com/softib/softib/topology"
)

const tenants = 32

// A rig is a virtual fabric whose first host is a gateway. The test is its LAN.
type rig struct {
	*cluster.Cluster
	t       testing.TB
	stack   *netqp.Stack
	lan     ether.Bridge
	trunk   *ether.Port
	frames  []*netqp.Packet // those that have reached the trunk
	gateway *Gateway
}

func tenant(i int) eoib.Hub { return eoib.Hub{PKey: wire.PKey(0x8000 + i), VLAN: ether.VLAN(100 + i)} }

func newRig(t testing.TB, networks ...Network) *rig {
	t.Helper()
	var text strings.Builder
	text.WriteString("version: 1\nleaf-spine: {leaves: 3, spines: 1, hosts-per-leaf: 4}\npartitions:\n  - {name: default, ipoib: true, full: ALL}\n")
	for i := 1; i <= tenants; i++ {
		fmt.Fprintf(&text, "  - {name: t%d, pkey: %d, ipoib: true, full: ALL}\n", i, i)
	}
	topo, err := topology.Parse("rig.yaml", []byte(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	c, err := cluster.Start(t.Context(), topo, cluster.Options{Engine: fabric.Options{Virtual: true}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	r := &rig{Cluster: c, t: t, stack: netqptest.NewStack(c.Fabric)}
	r.lan.Clock = &r.stack.Clock
	r.run(clock.Second, func() {
		r.trunk = r.lan.Trunk(func(p *netqp.Packet) {
			if !IsHello(p.Data) {
				r.frames = append(r.frames, p)
			}
		})
		r.gateway = r.addGateway(1, 0, networks...)
	})
	return r
}

func (r *rig) cm(host int) *ibcm.Manager {
	h, err := r.Directory.CM(fmt.Sprint("node", host))
	if err != nil {
		r.t.Fatal(err)
	}
	return h.CM
}

func (r *rig) addGateway(host int, priority uint8, networks ...Network) *Gateway {
	bundle := &ether.Bundle{Cables: make([]ether.Cable, 1), MTU: 9000}
	bundle.Receive[1] = r.lan.Trunk(bundle.From(1)).Input
	g := New(Config{Stack: r.stack, CM: r.cm(host), Priority: priority, Uplink: bundle})
	bundle.Start(&r.stack.Clock, [2]ether.MAC{g.MAC(), lanMAC}, uint16(host))
	for _, n := range networks {
		g.Carry(n)
	}
	return g
}

// run calls f, and lets time pass.
func (r *rig) run(span clock.Time, f func()) {
	r.frames = nil
	r.stack.Do(f)
	r.RunUntil(r.Clock.Now()+span, nil)
}

func (r *rig) inject(vlan ether.VLAN, p *netqp.Packet, to, from ether.MAC, kind inet.EtherType) {
	ether.Tag(ether.Wrap(p, to, from, kind), vlan)
	r.trunk.Input(p)
}

var (
	defaultHub = eoib.Hub{PKey: wire.DefaultPKey}
	lanMAC     = ether.LocalMAC(1 << 32)
	hostIP     = netip.MustParsePrefix("10.0.0.2/8")
	lanIP      = netip.MustParseAddr("10.0.0.1")
)

func (r *rig) addHost(pkey wire.PKey, deliver func(*netqp.Packet)) *ipoib.Interface {
	cm := r.cm(5)
	i := ipoib.NewInterface(ipoib.Config{Stack: r.stack, CM: cm, Ports: cm.Ports, PKey: pkey}, ipoib.IPLayer{Deliver: deliver, Changed: func() {}})
	i.Configure(ipoib.Settings{Addresses: []netip.Prefix{hostIP}})
	return i
}

// datagram returns an IPv4 packet. Nothing here looks at its header's checksum.
func datagram(protocol byte, from, to netip.Addr, payload ...byte) *netqp.Packet {
	header := []byte{0x45, 0, 0, byte(20 + len(payload)), 0, 0, 0, 0, 1, protocol, 0, 0}
	return netqp.PacketOf(append(append(append(header, from.AsSlice()...), to.AsSlice()...), payload...))
}

func TestEachPartitionHasItsOwnVLAN(t *testing.T) {
	var networks []Network
	for i := 1; i <= tenants; i++ {
		networks = append(networks, Network{Hub: tenant(i), IPoIB: true})
	}
	r, got := newRig(t, networks...), map[int][]byte{}
	r.run(clock.Second, func() {
		for i := 1; i <= tenants; i++ { // all with the same address
			r.addHost(tenant(i).PKey, func(p *netqp.Packet) { got[i] = append(got[i], p.Data[20]) })
		}
	})
	r.run(clock.Second, func() {
		for i := 1; i <= tenants; i++ {
			r.inject(tenant(i).VLAN, datagram(17, lanIP, hostIP.Addr(), byte(i)), r.gateway.MAC(), lanMAC, inet.TypeIPv4)
		}
	})
	for i := 1; i <= tenants; i++ {
		if len(got[i]) != 1 || got[i][0] != byte(i) {
			t.Errorf("partition %d got the packets of %v", i, got[i])
		}
	}
}

func TestThousandVNICsOnOneGateway(t *testing.T) {
	const count, hosts = 1000, 10
	r := newRig(t, Network{Hub: defaultHub})
	nics, got := make([]*eoib.NIC, count), make([]int, count)
	r.run(clock.Second, func() {
		var switches [hosts]*eoib.Switch
		for i := range switches {
			switches[i] = eoib.NewSwitch(r.stack, r.cm(2+i).Ports)
		}
		for i := range nics {
			nics[i] = switches[i%hosts].Plug(defaultHub, ether.LocalMAC(uint64(i)), func(p *netqp.Packet) {
				if ether.Frame(p.Data).Type() == inet.TypeIPv4 {
					got[i]++
				}
				p.Free()
			})
		}
	})
	r.run(clock.Millisecond, func() {
		for i := range nics {
			r.inject(0, netqp.NewPacket(1), ether.LocalMAC(uint64(i)), lanMAC, inet.TypeIPv4)
		}
	})
	r.run(clock.Millisecond, func() {
		for i, nic := range nics {
			nic.Input(ether.Wrap(netqp.NewPacket(1), lanMAC, ether.LocalMAC(uint64(i)), inet.TypeIPv4))
		}
	})
	for i, n := range got {
		if n != 1 {
			t.Fatalf("adapter %d got %d frames, where one was for it", i, n)
		}
	}
	if len(r.frames) != count {
		t.Errorf("%d answers reached the LAN", len(r.frames))
	}
}

func TestOnlyWantedGroupsReachTheLAN(t *testing.T) {
	r, group := newRig(t, Network{Hub: defaultHub, IPoIB: true}), netip.MustParseAddr("239.0.0.1")
	var host *ipoib.Interface
	r.run(clock.Second, func() { host = r.addHost(wire.DefaultPKey, (*netqp.Packet).Free) })
	report := func(kind, sum0, sum1 byte) func() {
		return func() {
			r.inject(0, datagram(2, lanIP, group, kind, 0, sum0, sum1, 239, 0, 0, 1), groupMAC(group), lanMAC, inet.TypeIPv4)
		}
	}
	join, leave := report(0x16, 0xFA, 0xFD), report(0x17, 0xF9, 0xFD)
	for _, c := range []struct {
		what string
		act  func()
		wait clock.Time
		want int
	}{
		{"before a report", func() {}, 0, 0},
		{"after a report", join, clock.Second, 1},
		{"after a leave", leave, 2 * lastCall, 0},
		{"after a leave that another member answers", func() { join(); leave(); join() }, 2 * lastCall, 1},
		{"after long silence", func() {}, membership, 0},
	} {
		r.run(c.wait, c.act)
		r.run(clock.Millisecond, func() { host.Output(datagram(17, hostIP.Addr(), group)) })
		if len(r.frames) != c.want {
			t.Errorf("%s, the LAN got %d frames", c.what, len(r.frames))
		}
	}
}

func TestGatewayYieldsToAnotherBridge(t *testing.T) {
	hub := tenant(1)
	r := newRig(t, Network{Hub: hub})
	var (
		rogue *eoib.NIC
		port  *ether.Port
	)
	r.run(2*probeEvery*helloInterval, func() {
		port = r.lan.Access(hub.VLAN, func(p *netqp.Packet) { rogue.Input(p) })
		rogue = eoib.NewSwitch(r.stack, r.cm(7).Ports).Plug(hub, ether.LocalMAC(7), port.Input) // its announcement starts a storm
	})
	if n := len(r.frames); n == 0 || n > 1000 {
		t.Errorf("the storm had %d frames", n)
	}
	r.run(clock.Second, func() { r.inject(hub.VLAN, netqp.NewPacket(1), ether.Broadcast, lanMAC, inet.TypeIPv4) })
	if !r.gateway.Networks()[0].Looped || len(r.frames) != 0 {
		t.Errorf("%+v, and %d frames came back", r.gateway.Networks(), len(r.frames))
	}
	if r.run(2*loopHold, func() { port.Remove(); rogue.Unplug() }); r.gateway.Networks()[0].Looped {
		t.Error("the gateway stays blocked")
	}
}

func TestOneGatewayIsActive(t *testing.T) {
	n := Network{Hub: defaultHub}
	r := newRig(t, n)
	var good, best *Gateway
	for _, c := range []struct {
		what string
		act  func()
		want string
	}{
		{"better ones come", func() { good, best = r.addGateway(2, 1, n), r.addGateway(3, 2, n) }, "active standby standby"},
		{"the first fails", func() { r.gateway.Uplink.Pull(0, true) }, "down standby active"},
		{"it comes back", func() { r.gateway.Uplink.Pull(0, false) }, "standby standby active"},
		{"two are active", func() { good.become(Active) }, "standby standby active"},
	} {
		r.run(clock.Second, c.act)
		if got := fmt.Sprint(r.gateway.Role(), good.Role(), best.Role()); got != c.want {
			t.Errorf("%s: %s, want %s", c.what, got, c.want)
		}
	}
}

func TestStandbyFindsIPv6HostsAtOnce(t *testing.T) {
	network, near, far := Network{Hub: defaultHub, IPoIB: true}, netip.MustParsePrefix("2001:db8::2/64"), netip.MustParseAddr("2001:db8::1")
	r := newRig(t, network)
	var standby *Gateway
	r.run(clock.Second, func() {
		standby = r.addGateway(2, 0, network)
		r.addHost(wire.DefaultPKey, (*netqp.Packet).Free).Configure(ipoib.Settings{Addresses: []netip.Prefix{near}})
	})
	advertiser := func() (mac ether.MAC) {
		for _, p := range r.frames {
			if ip := inet.ParseIP(ether.Frame(p.Data).Payload()); ip != nil {
				if d, ok := inet.Ethernet.ParseDiscovery(ip); ok && d.Advertisement && d.Target == near.Addr() {
					mac = ether.MAC(d.Hardware)
				}
			}
		}
		return mac
	}
	r.run(clock.Second, func() {
		d := inet.Discovery{Source: far, Destination: inet.SolicitedNode(near.Addr()), Target: near.Addr(), Hardware: lanMAC[:]}
		r.inject(0, inet.Ethernet.Discovery(d), groupMAC(d.Destination), lanMAC, inet.TypeIPv6)
	})
	if got := advertiser(); got != r.gateway.MAC() {
		t.Errorf("the host is said to be at %v", got)
	}
	r.run(clock.Second, func() { r.gateway.Uplink.Pull(0, true) })
	if got := advertiser(); got != standby.MAC() {
		t.Errorf("after the takeover the host is said to be at %v", got)
	}
}

// FuzzMessages sends the same bytes as an IPoIB message, an EoIB message and a frame on the LAN.
func FuzzMessages(f *testing.F) {
	f.Add(append([]byte{8, 6, 0, 0}, inet.InfiniBand.ARP(inet.ARP{SenderHardware: make([]byte, 20), Sender: lanIP, Target: hostIP.Addr()}).Data...))
	f.Add(append([]byte{0xC0, 0, 0, 0}, ether.Announcement(lanMAC).Data...))
	f.Add(ether.Wrap(datagram(17, lanIP, inet.Broadcast), ether.Broadcast, lanMAC, inet.TypeIPv4).Data)
	r := newRig(f, Network{Hub: defaultHub, IPoIB: true})
	var stations []*netqp.Station
	r.run(clock.Second, func() {
		r.addHost(wire.DefaultPKey, (*netqp.Packet).Free)
		stations = append(stations, r.addHost(wire.DefaultPKey, (*netqp.Packet).Free).Station(),
			eoib.NewLink(r.stack, r.cm(6).Ports, defaultHub, (*netqp.Packet).Free, func() {}).Station())
	})
	f.Fuzz(func(t *testing.T, data []byte) {
		data = data[:min(len(data), 9000)]
		r.run(clock.Millisecond, func() {
			for _, s := range stations {
				r.stack.Send(s.SendAll, netqp.PacketOf(data))
			}
			r.trunk.Input(netqp.PacketOf(data))
		})
		if !r.gateway.Networks()[0].Joined || !stations[0].Up() {
			t.Error("a message took a link down")
		}
	})
}
