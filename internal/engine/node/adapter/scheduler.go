package adapter

import (
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// minCost is the least that a train reserves, which bounds the number of tiny trains too.
	minCost = 256
	// maxBurst is the most trains that a scheduler makes before it lets other work run.
	maxBurst = 256
)

// A scheduler is the queue of QPs that want to send on one virtual lane of one port. They make one
// train each, round robin. It pauses while 256 KiB are being fetched or are waiting for the link.
type scheduler struct {
	port       *node.Port
	vl         wire.VL
	head, tail *QP
	// fetching is what the trains that are made and not yet sent have reserved.
	fetching int
	work     link.Work
}

func (a *Adapter) scheduler(p *node.Port, sl wire.SL) *scheduler {
	if trunk := p.Trunk(); trunk != p {
		return trunk.Node.Self.(*Adapter).scheduler(trunk, sl)
	}
	if a.schedulers == nil {
		a.schedulers = make([][wire.VL15 + 1]*scheduler, len(a.Ports))
	}
	lanes, vl := &a.schedulers[p.Number], p.Lane(0, sl)
	if lanes[vl] == nil {
		sched := &scheduler{port: p, vl: vl}
		sched.work.Run, sched.work.Urgent = sched.serve, true
		lanes[vl] = sched
		p.Sent = func(vl wire.VL) {
			if sched := lanes[vl]; sched != nil {
				sched.fetched(0)
			}
		}
	}
	return lanes[vl]
}

// wake queues the QP at its scheduler, because it may have something to send.
func (qp *QP) wake() {
	switch {
	case qp.config.Type == RD:
		qp.offerDatagram()
	case !qp.waiting && qp.port != nil:
		sched := qp.adapter.scheduler(qp.port, qp.attr.Path.SL)
		sched.add(qp)
		qp.adapter.Env.Schedule(&sched.work)
	}
}

// Behind reports whether the QP has more to send than its port has taken.
func (qp *QP) Behind() bool { return qp.waiting || qp.req.cursor != nil }

func (sched *scheduler) add(qp *QP) {
	qp.waiting, qp.next = true, nil
	if sched.head == nil {
		sched.head = qp
	} else {
		sched.tail.next = qp
	}
	sched.tail = qp
}

// reserve counts the job's train against the scheduler's limit until it is sent.
func (sched *scheduler) reserve(j *job) {
	j.scheduler, j.cost = sched, max(j.train.Len, minCost)
	sched.fetching += j.cost
	if j.qp.number >= firstQPN {
		j.qp.adapter.DataSent += uint64(j.train.Len)
	}
	if sched.port.Env.Timed {
		j.qp.pace(j)
	}
}

func (sched *scheduler) fetched(cost int) {
	sched.fetching -= cost
	if sched.head != nil {
		sched.port.Env.Schedule(&sched.work)
	}
}

func (sched *scheduler) serve() {
	// On a timed link, queueing a second train would only put it ahead of QPs that wake meanwhile.
	room := dma.MaxBuffer
	if sched.port.Env.Timed {
		room = 1
	}
	for range maxBurst {
		qp := sched.head
		if qp == nil || sched.fetching+sched.port.Backlog(sched.vl) >= room {
			return
		}
		sched.head, qp.waiting = qp.next, false
		switch {
		case qp.port == nil:
		case !sched.serves(qp):
			qp.wake()
		case qp.throttle != nil && qp.isThrottled():
		case qp.emitNext(sched) && !qp.waiting:
			sched.add(qp)
		}
	}
	sched.fetched(0)
}

func (sched *scheduler) serves(qp *QP) bool {
	return qp.port.Trunk() == sched.port && sched.port.Lane(0, qp.attr.Path.SL) == sched.vl
}

// emitNext makes one train, and reports whether the QP may have more. The responder and the
// requester alternate.
func (qp *QP) emitNext(sched *scheduler) bool {
	if qp.resp.replies.empty() {
		return qp.emit(sched)
	}
	if qp.responderWentLast = !qp.responderWentLast; qp.responderWentLast || !qp.emit(sched) {
		qp.emitReply(sched)
	}
	return true
}
