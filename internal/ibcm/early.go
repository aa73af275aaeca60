package ibcm

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	// grace is how long a request may wait for its listener, and maxEarly how many may.
	// It ends before the peer would send the request again.
	grace    = 4 * clock.Second
	maxEarly = 64
)

// An earlyRequest has come before its listener. perftest agrees over one connection to make
// another, and qperf names its port once it is bound; both then connect and listen at the same
// moment. On hardware the server wins that race, because the client must first resolve a
// route. Here it may not, and neither program survives a rejection.
type earlyRequest struct {
	service uint64
	timer   clock.Timer
}

// hold keeps a request that has no listener, if one is expected or its sender already has a
// connection to the same port number, and reports whether it did. Take is called with it later.
func (m *Manager) hold(service uint64, msg *madport.Message, take func(*madport.Message)) bool {
	if m.listeners[service] != nil || len(m.early) >= maxEarly {
		return false
	}
	if expected := m.Expected != nil && m.Expected(service); !expected && !m.isConnected(msg.From.LID, uint16(service)) {
		return false
	}
	e, kept := &earlyRequest{service: service}, madport.Message{MAD: slices.Clone(msg.MAD), From: msg.From}
	e.timer.Fire = func() {
		m.early = slices.DeleteFunc(m.early, func(other *earlyRequest) bool { return other == e })
		take(&kept)
	}
	m.early = append(m.early, e)
	m.clock.After(&e.timer, grace)
	return true
}

func (m *Manager) isConnected(peer wire.LID, port uint16) bool {
	for _, c := range m.remoteQPs {
		if c.state == established && c.peer.LID == peer && uint16(c.ServiceID) == port {
			return true
		}
	}
	return false
}

// release has the requests that wait for a service taken.
func (m *Manager) release(service uint64) {
	for _, e := range m.early {
		if e.service == service {
			m.clock.After(&e.timer, 0)
		}
	}
}

// takeRequest takes a REQ or a SIDR_REQ, now or when its listener has come.
func (p *Port) takeRequest(msg *madport.Message) {
	var req mad.REQ
	var sidr mad.SIDRREQ
	service, take := &req.ServiceID, p.onREQ
	if msg.MAD.Attr() == mad.AttrREQ {
		mad.Decode(msg.MAD.Data(), &req)
	} else {
		mad.Decode(msg.MAD.Data(), &sidr)
		service, take = &sidr.ServiceID, p.onSIDRREQ
	}
	if !p.manager.hold(*service, msg, take) {
		take(msg)
	}
}
