package ibcm

import (
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

func (p *Port) onREQ(msg *madport.Message) {
	var req mad.REQ
	mad.Decode(msg.MAD.Data(), &req)
	m := p.manager
	if old := m.requests[requestKey{guid: req.LocalCAGUID, id: req.LocalCommID}]; old != nil {
		old.onRepeatedREQ()
		return
	}
	c := m.newConn(p, msg.From)
	c.state, c.tid, c.retries = reqReceived, msg.MAD.TID(), req.MaxRetries
	c.ids.Remote, c.remoteGUID = req.LocalCommID, req.LocalCAGUID
	c.ServiceID, c.Transport = req.ServiceID, req.Transport
	c.Remote = End{
		QPN: req.LocalQPN, QKey: req.LocalQKey, PSN: req.StartingPSN,
		ResponderResources: req.ResponderResources, InitiatorDepth: req.InitiatorDepth,
		RetryCount: req.RetryCount, RNRRetryCount: req.RNRRetryCount,
		FlowControl: req.FlowControl, SRQ: req.SRQ, Private: req.Private[:],
	}
	c.Local = End{ResponderResources: req.InitiatorDepth, InitiatorDepth: req.ResponderResources, RetryCount: req.RetryCount}
	c.Local.PSN = wire.PSN(m.random.Uint32()) & wire.PSNMask
	if reason := c.examine(&req, &msg.From); reason != 0 {
		p.explain("rejected a connection from LID %d to service %#x: %v", msg.From.LID, req.ServiceID, reason)
		_ = c.Reject(reason, nil) // the state allows it
		return
	}
	c.patience = c.wait(req.LocalResponseTimeout)
	m.requests[c.requestKey()] = c
	m.listeners[c.ServiceID](c)
}

// examine takes the paths from a REQ, and returns the reason to reject it, or 0.
func (c *Conn) examine(req *mad.REQ, from *madport.Address) mad.RejectReason {
	c.Primary = c.port.routeBack(&req.Primary, req.PKey, req.MTU)
	if c.Primary.Global() && c.Primary.Port == c.port {
		// The LIDs in the message are those of the sender's subnet.
		c.Primary.DLID, c.Primary.SLID = from.LID, c.port.LID
	}
	hasAlternate := req.Alternate.LocalGID != wire.GID{}
	if hasAlternate {
		c.Alternate = c.port.routeBack(&req.Alternate, req.PKey, req.MTU)
	}
	switch {
	case c.manager.listeners[req.ServiceID] == nil:
		return mad.RejectInvalidServiceID
	case req.Transport == mad.TransportRD, req.Transport == mad.TransportXRC && req.ExtendedTransport != mad.ExtendedXRC:
		return mad.RejectInvalidTransport
	case c.Primary.Port == nil:
		return mad.RejectInvalidGID
	case hasAlternate && c.Alternate.Port == nil:
		return mad.RejectInvalidAltGID
	case !req.MTU.Valid():
		return mad.RejectInvalidMTU
	case !c.claim():
		return mad.RejectStaleConnection
	}
	return 0
}

func (c *Conn) onRepeatedREQ() {
	switch c.state {
	case reqReceived:
		c.stall(mad.AnswersREQ)
	case repSent:
		c.repeat()
	case timeWait:
		c.send(mad.AttrREJ, &mad.REJ{CommIDs: c.ids, Answers: mad.AnswersREQ, Reason: mad.RejectStaleConnection})
	}
}

// Accept answers a request. The queue pair must be ready to receive. Established, Rejected
// or TimedOut follows, except for a datagram service, whose exchange is then over.
func (c *Conn) Accept(local End) error {
	switch {
	case c.state == sidrReceived:
		return c.answerSIDR(mad.SIDRValid, &local)
	case c.state != reqReceived:
		return ErrState
	case len(local.Private) > mad.REPPrivateSize:
		return ErrPrivateData
	}
	local.PSN, local.RetryCount = c.Local.PSN, c.Local.RetryCount
	c.Local = local
	rep := mad.REP{
		CommIDs: c.ids, LocalQKey: local.QKey, LocalQPN: local.QPN, StartingPSN: local.PSN,
		ResponderResources: local.ResponderResources, InitiatorDepth: local.InitiatorDepth,
		TargetAckDelay: targetAckDelay, FlowControl: local.FlowControl, SRQ: local.SRQ,
		RNRRetryCount: min(local.RNRRetryCount, maxRetryCount), LocalCAGUID: c.port.NodeGUID(),
	}
	if c.Transport == mad.TransportXRC { // the number of an XRC receive QP goes in the field of an RD context
		rep.LocalQPN, rep.LocalEECN, rep.InitiatorDepth, rep.FlowControl, rep.SRQ = 0, uint32(local.QPN), 0, false, true
	}
	copy(rep.Private[:], local.Private)
	c.state = repSent
	c.ask(mad.AttrREP, &rep)
	return nil
}

// Confirm stands for the RTU: it is called when that arrives, or when the queue pair gets
// a message first.
func (c *Conn) Confirm() error {
	if c.state != repSent {
		return ErrState
	}
	c.enter(established)
	c.tell(Event{Kind: Established})
	return nil
}

// RemoteNode returns the node GUID of the peer's adapter.
func (c *Conn) RemoteNode() wire.GUID { return c.remoteGUID }

// Ignore forgets a request for a connection without a word, so that the peer's next try is new.
func (c *Conn) Ignore() {
	if c.state == reqReceived {
		c.port.explain("ignored a connection from LID %d to service %#x: the listener's backlog is full, and the peer will try again", c.peer.LID, c.ServiceID)
		c.forget()
	}
}
