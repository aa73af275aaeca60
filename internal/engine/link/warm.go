package link

import (
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// The ports of a large simulation fit in no processor cache, and each packet follows a chain of
// pointers: train, port, route, next port, lane. So before a batch of timers fires, their memory is
// prefetched ("warmed") in steps. Each step follows one pointer for all the timers, so that they
// wait for memory together. A step reads only what the steps before it have asked for.
// Nothing here changes a result.

// PortsInCache is about how many ports, with their packets, a core can reach without delay.
const PortsInCache = 2000

// What forwarding a packet uses is at the start of each struct, in so many cache lines.
const (
	trainLines  = 3
	portLines   = 3
	timingLines = 2
	laneLines   = 2
)

// A Relay is an Owner that forwards trains. A wrong answer costs only time.
type Relay interface {
	// WarmRoute prefetches what Onward will read.
	WarmRoute(t *Train)
	// Onward returns the port that t will probably leave by, or nil.
	Onward(t *Train) *Port
}

// An EndWarmer prefetches for all the end nodes of a fabric.
type EndWarmer interface {
	// Warm is called with each step below EndSteps in turn. The trains will soon arrive at end
	// nodes, and the channels of end nodes will soon have room.
	Warm(step int, arriving []*Train, sending []Channel)
}

// EndSteps is the length of an end node's longest chain of pointers.
const EndSteps = 8

// A flight is a train as the target of its timer.
type flight Train

func (f *flight) Fire() { (*Train)(f).arrive() }

// A wakeup is a port as the target of the timer that lets it send again.
type wakeup Port

func (w *wakeup) Fire() { (*Port)(w).pumpTimed() }

// A warmer sorts timers by what they will do, so that each loop over them takes the same branches.
type warmer struct {
	env *Env
	// arriving are trains at the end of a link, and waking ports that will send.
	arriving []*Train
	waking   []*Port
	// The next lists split those two, between switches and end nodes.
	relayed  []relayEvent
	received []*Train
	queues   []*lane
	sending  []Channel
	// leaving are the trains that will give up their place in a buffer, and starved the lanes that wait for that.
	leaving []*Train
	starved []*lane
}

type relayEvent struct {
	node  Relay
	train *Train
	out   *Port
}

// countTransmitter starts the warming once a timed fabric has outgrown the cache. Until then it only costs time.
func (e *Env) countTransmitter() {
	if e.transmitters++; e.Timed && e.transmitters == PortsInCache {
		e.Clock.WarmWith((&warmer{env: e}).warm)
	}
}

func (w *warmer) warm(timers []*clock.Timer) {
	for _, t := range timers {
		prefetch.Lines(t, trainLines) // a timer is at the start of a train, or of a port's timing
	}
	w.sortByTarget(timers)
	w.sortByNode()
	for step := range EndSteps {
		w.warmLinks(step)
		if ends := w.env.Adapters; ends != nil {
			ends.Warm(step, w.received, w.sending)
		}
	}
}

func (w *warmer) sortByTarget(timers []*clock.Timer) {
	arriving, waking := w.arriving[:0], w.waking[:0]
	for _, timer := range timers {
		switch target := timer.Target.(type) {
		case *flight:
			arriving = append(arriving, (*Train)(target))
			prefetch.Lines(target.to, portLines)
		case *wakeup:
			waking = append(waking, (*Port)(target))
			(*Port)(target).warm(portLines + 1) // with XmitWait
		}
	}
	w.arriving, w.waking = arriving, waking
}

func (w *warmer) sortByNode() {
	w.relayed, w.received, w.queues, w.sending = w.relayed[:0], w.received[:0], w.queues[:0], w.sending[:0]
	for _, t := range w.arriving {
		if node, ok := t.to.owner.(Relay); ok {
			node.WarmRoute(t)
			w.relayed = append(w.relayed, relayEvent{node: node, train: t})
		} else {
			prefetch.Whole(&t.Header) // the next train to be made will clear it
			w.received = append(w.received, t)
		}
	}
	for _, p := range w.waking {
		if p.waiting == 0 {
			continue
		}
		vl := wire.VL(bits.TrailingZeros16(p.waiting))
		prefetch.Lines(p.lanes[vl], laneLines)
		if w.queues = append(w.queues, p.lanes[vl]); !p.Forwards {
			w.sending = append(w.sending, Channel{p, vl})
		}
	}
}

// warmLinks takes a step along the way of the trains, and then along the way of the credits that they return.
func (w *warmer) warmLinks(step int) {
	switch step {
	case 0:
		w.warmNextPorts()
	case 1:
		w.warmNextLanes()
	case 2:
		w.warmLenders()
	case 3:
		w.warmCreditSenders()
	case 4:
		for _, l := range w.starved {
			prefetch.Field(l.port.out)
		}
	}
}

func (w *warmer) warmNextPorts() {
	for i := range w.relayed {
		e := &w.relayed[i]
		e.out = e.node.Onward(e.train)
		e.out.warm(portLines)
	}
	w.leaving = append(w.leaving[:0], w.received...)
	for _, l := range w.queues {
		prefetch.Lines(l.head, trainLines)
		w.leaving = append(w.leaving, l.head)
	}
}

func (w *warmer) warmNextLanes() {
	w.queues = w.queues[:0]
	for _, e := range w.relayed {
		if e.out == nil {
			continue
		}
		l := e.out.lanes[e.train.VL&15]
		prefetch.Lines(e.out.out, timingLines)
		prefetch.Lines(l, laneLines)
		if e.out.waiting == 0 { // it may leave at once
			w.leaving = append(w.leaving, e.train)
		} else if l != nil {
			w.queues = append(w.queues, l)
		}
	}
}

func (w *warmer) warmLenders() {
	for _, t := range w.leaving {
		if t.lender != nil {
			prefetch.Lines(t.lender, laneLines)
		}
	}
	for _, l := range w.queues {
		prefetch.Field(l.tail)
	}
}

func (w *warmer) warmCreditSenders() {
	w.starved = w.starved[:0]
	for _, t := range w.leaving {
		if l := t.lender; l != nil {
			if prefetch.Field(l.far); l.starved {
				prefetch.Field(l.port)
				w.starved = append(w.starved, l)
			}
		}
	}
}

// warm tests for nil. Without that, the compiler would check the pointer by reading through it, and so wait for the memory.
func (p *Port) warm(lines uintptr) {
	if p != nil {
		prefetch.Lines(p, lines)
		prefetch.Field(&p.lanes)
	}
}

// WarmQueues prefetches the trains that wait on some channels, for a caller that will read their Debts.
// It walks all the queues side by side.
func WarmQueues(channels []Channel) {
	trains := make([]*Train, 0, len(channels))
	for _, c := range channels {
		trains = append(trains, c.Port.lanes[c.VL].head)
	}
	for len(trains) > 0 {
		trains = slices.DeleteFunc(trains, func(t *Train) bool { return t == nil })
		for i, t := range trains {
			trains[i] = t.next
			prefetch.Lines(t.next, trainLines)
		}
	}
}

// To returns the port that t is on its way to.
func (t *Train) To() *Port { return t.to }

// Owner returns the node that the port belongs to, or what stands in for it.
func (p *Port) Owner() Owner { return p.owner }
