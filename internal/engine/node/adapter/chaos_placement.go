package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
)

// The architecture sets no order among the bytes of one message. So under chaos the last cache
// line of a message may be placed first. Then the adapter's copies stall for a moment, with the
// rest of the message at their head. Completions and ACKs are queued behind that, and stay in order.
//
// A region with relaxed ordering also gives up the order between writes: a write to it may
// stall whole, and later writes to such regions pass it.

const (
	cacheLine = 64
	// maxStalled ends a stall early, since each write that passes is compared with all that wait.
	maxStalled = 256
)

// A stall holds an adapter's copies back until its timer fires.
type stall struct {
	ops   []*dma.Op
	timer clock.Timer
}

// submit queues a copy, or a step behind the copies.
func (a *Adapter) submit(op *dma.Op) {
	if s := a.stall; s == nil {
		a.Env.DMA.Submit(&a.channel, op)
	} else if s.ops = append(s.ops, op); len(s.ops) == maxStalled {
		a.endStall()
	}
}

func (a *Adapter) beginStall(delay clock.Time) {
	a.stall = &stall{timer: clock.Timer{Fire: a.endStall}}
	a.Env.Clock.After(&a.stall.timer, delay)
	a.Env.Chaos.Held++
}

func (a *Adapter) endStall() {
	s := a.stall
	if s == nil {
		return
	}
	a.stall = nil
	a.Env.Clock.Stop(&s.timer)
	a.Env.Chaos.Held--
	for _, op := range s.ops {
		a.submit(op)
	}
}

// touches reports whether a copy that waits has bytes in common with target.
func (s *stall) touches(target dma.Segment) bool {
	return slices.ContainsFunc(s.ops, func(op *dma.Op) bool {
		return slices.ContainsFunc(op.Segments, func(other dma.Segment) bool {
			return other.Space == target.Space && other.Addr < target.End() && target.Addr < other.End()
		})
	})
}

// disorder is given the job that places the end of a message, before that is submitted.
func (c *qpChaos) disorder(j *job) {
	a, last := c.qp.adapter, j.Segments[len(j.Segments)-1]
	delay, played := c.next(endFirst)
	switch line := int((last.End()-1)%cacheLine + 1); {
	case a.stall != nil:
		if j.relaxed && !played && !a.stall.touches(last) {
			j.placeEnd(int(last.Len))
		}
	case !played:
	case int(last.Len) > line:
		j.placeEnd(line)
		a.beginStall(delay)
	case j.relaxed:
		a.beginStall(delay)
	}
}

// placeEnd moves the last n bytes of j to a job of their own, which passes any stall.
// That job ends before j, so it may use j's train.
func (j *job) placeEnd(n int) {
	a, last := j.qp.adapter, &j.Segments[len(j.Segments)-1]
	end := j.qp.newJob(j.then)
	end.psn, end.request = j.psn, j.request
	last.Len -= uint64(n)
	end.add(dma.Segment{Space: last.Space, Range: dma.Range{Addr: last.End(), Len: uint64(n)}})
	rest := len(j.Data) - n
	end.place(j.Data[rest:])
	if j.Data = j.Data[:rest]; rest == 0 {
		j.Kind, j.Data = dma.Barrier, nil
	}
	a.Env.DMA.Submit(&a.channel, &end.Op)
}
