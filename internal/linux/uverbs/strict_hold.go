//go:build linux

package uverbs

import (
	"math/bits"
	"time"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/supervisor"
)

// Hardware starts on a request some time after the post, and softib at once. That would hide what a
// program does to its buffers in between. So a strict fabric holds requests back until the program has
// run on for a while. To keep the cost low, it does so only for the first posts from each place in the
// program, and for ever fewer later ones.
const (
	// A hold ends when the program sleeps, when it has used holdWork of processor time, or after longestHold.
	holdWork    = time.Millisecond
	longestHold = 250 * time.Millisecond
	holdCheck   = 200 * time.Microsecond
	// alwaysHeld is how many posts from a place are all held. After those, each whose number is a power of two is.
	alwaysHeld = 8
	// maxPlaces bounds the places that a context counts.
	maxPlaces = 1 << 12
)

// A hold has the requests that were taken from a send ring. The adapter may have the first released of them.
type hold struct {
	requests []adapter.SendWR
	released int
	// waiting is set during a hold, which later requests join. number tells one hold from the next.
	waiting bool
	number  int
}

func (s *strictQP) holdOrRelease() {
	h, c := &s.hold, s.q.context
	switch {
	case h.waiting || h.released == len(h.requests):
	case c.opener == nil || !c.strict.wantsHold(s.poster):
		s.release()
	default:
		h.waiting, c.strict.holding[s] = true, true
		go func(number int) {
			awaitProgress(c.opener)
			c.Fabric.Enter()
			defer c.Fabric.Leave()
			if h.number == number {
				s.release()
			}
		}(h.number)
	}
}

func (c *strictContext) wantsHold(place *finding.Stack) bool {
	if c.posts == nil {
		c.posts, c.holding = map[*finding.Stack]int{}, map[*strictQP]bool{}
	}
	if len(c.posts) >= maxPlaces && c.posts[place] == 0 {
		place = nil
	}
	c.posts[place]++
	return c.posts[place] <= alwaysHeld || bits.OnesCount(uint(c.posts[place])) == 1
}

func awaitProgress(p *supervisor.Process) {
	_, before := p.Activity()
	for start := time.Now(); time.Since(start) < longestHold; {
		time.Sleep(holdCheck)
		if working, used := p.Activity(); !working || used-before >= holdWork {
			return
		}
	}
}

// release gives the adapter the requests that were held.
func (s *strictQP) release() {
	if s == nil {
		return
	}
	h := &s.hold
	delete(s.q.context.strict.holding, s)
	if h.waiting, h.number = false, h.number+1; h.released < len(h.requests) {
		h.released = len(h.requests)
		s.q.QP.Doorbell()
	}
}

// sendHeld comes before the verbs that change where requests can go, because hardware would have begun on them by then.
func sendHeld(c *Context, _ *Command) error {
	if c.IsStrict() {
		c.Fabric.Enter()
		for s := range c.strict.holding {
			s.release()
		}
		c.Fabric.Leave()
		c.finishPosted()
	}
	return nil
}

// Next implements adapter.SendQueue.
func (s *strictQP) Next(wr *adapter.SendWR) bool {
	h := &s.hold
	if h.released == 0 {
		return false
	}
	sges, data := append(wr.SGEs, h.requests[0].SGEs...), append(wr.Data, h.requests[0].Data...) //nolint:gocritic // they go back into wr
	*wr = h.requests[0]
	wr.SGEs, wr.Data = sges, data
	h.requests, h.released = h.requests[1:], h.released-1
	s.buffers.taken(s.q)
	return true
}
