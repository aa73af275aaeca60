//go:build linux

package rxe

import (
	"time"

	"github.com/softib/softib/internal/engine/fabric"
)

// A program posts in bursts if it makes shortestBurst posts, on average, for each time that it waits.
const shortestBurst = 3

// A streak is a run of trapped doorbells with no command among them. It shows the pattern in which the program posts.
type streak struct {
	doorbells int
	since     time.Time
	// arrivals is what Adapter.Arrivals was at the last doorbell. twoWay is set once that has changed.
	arrivals uint32
	twoWay   bool
	// waits counts the doorbells that came after the program had read all that had newly arrived.
	waits int
	// longs counts the doorbells with a long message.
	longs int
}

// count adds a doorbell. hasUnread reports whether the program has receive completions to poll. It is called only after an arrival.
func (s *streak) count(long bool, arrivals uint32, hasUnread func() bool) {
	if long {
		s.longs++
	}
	if s.doorbells++; s.doorbells == 1 {
		s.since = time.Now()
	} else if arrivals != s.arrivals {
		if s.twoWay = true; !hasUnread() {
			s.waits++
		}
	}
	s.arrivals = arrivals
}

// gap returns the mean time between the doorbells.
func (s *streak) gap() time.Duration { return time.Since(s.since) / time.Duration(s.doorbells) }

// pattern says how the program posts. MPI sends a short message before and after each long one. That counts as
// bursts, because there is much work for each wait. If most messages are long they are a stream, even if the peer sends too.
func (s *streak) pattern() fabric.Pattern {
	switch {
	case !s.twoWay || 3*s.longs > 2*s.doorbells:
		return fabric.Stream
	case s.longs > 0 || s.doorbells >= shortestBurst*s.waits:
		return fabric.Bursts
	}
	return fabric.Lone
}
