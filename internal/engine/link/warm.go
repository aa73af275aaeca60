package link

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// The ports of a large simulation fit in no processor cache, and each packet follows a chain of
// pointers: train, port, route, next port, lane. So before a batch of timers fires, their memory is
// prefetched ("warmed") in steps. Each step follows one pointer for all the timers, so that they
// wait for memory together. Nothing here changes a result.

// A Relay is an Owner that forwards trains. A wrong answer costs only time.
type Relay interface {
	// WarmRoute adds to b what Onward will read.
	WarmRoute(in *Port, t *Train, b *prefetch.Batch)
	// Onward returns the port that t will probably leave by, or nil.
	Onward(t *Train, b *prefetch.Batch) *Port
}

// An EndNode is an Owner that takes trains in, and makes them. Its methods are called with each step
// below EndNodeSteps in turn, and should read only what they have added to b before.
type EndNode interface {
	// WarmReceive is for a train that will soon come in by p.
	WarmReceive(step int, p *Port, t *Train, b *prefetch.Batch)
	// WarmSent is for a lane of p that will soon have room.
	WarmSent(step int, p *Port, vl wire.VL, b *prefetch.Batch)
}

// EndNodeSteps is the length of an end node's longest chain of pointers.
const EndNodeSteps = 8

// A flight is a train as the target of its timer.
type flight Train

func (f *flight) Fire() { (*Train)(f).arrive() }

// A wakeup is a port as the target of the timer that lets it send again.
type wakeup Port

func (w *wakeup) Fire() { (*Port)(w).pumpTimed() }

// A warmer sorts timers by what they will do, so that each loop over them takes the same branches.
type warmer struct {
	batch prefetch.Batch
	// arriving are trains at the end of a link, and waking ports that will send.
	arriving []*Train
	waking   []*Port
	// The next lists split those two, between switches and end nodes.
	relayed        []relayEvent
	sending        []Channel
	received, sent []endEvent
}

type relayEvent struct {
	node  Relay
	train *Train
	out   *Port
}

type endEvent struct {
	node EndNode
	Channel
	train *Train
}

func (w *warmer) warm(timers []*clock.Timer) {
	b := &w.batch
	for _, t := range timers {
		prefetch.Whole(b, t)
	}
	b.Fetch()
	w.sortTimers(timers)
	b.Fetch()
	w.sortByNode()
	for step := range EndNodeSteps {
		w.warmRelayed(step)
		w.warmSending(step)
		for i := range w.received {
			e := &w.received[i]
			e.node.WarmReceive(step, e.Port, e.train, b)
		}
		for i := range w.sent {
			e := &w.sent[i]
			if e.node.WarmSent(step, e.Port, e.VL, b); step == 1 {
				e.head().warm(b)
			}
		}
		b.Fetch()
	}
}

func (w *warmer) sortTimers(timers []*clock.Timer) {
	b := &w.batch
	w.arriving, w.waking = w.arriving[:0], w.waking[:0]
	for _, timer := range timers {
		switch target := timer.Target.(type) {
		case *flight:
			w.arriving = append(w.arriving, (*Train)(target))
		case *wakeup:
			w.waking = append(w.waking, (*Port)(target))
		}
	}
	for _, t := range w.arriving {
		t.warm(b)
		t.to.warm(b)
	}
	for _, p := range w.waking {
		p.warm(b)
		p.warmLanes(b)
	}
}

func (w *warmer) sortByNode() {
	b := &w.batch
	w.relayed, w.sending, w.received, w.sent = w.relayed[:0], w.sending[:0], w.received[:0], w.sent[:0]
	for _, t := range w.arriving {
		switch owner := t.to.owner.(type) {
		case Relay:
			w.relayed = append(w.relayed, relayEvent{node: owner, train: t})
		case EndNode:
			t.warmLender(b)
			prefetch.Field(b, &t.Opcode)
			w.received = append(w.received, endEvent{owner, Channel{Port: t.to}, t})
		}
	}
	for _, p := range w.waking {
		if p.waiting == 0 {
			continue
		}
		c := Channel{p, wire.VL(bits.TrailingZeros16(p.waiting))}
		p.out.warm(b)
		p.lanes[c.VL].warm(b)
		if p.Forwards {
			w.sending = append(w.sending, c)
		} else if owner, ok := p.owner.(EndNode); ok {
			w.sent = append(w.sent, endEvent{node: owner, Channel: c})
		}
	}
}

// warmRelayed takes a step for the trains that arrive at switches.
func (w *warmer) warmRelayed(step int) {
	b := &w.batch
	for i := 0; i < len(w.relayed) && step <= 3; i++ {
		switch e := &w.relayed[i]; {
		case step == 0:
			e.node.WarmRoute(e.train.to, e.train, b)
		case step == 1:
			e.out = e.node.Onward(e.train, b)
			e.out.warm(b)
			e.out.warmLanes(b)
		case e.out == nil:
		case step == 2:
			e.out.out.warm(b)
			e.out.lanes[e.train.VL&15].warm(b)
			if e.out.waiting == 0 { // it may leave at once
				e.train.warmLender(b)
			}
		case e.out.waiting != 0:
			if l := e.out.lanes[e.train.VL&15]; l != nil {
				prefetch.Field(b, l.tail)
			}
		}
	}
}

// warmSending takes a step for the switches' ports that will send the head of a lane.
func (w *warmer) warmSending(step int) {
	b := &w.batch
	for i := 0; i < len(w.sending) && 1 <= step && step <= 4; i++ {
		switch t := w.sending[i].head(); {
		case step == 1:
			t.warm(b)
		case step == 2:
			t.lender.warm(b)
		case t.lender == nil:
		case step == 3:
			prefetch.Field(b, t.lender.far)
			if t.lender.starved {
				t.lender.port.warm(b)
			}
		case t.lender.starved:
			t.lender.port.out.warm(b)
		}
	}
}

func (c Channel) head() *Train { return c.Port.lanes[c.VL].head }

// These add the cache lines that forwarding a packet uses. Each tests for nil. Without that, the
// compiler would check the pointer by reading through it, and so wait for the memory.

func (t *Train) warm(b *prefetch.Batch) {
	if t != nil {
		prefetch.Between(b, &t.timer, &t.LRH)
	}
}

// warmLender adds what returning t's credits takes.
func (t *Train) warmLender(b *prefetch.Batch) {
	t.lender.warm(b)
	if x := t.to.out; x != nil {
		prefetch.Field(b, &x.timing)
	}
}

func (p *Port) warm(b *prefetch.Batch) {
	if p != nil {
		prefetch.Between(b, &p.Env, &p.Counters[XmitWait])
	}
}

func (p *Port) warmLanes(b *prefetch.Batch) {
	if p != nil {
		prefetch.Field(b, &p.lanes)
	}
}

func (x *transmitter) warm(b *prefetch.Batch) {
	if x != nil {
		prefetch.Between(b, &x.turn, &x.usage.Stalled)
	}
}

func (l *lane) warm(b *prefetch.Batch) {
	if l != nil {
		prefetch.Between(b, &l.queue, &l.few)
	}
}
