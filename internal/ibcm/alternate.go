package ibcm

import (
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// An exchange is the state of the talk about an alternate path.
type exchange uint8

const (
	noExchange exchange = iota
	proposed
	offered
	answered // last is the APR, kept for a repeated LAP
)

// ProposeAlternate sends a LAP. AlternateAnswered or AlternateTimedOut follows.
func (c *Conn) ProposeAlternate(r Route) error {
	if c.state != established || c.lap == proposed || c.lap == offered {
		return ErrState
	}
	c.lap, c.Offered, c.tid = proposed, r, c.port.agent.NextTID()
	c.ask(mad.AttrLAP, &mad.LAP{CommIDs: c.ids, RemoteQPN: c.Remote.QPN, RemoteResponseTimeout: responseTimeout, Path: r.offer()})
	return nil
}

func (p *Port) onLAP(msg *madport.Message) {
	var lap mad.LAP
	mad.Decode(msg.MAD.Data(), &lap)
	refuse := func(status uint8) {
		apr := mad.APR{CommIDs: mad.CommIDs{Local: lap.Remote, Remote: lap.Local}, Status: status}
		p.send(&msg.From, message(mad.AttrAPR, msg.MAD.TID(), &apr))
	}
	c := p.manager.find(lap.CommIDs)
	if c != nil {
		_ = c.Confirm() // if the RTU was lost, the LAP proves that it was sent
	}
	if c == nil || c.state != established {
		refuse(mad.APRInvalidCommID)
		return
	}
	route := c.Primary.Port.routeBack(&lap.Path, c.Primary.PKey, c.Primary.MTU)
	switch {
	case c.lap == offered:
		c.stall(mad.AnswersOther)
	case c.lap == answered && c.tid == msg.MAD.TID():
		c.repeat()
	case c.lap == proposed:
		refuse(mad.APRRejected)
	case lap.RemoteQPN != c.Local.QPN:
		refuse(mad.APRQPNMismatch)
	case route.Port == nil:
		refuse(mad.APRInvalidGID)
	default:
		c.lap, c.Offered, c.tid = offered, route, msg.MAD.TID()
		c.port, c.peer = p, msg.From
		c.tell(Event{Kind: AlternateOffered})
	}
}

// AnswerAlternate sends the APR, after AlternateOffered. With mad.APRLoaded, Offered becomes Alternate.
func (c *Conn) AnswerAlternate(status uint8) error {
	if c.lap != offered {
		return ErrState
	}
	c.settle(status)
	c.lap, c.last = answered, c.send(mad.AttrAPR, &mad.APR{CommIDs: c.ids, Status: status})
	return nil
}

func (c *Conn) onAPR(apr *mad.APR, tid uint64) {
	if c.lap == proposed && tid == c.tid {
		c.enter(established)
		c.lap = noExchange
		c.settle(apr.Status)
		c.tell(Event{Kind: AlternateAnswered, Status: apr.Status})
	}
}

func (c *Conn) settle(status uint8) {
	if status == mad.APRLoaded {
		c.Alternate = c.Offered
	}
	c.Offered = Route{}
}

// Migrated records that the queue pair has moved to its alternate path. Our messages follow it.
func (c *Conn) Migrated() error {
	if c.Alternate.Port == nil {
		return ErrState
	}
	peer, err := c.Alternate.gsi()
	if err != nil {
		return err
	}
	c.Primary, c.Alternate = c.Alternate, Route{}
	c.port, c.peer = c.Primary.Port, peer
	return nil
}
