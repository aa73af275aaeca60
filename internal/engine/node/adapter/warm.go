package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// WarmReceive implements link.EndNode.
func (a *Adapter) WarmReceive(step int, p *link.Port, t *link.Train, b *prefetch.Batch) {
	switch step {
	case 0:
		a.warm(b)
		return
	case 1:
		prefetch.Field(b, &a.Ports[p.Number])
		prefetch.Whole(b, a.spareJobs)
		a.qps.warm(uint32(t.DestQP), b)
		return
	}
	switch qp := a.QP(t.DestQP); {
	case qp == nil:
	case step == 2:
		qp.warm(b)
		prefetch.Whole(b, &qp.resp)
		a.Ports[p.Number].WarmAddresses(b)
		a.spareJobs.warm(b)
	default:
		qp.warmList(step-3, qp.resp.recv.SGEs, b)
	}
}

// WarmSent implements link.EndNode.
func (a *Adapter) WarmSent(step int, p *link.Port, vl wire.VL, b *prefetch.Batch) {
	if step == 0 {
		a.warm(b)
		prefetch.Closure(b, p.Sent)
		return
	}
	if a.schedulers == nil {
		return
	}
	switch sched := &a.schedulers[p.Number][vl]; {
	case step == 1:
		prefetch.Field(b, sched)
		prefetch.Whole(b, a.spareJobs)
	case step == 2:
		prefetch.Whole(b, *sched)
		a.spareJobs.warm(b)
	case *sched == nil || (*sched).head == nil:
	case step == 3:
		if qp := (*sched).head; qp != nil {
			qp.warm(b)
			prefetch.Whole(b, &qp.req)
			prefetch.Between(b, &qp.resp.replies.items, &qp.resp.replies.first)
		}
		(*sched).port.WarmAddresses(b)
	case step == 4:
		prefetch.Whole(b, (*sched).head.req.cursor)
	case (*sched).head.req.cursor != nil:
		(*sched).head.warmList(step-5, (*sched).head.req.cursor.SGEs, b)
	}
}

// warm adds what both halves of the QP use.
func (qp *QP) warm(b *prefetch.Batch) {
	if qp != nil {
		prefetch.Between(b, &qp.adapter, &qp.attr.Path)
		prefetch.Between(b, &qp.port, &qp.waiting)
		prefetch.Between(b, &qp.context, &qp.chaos)
	}
}

func (a *Adapter) warm(b *prefetch.Batch) {
	if a != nil {
		prefetch.Field(b, &a.Env)
		prefetch.Whole(b, &a.Ports)
		prefetch.Between(b, &a.DataSent, &a.spareJobs)
	}
}

func (j *job) warm(b *prefetch.Batch) {
	if j != nil && cap(j.Segments) > 0 {
		prefetch.Field(b, &j.Segments[:1][0])
	}
}

func (t *table[T]) warm(number uint32, b *prefetch.Batch) {
	if len(t.slots) > 0 {
		prefetch.Field(b, t.slot(number))
	}
}

// warmList follows the first entry of a list to its region.
func (qp *QP) warmList(step int, sges []SGE, b *prefetch.Batch) {
	switch keys := &qp.adapter.keys; {
	case len(sges) == 0:
	case step == 0:
		prefetch.Field(b, &sges[0])
		prefetch.Field(b, qp.pd)
	case step == 1:
		keys.warm(sges[0].LKey>>8, b)
	case step == 2:
		prefetch.Whole(b, keys.get(sges[0].LKey>>8))
	}
}
