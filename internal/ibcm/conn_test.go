package ibcm

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// retry is just over the time after which a message is sent again.
const retry = 5 * clock.Second

func TestEndsAgree(t *testing.T) {
	p := newPair(t)
	r := p.request()
	r.Local = End{QPN: 10, ResponderResources: 4, InitiatorDepth: 8, RetryCount: 99, RNRRetryCount: 3, Private: []byte("hello")}
	a, b := p.ask(r)
	if b.Local.ResponderResources != 8 || b.Local.InitiatorDepth != 4 || !bytes.HasPrefix(b.Remote.Private, []byte("hello\x00")) {
		t.Errorf("the listener sees %+v and %+v", b.Local, b.Remote)
	}
	p.ok(b.Accept(End{QPN: 20, ResponderResources: 2, InitiatorDepth: 1, RNRRetryCount: 5, Private: []byte("welcome")}))
	p.expect(0, "b>REP a:replied")
	switch {
	case a.Remote.QPN != 20 || b.Remote.QPN != 10 || a.Remote.PSN != b.Local.PSN || b.Remote.PSN != a.Local.PSN,
		a.Local.InitiatorDepth != 2 || a.Local.ResponderResources != 1 || b.Local.RetryCount != 7,
		a.Remote.RNRRetryCount != 5 || b.Remote.RNRRetryCount != 3 || !bytes.HasPrefix(a.Remote.Private, []byte("welcome")):
		t.Errorf("the ends differ:\n%+v\n%+v", a, b)
	case b.Primary.DLID != 1 || b.Primary.DGID != a.Primary.SGID || b.Primary.AckTimeout() != a.Primary.AckTimeout():
		t.Errorf("the path back is %+v", b.Primary.Path)
	}
}

func TestDisconnect(t *testing.T) {
	p := newPair(t)
	a, _ := p.connect()
	p.ok(a.Disconnect())
	p.expect(0, "a>DREQ b>DREP b:disconnected a:disconnected")
	p.expect(clock.Second, "b:time-wait-over a:time-wait-over")

	a, b := p.connect()
	p.ok(a.Disconnect())
	p.ok(b.Disconnect())
	p.expect(0, "a>DREQ b>DREQ b>DREP b:disconnected a>DREP a:disconnected")
	p.expectNothingLeft()
}

func TestEachMessageMayBeLost(t *testing.T) {
	p := newPair(t)
	p.loseOne("REQ")
	a := must(p.a.Connect(p.request()))
	p.expect(retry, "a>REQ(lost) a>REQ b:request")
	p.expect(retry, "a>REQ b>MRA")
	p.expect(60*clock.Second, "")
	p.loseOne("REP")
	p.ok(p.requests[0].Accept(End{QPN: 20}))
	p.expect(retry, "b>REP(lost) b>REP a:replied")
	p.loseOne("RTU")
	p.ok(a.Establish())
	p.expect(retry, "a>RTU(lost) b>REP a>RTU b:established")
	p.loseOne("DREP")
	p.ok(a.Disconnect())
	p.expect(retry, "a>DREQ b>DREP(lost) b:disconnected b:time-wait-over a>DREQ b>DREP a:disconnected a:time-wait-over")
	p.expectNothingLeft()
}

func TestSilentPeer(t *testing.T) {
	p := newPair(t)
	a, _ := p.connect()
	p.lose = func(string) bool { return true }
	a.Close()
	p.expect(20*retry, strings.TrimSpace(strings.Repeat("a>DREQ(lost) ", 16)))
	must(p.a.Connect(p.request()))
	p.expect(20*retry, strings.Repeat("a>REQ(lost) ", 16)+"a>REJ(lost) a:timed-out")

	// b still believes in the first connection, so the queue pair's next request is stale.
	p.lose = nil
	must(p.a.Connect(p.request()))
	p.expect(0, "a>REQ b>DREQ b>REJ a>DREP a:rejected(10) b:disconnected")
	p.expectNothingLeft()
}

func TestRejections(t *testing.T) {
	for want, change := range map[string]func(*Request){
		"8":  func(r *Request) { r.ServiceID++ },
		"9":  func(r *Request) { r.Transport = mad.TransportRD },
		"12": func(r *Request) { r.Primary.DGID[15]++ },
		"18": func(r *Request) { r.Alternate = r.Primary; r.Alternate.DGID[15]++ },
		"26": func(r *Request) { r.Primary.MTU = 9 },
	} {
		p := newPair(t)
		r := p.request()
		change(&r)
		must(p.a.Connect(r))
		p.expect(0, "a>REQ b>REJ a:rejected("+want+")")
		p.expectNothingLeft()
	}

	p := newPair(t)
	a, b := p.ask(p.request())
	if err := b.Reject(mad.RejectByConsumer, make([]byte, 149)); !errors.Is(err, ErrPrivateData) {
		t.Errorf("149 bytes in a REJ: %v", err)
	}
	p.ok(b.Reject(mad.RejectByConsumer, []byte("busy")))
	p.expect(0, "b>REJ a:rejected(28)")
	if !bytes.HasPrefix(a.Remote.Private, []byte("busy")) {
		t.Errorf("private data %q", a.Remote.Private)
	}

	a, b = p.ask(p.request())
	a.Close()
	p.expect(0, "a>REJ b:rejected(4)")
	if err := b.Accept(End{}); !errors.Is(err, ErrState) {
		t.Errorf("accepting an abandoned request: %v", err)
	}
	p.expectNothingLeft()
}

