package ibcm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/agent"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// An endNode has nothing but QP0 and QP1.
type endNode struct{ node.Base }

func (n *endNode) Receive(p *link.Port, t *link.Train) { n.Ports[p.Number].ReceiveMAD(t) }

var (
	messageNames = strings.Fields("REQ MRA REJ REP RTU DREQ DREP SIDR_REQ SIDR_REP LAP APR")
	eventNames   = strings.Fields("- replied established rejected timed-out disconnected time-wait-over resolved offered answered unanswered")
)

const service = 0x1234

// A pair is two managers on one cable, and the transcript of what they say and tell.
type pair struct {
	testing.TB
	env        *link.Env
	a, b       *Manager
	lose       func(message string) bool
	transcript []string
	requests   []*Conn
}

func newPair(t testing.TB) *pair {
	p := &pair{TB: t, env: link.NewEnv(1, false)}
	f := topology.Default()
	var ports [2]*node.Port
	for i, h := range f.Hosts()[:2] {
		n := new(endNode)
		n.Init(p.env, &f.Nodes[h.Adapters[0]], n)
		agent.Attach(&n.Base)
		ports[i] = n.Ports[1]
		ports[i].LID = wire.LID(i + 1)
		ports[i].Support(f.Links[0].Rate)
		ports[i].AddFault(&link.Fault{Action: link.Lose, Match: func(_ *wire.Header, m []byte) bool { return p.see("ab"[i], m) }})
	}
	link.Connect(&ports[0].Port, &ports[1].Port, 0)
	p.wait(clock.Second)
	for _, s := range []link.State{link.Armed, link.Active} {
		if !ports[0].Advance(s) || !ports[1].Advance(s) {
			t.Fatalf("the link did not become %v", s)
		}
	}
	p.a, p.b = must(New([]*madport.Port{madport.Of(ports[0])})), must(New([]*madport.Port{madport.Of(ports[1])}))
	p.ok(p.b.Listen(service, func(c *Conn) {
		c.Handle, p.requests, p.transcript = p.handler("b"), append(p.requests, c), append(p.transcript, "b:request")
	}))
	return p
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (p *pair) see(from byte, m mad.MAD) (lost bool) {
	i := int(m.Attr() - mad.AttrREQ)
	if m.Class() != mad.ClassCM || i >= len(messageNames) {
		return false
	}
	line := fmt.Sprintf("%c>%s", from, messageNames[i])
	if lost = p.lose != nil && p.lose(messageNames[i]); lost {
		line += "(lost)"
	}
	p.transcript = append(p.transcript, line)
	return lost
}

func (p *pair) loseOne(name string) {
	p.lose = func(message string) bool {
		if message == name {
			p.lose = nil
		}
		return message == name
	}
}

func (p *pair) handler(side string) func(Event) {
	return func(e Event) {
		line := side + ":" + eventNames[e.Kind]
		if code := int(e.Reason) + int(e.Status); code != 0 {
			line += fmt.Sprintf("(%d)", code)
		}
		p.transcript = append(p.transcript, line)
	}
}

func (p *pair) wait(span clock.Time) {
	for limit := p.env.Clock.Now() + span; p.env.Step() || p.env.Clock.FireNext(limit); {
		continue
	}
}

// expect lets time pass, and compares the transcript since the last call.
func (p *pair) expect(span clock.Time, want string) {
	p.Helper()
	p.wait(span)
	if got := strings.Join(p.transcript, " "); got != want {
		p.Fatalf("transcript\n got: %s\nwant: %s", got, want)
	}
	p.transcript = nil
}

func (p *pair) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pair) route() Route {
	a, b := p.a.Ports[0], p.b.Ports[0]
	return Route{Port: a, Path: Path{
		SGID: a.GID(0), DGID: b.GID(0), SLID: a.LID, DLID: b.LID, PKey: wire.DefaultPKey, MTU: wire.MTU2048, PacketLife: 14,
	}}
}

func (p *pair) request() Request {
	return Request{ServiceID: service, Primary: p.route(), Local: End{QPN: 10}, Handle: p.handler("a")}
}

// ask takes a connection as far as the listener.
func (p *pair) ask(r Request) (a, b *Conn) {
	p.Helper()
	a = must(p.a.Connect(r))
	p.expect(0, "a>REQ b:request")
	return a, p.requests[len(p.requests)-1]
}

func (p *pair) connect() (a, b *Conn) {
	p.Helper()
	a, b = p.ask(p.request())
	p.ok(b.Accept(End{QPN: 20}))
	p.expect(0, "b>REP a:replied")
	p.ok(a.Establish())
	p.expect(0, "a>RTU b:established")
	return a, b
}

// expectNothingLeft lets every timer run out.
func (p *pair) expectNothingLeft() {
	p.Helper()
	p.wait(3600 * clock.Second)
	for _, m := range []*Manager{p.a, p.b} {
		if len(m.conns)+len(m.requests)+len(m.remoteQPs) != 0 {
			p.Fatalf("left over: %d connections, %d requests, %d queue pairs", len(m.conns), len(m.requests), len(m.remoteQPs))
		}
	}
}
