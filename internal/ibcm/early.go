package ibcm

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	// MaxEarlyWait is the longest that a request waits for an expected listener. It ends before
	// the peer would send the request again.
	MaxEarlyWait = 4 * clock.Second
	// maxEarly is how many requests may wait so.
	maxEarly = 64
)

// An earlyRequest has come before its listener, which Manager.Expected says is on its way.
type earlyRequest struct {
	service uint64
	timer   clock.Timer
}

// hold keeps a request whose listener is expected, and reports whether it did. Take is called with it later.
func (m *Manager) hold(service uint64, msg *madport.Message, take func(*madport.Message)) bool {
	if m.listeners[service] != nil || len(m.early) >= maxEarly || m.Expected == nil || !m.Expected(service) {
		return false
	}
	e, kept := &earlyRequest{service: service}, madport.Message{MAD: slices.Clone(msg.MAD), From: msg.From}
	e.timer.Fire = func() {
		m.early = slices.DeleteFunc(m.early, func(other *earlyRequest) bool { return other == e })
		take(&kept)
	}
	m.early = append(m.early, e)
	m.clock.After(&e.timer, MaxEarlyWait)
	return true
}

// EndWait ends the wait of the requests for a service. They are rejected unless it now has a listener.
func (m *Manager) EndWait(service uint64) {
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
