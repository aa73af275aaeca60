package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// A warmer prefetches for the adapters of a large simulation, as link/warm.go explains.
type warmer struct {
	receivers []receiver
	senders   []sender
	// lists are the scatter and gather lists that both will use.
	lists []list
}

type receiver struct {
	adapter *Adapter
	port    int
	number  wire.QPN
	qp      *QP
}

type sender struct {
	adapter *Adapter
	link.Channel
	scheduler *scheduler
	qp        *QP
}

type list struct {
	qp    *QP
	first *SGE
}

// Warm implements link.EndWarmer.
func (w *warmer) Warm(step int, arriving []*link.Train, sending []link.Channel) {
	if step == 0 {
		w.begin(arriving, sending)
		return
	}
	w.warmReceivers(step)
	w.warmSenders(step)
	w.warmLists(step)
}

func (w *warmer) begin(arriving []*link.Train, sending []link.Channel) {
	w.receivers, w.senders, w.lists = w.receivers[:0], w.senders[:0], w.lists[:0]
	for _, t := range arriving {
		if a, ok := t.To().Owner().(*Adapter); ok {
			a.warm()
			w.receivers = append(w.receivers, receiver{adapter: a, port: t.To().Number, number: t.DestQP})
		}
	}
	for _, c := range sending {
		if a, ok := c.Port.Owner().(*Adapter); ok {
			a.warm()
			prefetch.Closure(c.Port.Sent)
			w.senders = append(w.senders, sender{adapter: a, Channel: c})
		}
	}
}

func (w *warmer) warmReceivers(step int) {
	switch step {
	case 1:
		for _, r := range w.receivers {
			prefetch.Field(&r.adapter.Ports[r.port])
			r.adapter.qps.warm(uint32(r.number))
		}
	case 2:
		for i := range w.receivers {
			r := &w.receivers[i]
			if r.qp = r.adapter.QP(r.number); r.qp != nil {
				r.qp.warmResponder()
				r.adapter.Ports[r.port].WarmAddresses()
			}
		}
	case 5:
		for _, r := range w.receivers {
			if r.qp != nil {
				w.addList(r.qp, r.qp.resp.recv.SGEs)
			}
		}
	}
}

func (w *warmer) warmSenders(step int) {
	for i := 0; i < len(w.senders) && step <= 5; i++ {
		switch s := &w.senders[i]; {
		case s.adapter.schedulers == nil:
		case step == 1:
			prefetch.Field(&s.adapter.schedulers[s.Port.Number][s.VL])
		case step == 2:
			s.scheduler = s.adapter.schedulers[s.Port.Number][s.VL]
			prefetch.Whole(s.scheduler)
		case step == 3 && s.scheduler != nil:
			if s.qp = s.scheduler.head; s.qp != nil {
				s.qp.warmRequester()
				s.scheduler.port.WarmAddresses()
			}
		case s.qp == nil || s.qp.req.cursor == nil:
		case step == 4:
			prefetch.Whole(s.qp.req.cursor)
		default:
			w.addList(s.qp, s.qp.req.cursor.SGEs)
		}
	}
}

func (w *warmer) addList(qp *QP, sges []SGE) {
	if len(sges) > 0 {
		prefetch.Field(&sges[0])
		prefetch.Field(qp.pd)
		w.lists = append(w.lists, list{qp, &sges[0]})
	}
}

// warmLists follows the first entry of each list to its region.
func (w *warmer) warmLists(step int) {
	switch step {
	case 6:
		for _, l := range w.lists {
			l.qp.adapter.keys.warm(l.first.LKey >> 8)
		}
	case 7:
		for _, l := range w.lists {
			prefetch.Whole(l.qp.adapter.keys.get(l.first.LKey >> 8))
		}
	}
}

// The next four test for nil. Without that, the compiler would check the pointer by reading
// through it, and so wait for the memory.

func (qp *QP) warmRequester() {
	if qp != nil {
		qp.warm()
		prefetch.Whole(&qp.req)
		prefetch.Between(&qp.resp.replies.items, &qp.resp.replies.first)
	}
}

func (qp *QP) warmResponder() {
	if qp != nil {
		qp.warm()
		prefetch.Whole(&qp.resp)
	}
}

// warm prefetches what both halves of the QP use.
func (qp *QP) warm() {
	if qp != nil {
		prefetch.Between(&qp.adapter, &qp.attr.Path)
		prefetch.Between(&qp.port, &qp.waiting)
		prefetch.Between(&qp.context, &qp.chaos)
	}
}

func (a *Adapter) warm() {
	if a != nil {
		prefetch.Field(&a.Env)
		prefetch.Field(&a.Ports)
		prefetch.Between(&a.DataSent, &a.shared)
	}
}

func (t *table[T]) warm(number uint32) {
	if len(t.slots) > 0 {
		prefetch.Field(t.slot(number))
	}
}
