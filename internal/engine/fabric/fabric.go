package fabric

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/router"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// Options say how a fabric runs. The zero value is a live one, as fast as it can be.
type Options struct {
	// Virtual chooses the virtual clock.
	Virtual bool
	// Timed makes packets take time on links. A live fabric then needs a Pace.
	Timed bool
	// Pace is the fabric's seconds in each real second, for a live and timed fabric. 0 means 1.
	Pace float64
	Seed uint64
	// MaxTrain, unless 0, is the most packets in one train.
	MaxTrain int
	// Strict asks for warnings about what would fail on hardware.
	Strict bool
	// Chaos, unless nil, is the seed from which programs' QPs choose rare timings and orders.
	Chaos *uint64
}

// A Fabric is a running set of nodes. Only its driver's methods may be called without
// the lock (Enter, Do, Go, Quiesce, Run, RunUntil and Close), and those that say so.
type Fabric struct {
	*link.Env
	// Topology and Index are read-only.
	Topology *topology.Fabric
	Index    *topology.Index
	// Nodes and Cables are indexed like the topology's nodes and links.
	Nodes  []node.Node
	Cables []*link.Cable

	// replacements has the ports of the nodes that were replaced, by their new GUIDs.
	replacements map[wire.GUID]topology.Endpoint

	hostList
	driver
}

// New builds a valid topology. Its links are up, and wait for a subnet manager.
func New(t *topology.Fabric, o Options) *Fabric {
	f := &Fabric{
		Env: link.NewEnv(o.Seed, o.Timed), Topology: t, Index: topology.NewIndex(t),
		Nodes: make([]node.Node, len(t.Nodes)), Cables: make([]*link.Cable, len(t.Links)),
	}
	f.Strict = o.Strict
	if o.Chaos != nil {
		f.Chaos = &link.Chaos{Seed: *o.Chaos}
	}
	if o.MaxTrain > 0 {
		f.MaxTrain = o.MaxTrain
	}
	f.start(o)
	f.Enter()
	defer f.Leave()
	for i := range t.Nodes {
		f.Nodes[i] = f.NewNode(&t.Nodes[i])
	}
	for i := range t.Links {
		l := &t.Links[i]
		f.Cables[i] = Connect(f.Port(l.A), f.Port(l.B), l)
	}
	for _, n := range f.Nodes {
		equipSparePorts(n.Common())
	}
	return f
}

// StartTiming makes packets take time from now on, in a virtual fabric in which none is under way.
func (f *Fabric) StartTiming() {
	f.Env.StartTiming()
	for _, n := range f.Nodes {
		for _, p := range n.Common().Ports {
			if p != nil {
				p.StartTiming()
			}
		}
	}
}

// NewNode returns a node with its agents and no cables. It is not added to Nodes.
func (f *Fabric) NewNode(info *topology.Node) node.Node {
	var n node.Node
	switch info.Kind {
	case topology.Switch:
		n = switches.New(f.Env, info)
	case topology.Router:
		n = router.New(f.Env, info)
	default:
		n = adapter.New(f.Env, info)
	}
	agent.Attach(n.Common())
	return n
}

// Connect cables two free ports as l says. Its endpoints are not used.
func Connect(a, b *node.Port, l *topology.Link) *link.Cable {
	for _, p := range [...]*node.Port{a, b} {
		p.Support(l.Rate)
		if l.MTU != 0 {
			p.MTUCap = wire.MTU(bits.Len(uint(l.MTU)) - bits.Len(uint(wire.MTU256.Bytes())) + 1)
		}
		if l.Lanes != 0 {
			p.VLCap = uint8(l.Lanes)
		}
	}
	return link.Connect(&a.Port, &b.Port, clock.FromDuration(l.Cable.Delay()))
}

// equipSparePorts makes the ports without a cable as capable as the node's best.
func equipSparePorts(b *node.Base) {
	best := topology.Rate{Width: 4, Speed: topology.SDR}
	for _, p := range b.Ports {
		if p != nil && p.Cable() != nil && p.Rate.Gbps() > best.Gbps() {
			best = p.Rate
		}
	}
	for _, p := range b.Ports {
		if p != nil && p.Cable() == nil {
			p.Support(best)
		}
	}
}

// Port returns the port at an endpoint.
func (f *Fabric) Port(e topology.Endpoint) *node.Port { return f.Node(e.Node).Common().Port(e.Port) }

// Adapter returns node i if it is an adapter, or nil.
func (f *Fabric) Adapter(i int) *adapter.Adapter {
	a, _ := f.Node(i).(*adapter.Adapter)
	return a
}

// Switch returns node i if it is a switch, or nil.
func (f *Fabric) Switch(i int) *switches.Switch {
	s, _ := f.Nodes[i].(*switches.Switch)
	return s
}
