package ibcm

import (
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Request describes a connection to ask for, or a datagram service to find.
type Request struct {
	ServiceID uint64
	Transport uint8
	// Alternate is optional.
	Primary, Alternate Route
	Local              End
	Handle             func(Event)
}

// start makes the active side of an exchange.
func (m *Manager) start(r *Request, room int) (*Conn, error) {
	if len(r.Local.Private) > room {
		return nil, ErrPrivateData
	}
	peer, err := r.Primary.gsi()
	if err != nil {
		return nil, err
	}
	c := m.newConn(r.Primary.Port, peer)
	c.Handle, c.ServiceID, c.Transport, c.Local = r.Handle, r.ServiceID, r.Transport, r.Local
	c.Primary, c.Alternate = r.Primary, r.Alternate
	c.tid, c.patience = c.port.agent.NextTID(), c.wait(responseTimeout)
	return c, nil
}

// Connect sends a REQ. Replied, Rejected or TimedOut follows.
func (m *Manager) Connect(r Request) (*Conn, error) {
	c, err := m.start(&r, mad.REQPrivateSize)
	if err != nil {
		return nil, err
	}
	l := &c.Local
	l.PSN = wire.PSN(m.random.Uint32()) & wire.PSNMask
	l.RetryCount, l.RNRRetryCount = min(l.RetryCount, maxRetryCount), min(l.RNRRetryCount, maxRetryCount)
	req := mad.REQ{
		LocalCommID: c.ids.Local, ServiceID: c.ServiceID, LocalCAGUID: c.port.NodeGUID(),
		LocalQKey: l.QKey, LocalQPN: l.QPN, StartingPSN: l.PSN,
		ResponderResources: l.ResponderResources, InitiatorDepth: l.InitiatorDepth,
		RemoteResponseTimeout: responseTimeout, LocalResponseTimeout: responseTimeout, MaxRetries: maxRetries,
		Transport: c.Transport, FlowControl: l.FlowControl, SRQ: l.SRQ,
		RetryCount: l.RetryCount, RNRRetryCount: l.RNRRetryCount,
		PKey: c.Primary.PKey, MTU: c.Primary.MTU, Primary: c.Primary.offer(),
	}
	if c.Transport == mad.TransportXRC { // the fields about a responder are reserved
		req.ExtendedTransport, req.ResponderResources, req.RetryCount, req.RNRRetryCount, req.SRQ = mad.ExtendedXRC, 0, 0, 0, false
	}
	if c.Alternate.Port != nil {
		req.Alternate = c.Alternate.offer()
	}
	copy(req.Private[:], l.Private)
	c.state = reqSent
	c.ask(mad.AttrREQ, &req)
	return c, nil
}

func (p *Port) onREP(msg *madport.Message) {
	var rep mad.REP
	mad.Decode(msg.MAD.Data(), &rep)
	c := p.manager.conns[rep.Remote]
	switch {
	case c == nil || c.Datagram:
		p.refuse(msg, mad.CommIDs{Local: rep.Remote, Remote: rep.Local}, mad.AnswersREP, mad.RejectInvalidCommID)
	case c.state == reqSent:
		c.onREP(&rep)
	case c.ids.Remote != rep.Local:
	case c.state == repReceived:
		c.stall(mad.AnswersREP)
	case c.state == established:
		p.send(&msg.From, message(mad.AttrRTU, msg.MAD.TID(), &c.ids))
	}
}

func (c *Conn) onREP(rep *mad.REP) {
	c.enter(repReceived)
	c.ids.Remote, c.remoteGUID = rep.Local, rep.LocalCAGUID
	c.Remote = End{
		QPN: rep.LocalQPN, QKey: rep.LocalQKey, PSN: rep.StartingPSN,
		ResponderResources: rep.ResponderResources, InitiatorDepth: rep.InitiatorDepth,
		RetryCount: c.Local.RetryCount, RNRRetryCount: rep.RNRRetryCount,
		FlowControl: rep.FlowControl, SRQ: rep.SRQ, Private: rep.Private[:],
	}
	if c.Transport == mad.TransportXRC {
		c.Remote.QPN = wire.QPN(rep.LocalEECN)
	}
	if !c.claim() {
		_ = c.Reject(mad.RejectStaleConnection, nil) // the state allows it
		c.tell(Event{Kind: Rejected, Reason: mad.RejectStaleConnection})
		return
	}
	c.Local.ResponderResources, c.Local.InitiatorDepth = rep.InitiatorDepth, rep.ResponderResources
	if rep.Failover != mad.FailoverAccepted {
		c.Alternate = Route{}
	}
	c.manager.requests[c.requestKey()] = c
	c.tell(Event{Kind: Replied})
}

// claim records that the remote queue pair is connected here. If an older connection has
// it, the peer has lost that one's state: claim ends it, and reports false.
func (c *Conn) claim() bool {
	key := remoteQP{c.remoteGUID, c.Remote.QPN}
	if old := c.manager.remoteQPs[key]; old != nil {
		_ = old.Disconnect() // one that is not established yet will time out
		return false
	}
	c.manager.remoteQPs[key] = c
	return true
}

// Establish sends the RTU, after Replied.
func (c *Conn) Establish() error {
	if c.state != repReceived {
		return ErrState
	}
	c.enter(established)
	c.send(mad.AttrRTU, &c.ids)
	return nil
}
