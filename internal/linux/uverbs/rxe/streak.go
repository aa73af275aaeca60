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
	// long is set by a long message.
	long bool
}

// count adds a doorbell. It asks hasUnread, whether the program has receive completions to poll, only after an arrival.
func (s *streak) count(arrivals uint32, hasUnread func() bool) {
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

// pattern takes a long message for a burst, since it too is much work for one wait.
func (s *streak) pattern() fabric.Pattern {
	switch {
	case !s.twoWay:
		return fabric.Stream
	case s.long || s.doorbells >= shortestBurst*s.waits:
		return fabric.Bursts
	}
	return fabric.Lone
}
