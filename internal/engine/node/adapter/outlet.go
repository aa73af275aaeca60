package adapter

import (
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// minCost is what the smallest train counts for, so that their number is bounded too.
	minCost = 256
	// maxBurst is the most turns that an outlet gives before it lets other work run.
	maxBurst = 256
)

// An outlet is the line of QPs that want to send on one lane of one port. Each in turn
// makes one train, while little enough is being fetched or waits for the link.
type outlet struct {
	port       *node.Port
	vl         wire.VL
	head, tail *QP
	// fetching is the cost of the trains that are made and not yet sent.
	fetching int
	work     link.Work
}

func (a *Adapter) outlet(p *node.Port, sl wire.SL) *outlet {
	if trunk := p.Trunk(); trunk != p {
		return trunk.Node.Self.(*Adapter).outlet(trunk, sl)
	}
	if a.outlets == nil {
		a.outlets = make([][wire.VL15 + 1]*outlet, len(a.Ports))
	}
	lanes, vl := &a.outlets[p.Number], p.Lane(0, sl)
	if lanes[vl] == nil {
		o := &outlet{port: p, vl: vl}
		o.work.Run = o.serve
		lanes[vl] = o
		p.Sent = func(vl wire.VL) {
			if o := lanes[vl]; o != nil {
				o.fetched(0)
			}
		}
	}
	return lanes[vl]
}

// wake puts the QP in line, because it may have something to send.
func (qp *QP) wake() {
	switch {
	case qp.config.Type == RD:
		qp.offerDatagram()
	case !qp.inLine && qp.port != nil:
		o := qp.adapter.outlet(qp.port, qp.attr.Path.SL)
		o.add(qp)
		qp.adapter.Env.Schedule(&o.work)
	}
}

// Behind reports whether the QP has more to send than its port has taken.
func (qp *QP) Behind() bool { return qp.inLine || qp.req.cursor != nil }

func (o *outlet) add(qp *QP) {
	qp.inLine, qp.next = true, nil
	if o.head == nil {
		o.head = qp
	} else {
		o.tail.next = qp
	}
	o.tail = qp
}

// charge counts the job's train against the outlet until it is sent.
func (o *outlet) charge(j *job) {
	j.outlet, j.cost = o, max(j.train.Len, minCost)
	o.fetching += j.cost
	if o.port.Env.Timed {
		j.qp.spaceOut(j)
	}
}

func (o *outlet) fetched(cost int) {
	o.fetching -= cost
	if o.head != nil {
		o.port.Env.Schedule(&o.work)
	}
}

func (o *outlet) serve() {
	// On a timed link, a second train waiting would only take the next QP's turn.
	room := dma.MaxBuffer
	if o.port.Env.Timed {
		room = 1
	}
	for range maxBurst {
		qp := o.head
		if qp == nil || o.fetching+o.port.Backlog(o.vl) >= room {
			return
		}
		o.head, qp.inLine = qp.next, false
		switch {
		case qp.port == nil:
		case !o.serves(qp):
			qp.wake()
		case qp.throttle != nil && qp.heldBack():
		case qp.turn(o) && !qp.inLine:
			o.add(qp)
		}
	}
	o.fetched(0)
}

func (o *outlet) serves(qp *QP) bool {
	return qp.port.Trunk() == o.port && o.port.Lane(0, qp.attr.Path.SL) == o.vl
}

// turn makes one train, for the responder and the requester by turns, and reports
// whether the QP may have more.
func (qp *QP) turn(o *outlet) bool {
	if qp.resp.replies.empty() {
		return qp.emit(o)
	}
	if qp.replied = !qp.replied; qp.replied || !qp.emit(o) {
		qp.emitReply(o)
	}
	return true
}
