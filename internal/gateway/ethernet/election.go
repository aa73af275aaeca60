package ethernet

import (
	"bytes"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/ulp/ether"
	"github.com/softib/softib/internal/ulp/inet"
	"github.com/softib/softib/internal/ulp/netqp"
)

// Each gateway that works sends hellos on the LAN. One becomes active when it has heard
// of no active or better one for a while, and stays so unless it hears a better one that
// is active too. A hello is its version, its sender's role, and that one's priority.
const (
	helloVersion = 1
	helloLen     = 3

	helloInterval = 100 * clock.Millisecond
	// missedHellos is how many may go unheard before their sender is taken to be gone.
	missedHellos = 3
	// probeEvery is how many ticks pass between hellos in the tagged VLANs, which only look for loops.
	probeEvery = 10
	loopHold   = missedHellos * probeEvery * helloInterval
)

// typeHello is the first type that IEEE 802 leaves for local experiments.
const typeHello inet.EtherType = 0x88B5

var allGateways = ether.MAC{0x03, 0, 0, 0, 0x0B, 0x1B}

// IsHello reports whether a frame, with a tag or without, is one of those between gateways.
func IsHello(f ether.Frame) bool { return f.Destination() == allGateways }

// A Role is a gateway's part on its LAN.
type Role uint8

// The roles.
const (
	// Down lacks the fabric or the LAN.
	Down Role = iota
	Standby
	// Active forwards. A LAN has one such gateway.
	Active
)

func (r Role) String() string { return [...]string{"down", "standby", "active"}[r] }

type election struct {
	role Role
	tick clock.Timer
	// ticks only grows. quiet counts those since a gateway with a better claim was heard.
	// Counting ticks and not time keeps a stall of the whole fabric from looking like silence.
	ticks, quiet int
}

// Role returns the gateway's role.
func (g *Gateway) Role() Role { return g.role }

func (g *Gateway) startElection() {
	g.tick.Fire = g.onTick
	g.Stack.Clock.After(&g.tick, 0)
}

func (g *Gateway) onTick() {
	g.Stack.Clock.After(&g.tick, helloInterval)
	g.ticks++
	g.quiet++
	switch {
	case !g.Uplink.Up() || !slices.ContainsFunc(g.networks, func(n *network) bool { return n.hub.Station().Up() }):
		g.become(Down)
		return
	case g.role == Down:
		g.become(Standby)
	case g.role == Standby && g.quiet > missedHellos:
		g.become(Active)
	}
	g.sendHello(0)
	if g.role == Active && g.ticks%probeEvery == 0 {
		for _, n := range g.networks {
			if n.VLAN != 0 {
				g.sendHello(n.VLAN)
			}
		}
	}
}

func (g *Gateway) become(role Role) {
	was := g.role
	if role == was {
		return
	}
	g.role, g.quiet = role, 0
	if role == Active {
		g.sendHello(0)
		g.takeOver()
	} else if was == Active {
		g.standDown()
	}
	if g.Changed != nil {
		g.Changed()
	}
}

func (g *Gateway) sendHello(vlan ether.VLAN) {
	p := ether.Wrap(netqp.PacketOf([]byte{helloVersion, byte(g.role), g.Priority}), allGateways, g.mac, typeHello)
	ether.Tag(p, vlan)
	g.toLAN(p)
}

func (g *Gateway) onHello(f ether.Frame) {
	hello, sender := f.Payload(), f.Source()
	if len(hello) < helloLen || hello[0] != helloVersion || sender == g.mac {
		return
	}
	active := Role(hello[1]) == Active
	better := hello[2] > g.Priority || hello[2] == g.Priority && bytes.Compare(sender[:], g.mac[:]) < 0
	if g.role == Active && active && better {
		g.become(Standby)
	}
	if active || better {
		g.quiet = 0
	}
}

// A loop is something else that joins a hub to the LAN. Our own hellos then come back by the hub.
type loop struct {
	blockedUntil clock.Time
	frames       int
}

// watchForStorm counts a frame. In a storm no timer may get its turn, so frames set off probes too.
func (g *Gateway) watchForStorm(n *network) {
	const framesPerProbe = 256
	if n.frames++; n.frames%framesPerProbe == 0 {
		g.sendHello(n.VLAN)
	}
}

func (l loop) looped(now clock.Time) bool { return now < l.blockedUntil }

func (g *Gateway) onLoop(n *network, hello *netqp.Packet) {
	now := g.Stack.Clock.Now()
	if !n.looped(now) {
		g.bridge.Clear()
	}
	n.blockedUntil = now.Add(loopHold)
	n.hub.Station().Discard(hello, "something else joins VLAN %d to the LAN, so the gateway does not forward its EoIB frames: they would loop", n.VLAN)
}
