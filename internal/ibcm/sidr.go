package ibcm

import (
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// Resolve asks which datagram queue pair gives a service. Resolved or TimedOut follows.
func (m *Manager) Resolve(r Request) (*Conn, error) {
	c, err := m.start(&r, mad.SIDRREQPrivateSize)
	if err != nil {
		return nil, err
	}
	req := mad.SIDRREQ{RequestID: c.ids.Local, PKey: c.Primary.PKey, ServiceID: c.ServiceID}
	copy(req.Private[:], c.Local.Private)
	c.state, c.Datagram = sidrSent, true
	c.ask(mad.AttrSIDRREQ, &req)
	return c, nil
}

func (p *Port) onSIDRREQ(msg *madport.Message) {
	var req mad.SIDRREQ
	mad.Decode(msg.MAD.Data(), &req)
	m := p.manager
	if old := m.requests[requestKey{lid: msg.From.LID, id: req.RequestID}]; old != nil {
		if old.state == timeWait {
			old.repeat()
		}
		return
	}
	c := m.newConn(p, msg.From)
	c.state, c.Datagram, c.tid, c.ids.Remote = sidrReceived, true, msg.MAD.TID(), req.RequestID
	c.ServiceID, c.Remote.Private = req.ServiceID, req.Private[:]
	c.Primary = p.routeTo(&msg.From, req.PKey)
	m.requests[c.requestKey()] = c
	if listener := m.listeners[req.ServiceID]; listener != nil {
		listener(c)
	} else {
		_ = c.answerSIDR(mad.SIDRUnsupported, &End{}) // it has no private data to be too long
	}
}

// maxKept is the number of connections and exchanges past which a manager keeps no more answers.
const maxKept = 1 << 14

// answerSIDR keeps the answer for a while, in case it is lost and the request comes again.
func (c *Conn) answerSIDR(status uint8, local *End) error {
	if len(local.Private) > mad.SIDRREPPrivateSize {
		return ErrPrivateData
	}
	rep := mad.SIDRREP{RequestID: c.ids.Remote, Status: status, QPN: local.QPN, ServiceID: c.ServiceID, QKey: local.QKey}
	copy(rep.Private[:], local.Private)
	c.state, c.Handle, c.last = timeWait, nil, c.send(mad.AttrSIDRREP, &rep)
	if len(c.manager.conns) > maxKept {
		c.forget()
	} else {
		c.startTimer(maxRetries * c.wait(responseTimeout))
	}
	return nil
}

func (p *Port) onSIDRREP(msg *madport.Message) {
	var rep mad.SIDRREP
	mad.Decode(msg.MAD.Data(), &rep)
	if c := p.manager.conns[rep.RequestID]; c != nil && c.state == sidrSent {
		c.forget()
		c.Remote = End{QPN: rep.QPN, QKey: rep.QKey, Private: rep.Private[:]}
		c.tell(Event{Kind: Resolved, Status: rep.Status})
	}
}