func TestAlternatePath(t *testing.T) {
	p := newPair(t)
	a, b := p.connect()
	other := p.route()
	other.SL = 3
	p.ok(a.ProposeAlternate(other))
	p.expect(0, "a>LAP b:offered")
	p.loseOne("APR")
	p.ok(b.AnswerAlternate(mad.APRLoaded))
	p.expect(retry, "b>APR(lost) a>LAP b>APR a:answered")
	p.ok(a.Migrated())
	p.ok(b.Migrated())
	if a.Primary.SL != 3 || b.Primary.SL != 3 || a.Alternate.Port != nil {
		t.Errorf("after migration: %+v and %+v", a.Primary, b.Primary)
	}
	other.DGID[15]++
	p.ok(a.ProposeAlternate(other))
	p.expect(0, "a>LAP b>APR a:answered(8)")
}

func TestServiceResolution(t *testing.T) {
	p := newPair(t)
	a := must(p.a.Resolve(p.request()))
	p.expect(retry, "a>SIDR_REQ b:request a>SIDR_REQ")
	p.loseOne("SIDR_REP")
	p.ok(p.requests[0].Accept(End{QPN: 77, QKey: 5}))
	p.expect(retry, "b>SIDR_REP(lost) a>SIDR_REQ b>SIDR_REP a:resolved")
	if a.Remote.QPN != 77 || a.Remote.QKey != 5 {
		t.Errorf("resolved to %+v", a.Remote)
	}
	p.b.Unlisten(service)
	must(p.a.Resolve(p.request()))
	p.expect(0, "a>SIDR_REQ b>SIDR_REP a:resolved(1)")
	p.expectNothingLeft()
}

func TestRandomLossAndClosesLeaveNothing(t *testing.T) {
	p, random := newPair(t), rand.New(rand.NewPCG(1, 2))
	p.lose = func(string) bool { return random.IntN(4) == 0 }
	var mine []*Conn
	for i := range 20000 {
		if i%10 == 0 {
			r := p.request()
			r.Local.QPN = wire.QPN(random.IntN(50))
			mine = append(mine, must(p.a.Connect(r)))
		}
		recent := append(append([]*Conn{}, mine[max(0, len(mine)-3):]...), p.requests[max(0, len(p.requests)-3):]...)
		switch c := recent[random.IntN(len(recent))]; random.IntN(10) {
		case 0:
			_ = c.Disconnect()
		case 1:
			_ = c.ProposeAlternate(c.Primary)
		case 2:
			p.wait(retry)
		default:
			_, _, _ = c.Accept(End{QPN: wire.QPN(random.IntN(50))}), c.Establish(), c.AnswerAlternate(mad.APRLoaded)
			p.wait(0)
		}
	}
	for _, c := range append(mine, p.requests...) {
		c.Close()
	}
	p.lose = nil
	p.wait(3600 * clock.Second)
	for _, c := range p.requests {
		c.Close()
	}
	p.expectNothingLeft()
}

// FuzzReceive gives a manager any message, aimed at a connection that it has.
func FuzzReceive(f *testing.F) {
	for attr := range uint8(len(messageNames)) {
		f.Add(attr, true, []byte{})
		f.Add(attr, false, bytes.Repeat([]byte{0xFF}, 232))
	}
	f.Fuzz(func(t *testing.T, attr uint8, aimed bool, data []byte) {
		p := newPair(t)
		a, b := p.connect()
		m := mad.New(mad.ClassCM, mad.MethodSend, mad.AttrREQ+mad.AttrID(attr), 0)
		if copy(m.Data(), data); aimed {
			mad.Encode(m.Data(), &a.ids)
		}
		a.port.send(&madport.Address{LID: 2}, m)
		p.wait(retry)
		for _, c := range append(p.requests, a, b) {
			c.Close()
		}
		p.expectNothingLeft()
	})
}

func TestLateAnswerToDisconnect(t *testing.T) {
	p := newPair(t)
	a, b := p.connect()
	b.AnswerLate = true
	p.ok(a.Disconnect())
	p.expect(retry, "a>DREQ b:disconnected a>DREQ")
	p.ok(b.Disconnect())
	p.expect(clock.Second, "b>DREP a:disconnected b:time-wait-over a:time-wait-over")

	a, b = p.connect()
	b.AnswerLate = true
	p.ok(a.Disconnect())
	p.expect(0, "a>DREQ b:disconnected")
	b.Close()
	p.expect(0, "b>DREP a:disconnected")
	p.expectNothingLeft()
}

func TestARequestWaitsOnlyForAnExpectedListener(t *testing.T) {
	p := newPair(t)
	listener, r := p.b.listeners[service], p.request()
	p.b.Unlisten(service)
	must(p.a.Connect(r))
	p.expect(0, "a>REQ b>REJ a:rejected(8)")

	p.b.Expected = func(uint64) bool { return true }
	must(p.a.Connect(r))
	p.expect(retry, "a>REQ b>REJ a:rejected(8)")
	must(p.a.Connect(r))
	p.expect(clock.Second, "a>REQ")
	p.b.EndWait(service)
	p.expect(0, "b>REJ a:rejected(8)")
	must(p.a.Connect(r))
	p.expect(3*clock.Second, "a>REQ")
	p.ok(p.b.Listen(service, listener))
	p.expect(0, "b:request")
}

func TestAFloodOfLookupsIsAnsweredAndNotKept(t *testing.T) {
	p := newPair(t)
	r, answers := p.request(), 0
	r.ServiceID, r.Handle = service+1, func(Event) { answers++ }
	for range maxKept + 100 {
		must(p.a.Resolve(r))
		p.wait(0)
	}
	if answers != maxKept+100 || len(p.b.conns) > maxKept {
		t.Errorf("%d answers, of which %d are kept", answers, len(p.b.conns))
	}
	p.expectNothingLeft()
}
