package madtest

import (
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// A Net is this line of nodes, with these LIDs and ports. Each GUID is the LID, each
// link is active, and A is everyone's manager.
//
//	A(1) --1 Left(2) 2--3 Right(3) 4-- B(4)
type Net struct {
	Env         *link.Env
	A, B        *node.Port
	Left, Right *switches.Switch

	t      testing.TB
	client *madport.Agent
}

// Rate is the rate of each link.
var Rate = topology.Rate{Width: 4, Speed: topology.EDR}

// An endNode has only QP0 and QP1.
type endNode struct{ node.Base }

func (n *endNode) Receive(p *link.Port, t *link.Train) { n.Ports[p.Number].ReceiveMAD(t) }

// New builds a Net.
func New(t testing.TB) *Net {
	n := &Net{Env: link.NewEnv(1, false), t: t}
	n.A, n.B = n.adapter("a", 1), n.adapter("b", 4)
	n.Left, n.Right = n.relay("left", 2, 1, 0, 2, 2), n.relay("right", 3, 3, 3, 0, 4)
	for _, ends := range [][2]*node.Port{{n.A, n.Left.Ports[1]}, {n.Left.Ports[2], n.Right.Ports[3]}, {n.Right.Ports[4], n.B}} {
		ends[0].Support(Rate)
		ends[1].Support(Rate)
		link.Connect(&ends[0].Port, &ends[1].Port, 0)
		for _, p := range ends {
			p.Advance(link.Armed)
			p.Advance(link.Active)
		}
	}
	for i, p := range []*node.Port{n.A, n.Left.Ports[0], n.Right.Ports[0], n.B} {
		p.LID, p.SMLID = wire.LID(i+1), 1
	}
	n.client = n.Register(n.A, madport.Registration{})
	return n
}

func (n *Net) adapter(name string, guid topology.GUID) *node.Port {
	end := new(endNode)
	end.Init(n.Env, &topology.Node{
		Kind: topology.Adapter, Name: name, Device: name + "0", Description: name, GUID: guid, Ports: 1, PortGUIDs: []topology.GUID{0, guid},
	}, end)
	agent.Attach(&end.Base)
	return end.Ports[1]
}

func (n *Net) relay(name string, guid topology.GUID, routes ...uint8) *switches.Switch {
	s := switches.New(n.Env, &topology.Node{
		Kind: topology.Switch, Name: name, Description: name, GUID: guid, Ports: 20, PortGUIDs: []topology.GUID{guid},
	})
	agent.Attach(&s.Base)
	s.LinearTop = wire.LID(len(routes))
	s.SetRoutes(1, routes)
	return s
}

// Register adds an agent to a port.
func (n *Net) Register(p *node.Port, r madport.Registration) *madport.Agent {
	n.t.Helper()
	a, err := madport.Of(p).Register(r)
	if err != nil {
		n.t.Fatal(err)
	}
	return a
}

// Enter and Leave stand in for the fabric's lock.
func (n *Net) Enter() {}

// AfterUnlock calls fn at once, since there is no lock.
func (n *Net) AfterUnlock(fn func()) { fn() }

// Leave does all that needs no time.
func (n *Net) Leave() {
	for busy := true; busy; {
		busy = n.Env.Step()
	}
}

// Run lets time pass.
func (n *Net) Run(d time.Duration) {
	until := n.Env.Clock.Now() + clock.FromDuration(d)
	n.Leave()
	for n.Env.Clock.FireNext(until) {
		n.Leave()
	}
	n.Env.Clock.Advance(until)
}

// Ask sends m from A to a LID, and returns the response, or nil if none comes at once.
func (n *Net) Ask(lid wire.LID, m mad.MAD) (response mad.MAD) {
	n.t.Helper()
	c := &madport.Call{To: madport.Address{LID: lid}, MAD: m, Timeout: time.Second, Done: func(_ *madport.Call, r *madport.Message) {
		if r != nil {
			response = append(response, r.MAD...)
		}
	}}
	if err := n.client.Start(c); err != nil {
		n.t.Fatal(err)
	}
	n.Leave()
	n.client.Cancel(c)
	return response
}

// Get reads an attribute, which must succeed.
func (n *Net) Get(lid wire.LID, class mad.Class, attr mad.AttrID, modifier uint32, into mad.Attribute) {
	n.t.Helper()
	m := mad.New(class, mad.MethodGet, attr, modifier)
	mad.Encode(m.Data(), into)
	r := n.Ask(lid, m)
	if r == nil || r.Status() != mad.StatusOK {
		n.t.Fatalf("Get of attribute %#x from LID %d: % x", attr, lid, r)
	}
	mad.Decode(r.Data(), into)
}

// Set writes an attribute, and returns the status.
func (n *Net) Set(lid wire.LID, class mad.Class, attr mad.AttrID, modifier uint32, value mad.Attribute) mad.Status {
	n.t.Helper()
	m := mad.New(class, mad.MethodSet, attr, modifier)
	mad.Encode(m.Data(), value)
	r := n.Ask(lid, m)
	if r == nil {
		n.t.Fatalf("Set of attribute %#x at LID %d: no response", attr, lid)
	}
	return r.Status()
}
