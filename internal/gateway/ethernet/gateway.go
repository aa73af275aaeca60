package ethernet

import (
	"net/netip"
	"slices"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
	"github.com/softib/softib/internal/ulp/eoib"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/netqp"
)

// Config describes a Gateway.
type Config struct {
	// Stack is the LAN's, which all its gateways share.
	Stack *netqp.Stack
	// CM is that of the gateway's adapter.
	CM *ibcm.Manager
	// Priority decides among gateways that could become active. The highest wins.
	Priority uint8
	// Uplink is the cables to the LAN. The gateway is its end 0, and stops it when it is closed.
	Uplink *ether.Bundle
	// Seeking, if set, is told of each address that the gateway asks IPoIB hosts for.
	Seeking func(netip.Addr)
	// Changed, if set, is called when the gateway's role does.
	Changed func()
}

// A Network is one VLAN that a gateway carries.
type Network struct {
	eoib.Hub
	// IPoIB bridges the partition's IPoIB too, whose groups have the given scope.
	IPoIB bool
	Scope uint8
	// Router, if valid, is on the LAN, and is given IPoIB's packets for beyond its subnet.
	// They do not say which next hop their sender meant.
	Router netip.Prefix
}

// A Gateway joins a fabric to a LAN.
type Gateway struct {
	Config
	guid     wire.GUID
	mac      ether.MAC
	bridge   ether.Bridge
	trunk    *ether.Port
	toLAN    func(*netqp.Packet)
	networks []*network
	election
}

type network struct {
	Network
	hub   *eoib.Link
	port  *ether.Port
	proxy *proxy // nil without IPoIB
	loop
}

// New starts a gateway with no networks.
func New(c Config) *Gateway {
	g := &Gateway{Config: c, toLAN: c.Uplink.From(0)}
	c.Stack.InFabric(func() { g.guid = c.CM.Ports[0].GUID(0) })
	g.mac = ether.LocalMAC(uint64(g.guid))
	g.bridge.Clock = &g.Stack.Clock
	g.trunk = g.bridge.Trunk(g.toLAN)
	c.Uplink.Receive[0] = g.fromLAN
	g.startElection()
	return g
}

// MAC returns the gateway's address on the LAN, where it stands for all IPoIB hosts.
func (g *Gateway) MAC() ether.MAC { return g.mac }

// Carry adds a network, unless the gateway has its VLAN already.
func (g *Gateway) Carry(wanted Network) {
	if slices.ContainsFunc(g.networks, func(n *network) bool { return n.VLAN == wanted.VLAN }) {
		return
	}
	n := &network{Network: wanted}
	n.hub = eoib.NewLink(g.Stack, g.CM.Ports, n.Hub, func(p *netqp.Packet) { g.fromHub(n, p) }, func() {
		if g.role == Active {
			n.port.Announce()
		}
	})
	n.port = g.bridge.Access(n.VLAN, func(p *netqp.Packet) {
		if n.looped(g.Stack.Clock.Now()) {
			p.Free()
		} else {
			g.watchForStorm(n)
			n.hub.Transmit(p)
		}
	})
	if n.IPoIB {
		n.proxy = newProxy(g, wanted)
	}
	g.networks = append(g.networks, n)
}

// Drop stops carrying a VLAN, if the gateway has it.
func (g *Gateway) Drop(vlan ether.VLAN) {
	if i := slices.IndexFunc(g.networks, func(n *network) bool { return n.VLAN == vlan }); i >= 0 {
		n := g.networks[i]
		g.networks = slices.Delete(g.networks, i, i+1)
		if n.port.Remove(); n.proxy != nil {
			n.proxy.stop()
			n.proxy.port.Remove()
		}
		n.close()
	}
}

// A NetworkState says how one VLAN fares.
type NetworkState struct {
	Network
	// Joined is set if the gateway is on the hub, and Looped if it has found another way to the LAN there.
	Joined, Looped bool
}

// Networks returns the VLANs that the gateway carries.
func (g *Gateway) Networks() []NetworkState {
	states := make([]NetworkState, len(g.networks))
	for i, n := range g.networks {
		states[i] = NetworkState{n.Network, n.hub.Station().Up(), n.looped(g.Stack.Clock.Now())}
	}
	return states
}

func (g *Gateway) fromLAN(p *netqp.Packet) {
	vlan, ok := ether.Untag(p)
	if ok && ether.Frame(p.Data).Type() == typeHello {
		g.onHello(p.Data)
		ok = false
	}
	if ok && g.role == Standby {
		for _, n := range g.networks {
			if n.VLAN == vlan && n.proxy != nil {
				n.proxy.overhear(p.Data)
			}
		}
	}
	if !ok || g.role != Active {
		p.Free()
		return
	}
	ether.Tag(p, vlan)
	g.trunk.Input(p)
}

func (g *Gateway) fromHub(n *network, p *netqp.Packet) {
	switch f := ether.Frame(p.Data); {
	case f.Type() == typeHello && f.Source() == g.mac:
		g.onLoop(n, p)
	case g.role == Active && f.Type() != typeHello && !n.looped(g.Stack.Clock.Now()):
		g.watchForStorm(n)
		n.port.Input(p)
	default:
		p.Free()
	}
}

// takeOver makes all that the last active gateway taught others lead here.
func (g *Gateway) takeOver() {
	for _, n := range g.networks {
		notice := ether.TopologyChange(g.mac)
		ether.Tag(notice, n.VLAN)
		g.toLAN(notice)
		n.hub.Transmit(ether.TopologyChange(g.mac))
		if n.proxy != nil {
			n.proxy.start()
		}
	}
}

func (g *Gateway) standDown() {
	g.bridge.Clear()
	for _, n := range g.networks {
		if n.proxy != nil {
			n.proxy.stop()
		}
	}
}

// Close ends the gateway.
func (g *Gateway) Close() {
	g.Stack.Clock.Stop(&g.tick)
	g.Uplink.Stop()
	g.role = Down
	g.standDown()
	for _, n := range g.networks {
		n.close()
	}
}

func (n *network) close() {
	if n.hub.Close(); n.proxy != nil {
		n.proxy.link.Close()
	}
}
