package ibcm

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// Reject refuses a request, or abandons a connection that is not established yet.
func (c *Conn) Reject(reason mad.RejectReason, private []byte) error {
	if c.state == sidrReceived {
		status := mad.SIDRRejected
		if reason == mad.RejectInvalidServiceID {
			status = mad.SIDRUnsupported
		}
		return c.answerSIDR(status, &End{Private: private})
	}
	if len(private) > mad.REJPrivateSize {
		return ErrPrivateData
	}
	rej := mad.REJ{CommIDs: c.ids, Answers: mad.AnswersOther, Reason: reason}
	copy(rej.Private[:], private)
	if reason == mad.RejectTimeout {
		rej.InfoLength = 8
		binary.BigEndian.PutUint64(rej.Info[:], uint64(c.port.NodeGUID()))
	}
	switch c.state {
	case reqSent:
		c.forget()
	case reqReceived:
		rej.Answers = mad.AnswersREQ
		c.forget()
	case repReceived:
		rej.Answers = mad.AnswersREP
		c.forget()
	case repSent:
		c.enterTimeWait()
	default:
		return ErrState
	}
	c.send(mad.AttrREJ, &rej)
	return nil
}

// giveUp ends an exchange that waits for an answer.
func (c *Conn) giveUp() {
	if c.Reject(mad.RejectTimeout, nil) != nil {
		c.forget()
	}
}

// refuse rejects a message that belongs to no connection.
func (p *Port) refuse(msg *madport.Message, ids mad.CommIDs, answers uint8, reason mad.RejectReason) {
	p.send(&msg.From, message(mad.AttrREJ, msg.MAD.TID(), &mad.REJ{CommIDs: ids, Answers: answers, Reason: reason}))
}

func (p *Port) onREJ(msg *madport.Message) {
	var rej mad.REJ
	mad.Decode(msg.MAD.Data(), &rej)
	c := p.manager.find(rej.CommIDs)
	if c == nil && rej.Reason == mad.RejectTimeout {
		// The peer may never have learnt our identifier.
		c = p.manager.requests[requestKey{guid: wire.GUID(binary.BigEndian.Uint64(rej.Info[:])), id: rej.Local}]
	}
	if c == nil || c.state == timeWait || c.state == dreqReceived {
		return
	}
	switch c.state {
	case dreqSent:
		c.disconnected()
		return
	case repSent, established:
		c.enterTimeWait()
	default:
		c.forget()
	}
	c.Remote.Private = rej.Private[:]
	c.tell(Event{Kind: Rejected, Reason: rej.Reason})
}

// Disconnect sends a DREQ. Disconnected follows, whether the peer answers or not.
// To a connection that is ending already, it only sends the DREP that is due.
func (c *Conn) Disconnect() error {
	switch c.state {
	case dreqSent, timeWait:
		return nil
	case dreqReceived:
		c.send(mad.AttrDREP, &c.ids)
		c.enterTimeWait()
		return nil
	case established:
		c.state, c.lap, c.tid = dreqSent, noExchange, c.port.agent.NextTID()
		c.release()
		c.ask(mad.AttrDREQ, &mad.DREQ{CommIDs: c.ids, RemoteQPN: c.Remote.QPN})
		return nil
	}
	return ErrState
}

// onDREQ answers even for a connection that is gone, so that a peer whose first DREP was lost need not time out.
func (p *Port) onDREQ(msg *madport.Message) {
	var dreq mad.DREQ
	mad.Decode(msg.MAD.Data(), &dreq)
	c := p.manager.find(dreq.CommIDs)
	if c != nil {
		if c.Local.QPN != dreq.RemoteQPN || c.state == dreqReceived {
			return
		}
		_ = c.Confirm() // if the RTU was lost, the DREQ proves that it was sent
		if c.AnswerLate && c.state == established {
			c.enter(dreqReceived)
			c.release()
			c.lap, c.tid, c.Remote.Private = noExchange, msg.MAD.TID(), nil
			c.tell(Event{Kind: Disconnected})
			return
		}
	}
	p.send(&msg.From, message(mad.AttrDREP, msg.MAD.TID(), &mad.CommIDs{Local: dreq.Remote, Remote: dreq.Local}))
	if c != nil && (c.state == established || c.state == dreqSent) {
		c.disconnected()
	}
}

func (c *Conn) disconnected() {
	c.enterTimeWait()
	c.Remote.Private = nil
	c.tell(Event{Kind: Disconnected})
}

func (c *Conn) enterTimeWait() {
	c.state, c.lap = timeWait, noExchange
	c.release()
	c.startTimer(clock.Exponential(c.Primary.AckTimeout()))
}

// Close ends the connection in whatever way its state calls for. The manager goes on
// alone with the DREQ and the time-wait.
func (c *Conn) Close() {
	c.Handle = nil
	switch c.state {
	case reqSent, sidrSent:
		c.giveUp()
	case established, dreqReceived:
		_ = c.Disconnect() // the state allows it
	default:
		_ = c.Reject(mad.RejectByConsumer, nil) // in the other states there is nothing to refuse
	}
}
