//go:build linux

package uverbs

import (
	"fmt"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/plural"
)

// Only so many posts are seen, so a queue's requests are also counted at every recountEvery-th message.
const recountEvery = 16

// strictReceives stands between the adapter and the receive ring of a QP or an SRQ.
type strictReceives struct {
	adapter.RecvQueue
	// requests and sges are the sizes that the program asked for.
	requests, sges int
	report         func(kind *finding.Kind, at *finding.Stack, format string, args ...any)

	// watched is set once a post has been seen. A program that writes the ring itself may use its true size.
	watched bool
	// taken counts the requests that the adapter has taken, and latest is the place of the last.
	taken    uint64
	latest   *finding.Stack
	posts    []receivePost
	receipts receipts
}

// A receivePost is one call that posted the requests with the numbers from first to before end.
type receivePost struct {
	first, end uint64
	at         *finding.Stack
}

// posting is called before a program posts n requests, the largest of which has so many SGEs.
func (r *strictReceives) posting(at *finding.Stack, n, sges int) {
	waiting := r.Len()
	first := r.taken + uint64(waiting)
	// What the provider refused of earlier calls never came.
	for len(r.posts) > 0 && r.posts[len(r.posts)-1].first >= first {
		r.posts = r.posts[:len(r.posts)-1]
	}
	if len(r.posts) > 0 {
		last := &r.posts[len(r.posts)-1]
		last.end = min(last.end, first)
	}
	r.posts = append(r.posts, receivePost{first, first + uint64(n), at})

	if sges > max(r.sges, 1) {
		r.report(finding.RequestTooLarge, at, "a receive request has %d SGEs, and the queue was made for %d", sges, r.sges)
	}
	r.watched = true
	r.checkDepth(at, waiting+n)
}

// checkDepth is given the number of requests that are in the ring. Those whose completions have not been polled count too.
func (r *strictReceives) checkDepth(at *finding.Stack, waiting int) {
	if waiting+r.receipts.slots > r.requests {
		r.receipts.forgetPolled()
	}
	if outstanding := waiting + r.receipts.slots; outstanding > r.requests {
		r.report(finding.ReceiveQueueOverflow, at, "the receive queue was made for %s, and %d are outstanding", plural.Count(r.requests, "request"), outstanding)
	}
}

// Take implements adapter.RecvQueue.
func (r *strictReceives) Take(wr *adapter.RecvWR) bool {
	if r.watched && r.taken%recountEvery == 0 {
		r.checkDepth(nil, r.Len())
	}
	if !r.RecvQueue.Take(wr) {
		return false
	}
	for len(r.posts) > 0 && r.posts[0].end <= r.taken {
		r.posts = r.posts[1:]
	}
	if len(r.posts) > 0 && r.posts[0].first <= r.taken {
		wr.Posted = r.posts[0].at
	}
	r.taken, r.latest = r.taken+1, wr.Posted
	return true
}

// Reset implements adapter.RecvQueue.
func (r *strictReceives) Reset() {
	r.posts, r.receipts = nil, receipts{}
	r.RecvQueue.Reset()
}

// receiveQueue returns what the adapter takes an SRQ's requests from.
func (c *Context) receiveQueue(s *SRQ, sges int) adapter.RecvQueue {
	if !c.IsStrict() {
		return s.Ring
	}
	var seen reported
	s.strict = &strictReceives{RecvQueue: s.Ring, requests: s.asked, sges: sges}
	s.strict.report = func(kind *finding.Kind, at *finding.Stack, format string, args ...any) {
		if seen.first(kind) {
			f := c.Adapter.Finding(kind, at, format, args...)
			f.Object, f.Related = fmt.Sprintf("SRQ %#x", s.Number()), []finding.Site{{Label: "the SRQ was made at", Stack: s.Made}}
			c.Adapter.Env.Report(f)
		}
	}
	return s.strict
}
