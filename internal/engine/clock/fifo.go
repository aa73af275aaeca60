package clock

import (
	"math/bits"

	"github.com/softib/softib/internal/engine/prefetch"
)

const (
	fifoCount = 8
	// nearSpan is the furthest ahead that a timer goes in a FIFO. One further off would
	// keep all sooner ones out of that FIFO until it fired.
	nearSpan = 50 * Microsecond
	// A timer's memory is prefetched in steps, as it nears the head of its FIFO. warmStep is how many
	// timers fire between two steps, which is about the time that the memory takes to come.
	warmStep  = 2
	warmAhead = (warmDepth + 1) * warmStep
	// warmDepth is the most steps for one timer.
	warmDepth = 9
	// warmSteps has bit i set if a step is taken i places nearer the head than warmAhead.
	warmSteps = (1<<warmAhead - 1) / (1<<warmStep - 1) &^ 1
	// longFIFO is the length from which the memory of a FIFO's timers no longer fits in the cache.
	longFIFO = 64
)

// fifos hold most of a simulation's timers, in place of the heap. Nearly all those timers are set
// one of a few spans ahead, such as a switch's latency or a packet's length. Timers with the same
// span fall due in the order in which they were set, so a FIFO keeps them sorted at no cost.
//
// A timer in a FIFO has the negative of its serial number as its slot. When it is stopped
// or moved, its entry stays behind, and is skipped.
type fifos struct {
	// heads has when each FIFO's first entry is due, or Never, and tails its last, or 0.
	heads, tails [fifoCount]Time
	queues       [fifoCount]ringBuffer
	batch        prefetch.Batch
}

type ringBuffer struct {
	entries     []entry // their number is a power of two
	first, next uint
	// warming has bit i set if the entry i places nearer the head than warmAhead needs more steps.
	warming uint32
}

func (r *ringBuffer) at(i uint) *entry { return &r.entries[i&uint(len(r.entries)-1)] }

// ExpectMany readies the clock for thousands of timers that are set microseconds ahead.
// It changes nothing but speed.
func (c *Clock) ExpectMany() {
	c.fifos = new(fifos)
	for i := range c.fifos.heads {
		c.fifos.heads[i] = Never
	}
}

// add puts e in the FIFO whose end is closest before it, and reports whether there was one.
func (l *fifos) add(e entry) bool {
	best, tail := -1, Time(-1)
	for i, t := range &l.tails {
		if t <= e.when && t > tail {
			best, tail = i, t
		}
	}
	if best < 0 {
		return false
	}
	r := &l.queues[best]
	if r.next-r.first == uint(len(r.entries)) {
		grown := ringBuffer{entries: make([]entry, max(2*len(r.entries), longFIFO))}
		for ; r.first+grown.next != r.next; grown.next++ {
			grown.entries[grown.next] = *r.at(r.first + grown.next)
		}
		*r = grown
	}
	*r.at(r.next) = e
	r.next++
	l.heads[best], l.tails[best] = min(l.heads[best], e.when), e.when
	e.timer.slot = -int64(e.serial)
	return true
}

// earliest returns the first entry that still counts, and its FIFO, or nil.
func (l *fifos) earliest() (*entry, int) {
	for {
		best, when := -1, Never
		for i, head := range &l.heads {
			if head < when || head == when && best >= 0 && l.front(i).serial < l.front(best).serial {
				best, when = i, head
			}
		}
		if best < 0 {
			return nil, 0
		}
		if e := l.front(best); e.timer.slot == -int64(e.serial) {
			return e, best
		}
		l.pop(best)
	}
}

func (l *fifos) front(i int) *entry { return l.queues[i].at(l.queues[i].first) }

func (l *fifos) pop(i int) {
	r := &l.queues[i]
	if r.first++; r.first == r.next {
		l.heads[i], l.tails[i] = Never, 0
		return
	}
	l.heads[i] = r.at(r.first).when
	if r.next-r.first > longFIFO {
		l.warm(r)
	}
}

// A Target is the owner of a timer that fires very often.
type Target interface {
	Fire()
	// Warm adds to b the memory that Fire will need, and changes nothing that counts. As the
	// timer nears, it is called with each depth from 0 on, until it reports that it is done, and
	// should read only what it added before. Depths may be skipped, and the timer may have moved.
	Warm(depth int, b *prefetch.Batch) (done bool)
}

// warm takes the next prefetch step for the timers near the head of a FIFO. A large simulation
// would otherwise spend most of its time waiting for memory.
func (l *fifos) warm(r *ringBuffer) {
	furthest := r.first + warmAhead
	prefetch.Whole(&l.batch, r.at(furthest).timer)
	r.warming = r.warming<<1 | 1
	for due := r.warming & warmSteps; due != 0; due &= due - 1 {
		i := uint(bits.TrailingZeros32(due))
		if t := r.at(furthest - i).timer.Target; t == nil || t.Warm(int(i/warmStep)-1, &l.batch) {
			r.warming &^= 1 << i
		}
	}
	l.batch.Fetch()
}
