package link

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/wire"
)

// The ports of a large simulation fit in no processor cache, and each packet follows a chain of
// pointers: train, port, route, next port, lane. So the clock has each timer's memory prefetched
// ("warmed") shortly before it fires, one pointer of the chain at each depth. Nothing here changes a result.

// A Warmer is an Owner that takes part in this. A wrong answer costs only time.
type Warmer interface {
	// WarmReceive is for a train that will soon come in by p. It may return the port that t
	// will leave by, and is then asked no more.
	WarmReceive(step int, p *Port, t *Train, b *prefetch.Batch) *Port
	// WarmSent is for a lane of p that will soon have room.
	WarmSent(step int, p *Port, vl wire.VL, b *prefetch.Batch)
}

// A flight is a train as the target of its timer.
type flight Train

func (f *flight) Fire() { (*Train)(f).arrive() }

func (f *flight) Warm(depth int, b *prefetch.Batch) (done bool) {
	const routed = 2 // the depth at which a switch knows the way
	t := (*Train)(f)
	switch depth {
	case 0:
		t.onward = nil
		t.warm(b)
		t.to.warmIn(b)
		return false
	case 1:
		prefetch.Whole(b, t.lender)
	case 2:
		t.lender.warmFar(b)
	}
	switch out := t.onward; {
	case out == nil:
		w, ok := t.to.owner.(Warmer)
		if ok {
			t.onward = w.WarmReceive(depth-1, t.to, t, b)
			t.onward.warmOut(b)
		}
		return !ok
	case depth == routed+1:
		out.out.warm(b)
		prefetch.Whole(b, out.lanes[t.VL&15])
		return out.waiting == 0
	default:
		if l := out.lanes[t.VL&15]; l != nil && l.head != nil {
			l.tail.warmLink(b)
		}
		return true
	}
}

// A wakeup is a port as the target of the timer that lets it send again.
type wakeup Port

func (w *wakeup) Fire() { (*Port)(w).pumpTimed() }

func (w *wakeup) Warm(depth int, b *prefetch.Batch) (done bool) {
	p := (*Port)(w)
	if depth == 0 {
		p.warmOut(b)
		return false
	}
	if p.waiting == 0 {
		return true
	}
	vl := wire.VL(bits.TrailingZeros16(p.waiting))
	switch l := p.lanes[vl]; depth {
	case 1:
		p.out.warm(b)
		prefetch.Whole(b, l)
	case 2:
		l.head.warm(b)
		l.head.warmLink(b)
	case 3:
		prefetch.Whole(b, l.head.lender)
	case 4:
		l.head.lender.warmFar(b)
		if from := l.head.lender; from != nil && !from.starved {
			return true
		}
	case 5:
		if from := l.head.lender; from != nil && from.starved {
			from.port.out.warm(b)
		}
	}
	if p.Forwards {
		return depth >= 5
	}
	if w, ok := p.owner.(Warmer); ok {
		w.WarmSent(depth-1, p, vl, b)
	}
	return false
}

// These add the cache lines that forwarding a packet uses. Each tests for nil. Without that, the
// compiler would check the pointer by reading through it, and so wait for the memory.

func (t *Train) warm(b *prefetch.Batch) {
	if t != nil {
		prefetch.Field(b, &t.DLID)
		prefetch.Field(b, &t.Count)
		prefetch.Field(b, &t.blocks)
	}
}

func (t *Train) warmLink(b *prefetch.Batch) {
	if t != nil {
		prefetch.Field(b, &t.next)
		prefetch.Field(b, &t.timer)
	}
}

func (p *Port) warmIn(b *prefetch.Batch) {
	if p != nil {
		prefetch.Field(b, &p.Number)
		prefetch.Field(b, &p.taps)
		prefetch.Field(b, &p.Counters[RcvData])
	}
}

func (p *Port) warmOut(b *prefetch.Batch) {
	if p != nil {
		prefetch.Field(b, &p.Env)
		prefetch.Field(b, &p.taps)
		prefetch.Field(b, &p.lanes)
		prefetch.Field(b, &p.Sent)
		prefetch.Field(b, &p.Counters[XmitPackets])
	}
}

func (x *transmitter) warm(b *prefetch.Batch) {
	if x != nil {
		prefetch.Field(b, &x.turn)
		prefetch.Whole(b, &x.timing)
	}
}

func (l *lane) warmFar(b *prefetch.Batch) {
	if l == nil {
		return
	}
	prefetch.Field(b, l.far)
	if l.starved {
		prefetch.Field(b, l.port)
	}
}
