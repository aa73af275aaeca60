//go:build linux

package uverbs

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/plural"
)

// Closing implements supervisor.Revocable.
func (c *Context) Closing(call *supervisor.Call) {
	if c.IsStrict() && call.Process == c.opener {
		at := call.Stack()
		c.Fabric.Enter()
		defer c.Fabric.Leave()
		c.strict.closedAt = at
	}
}

// checkEnd reports what a program has left when its context ends, and then sends what is held. It is called without the lock.
func (c *Context) checkEnd() {
	if !c.IsStrict() {
		return
	}
	c.rings.CatchUp()
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	for q := range c.qps.all() {
		if q.strict != nil {
			q.strict.reportUnfinished()
			q.strict.release()
		}
	}
	reportLeft(c, "QP", c.qps.all(), func(q *QP) *finding.Stack { return q.Made })
	reportLeft(c, "SRQ", c.srqs.all(), func(s *SRQ) *finding.Stack { return s.Made })
	reportLeft(c, "CQ", c.cqs.all(), func(cq *CQ) *finding.Stack { return cq.Made })
	reportLeft(c, "region", c.regions.all(), func(r *region) *finding.Stack { return r.Made })
	reportLeft(c, "memory window", c.windows.all(), func(w *adapter.Window) *finding.Stack { return w.Made })
	reportLeft(c, "address handle", c.ahs.all(), func(ah *adapter.AH) *finding.Stack { return ah.Made })
	reportLeft(c, "protection domain", c.pds.all(), func(pd *adapter.PD) *finding.Stack { return pd.Made })
}

// NoticeExit implements adapter.Owner. A request can fail for its program's exit before we learn that the device is closed.
func (q *QP) NoticeExit() bool {
	opener := q.context.opener
	if q.strict == nil || opener == nil || !errors.Is(opener.Read(make([]byte, 1), 0), unix.ESRCH) {
		return false
	}
	q.strict.reportUnfinished()
	return true
}

// reportUnfinished is for a QP that the program has not destroyed. Unsignalled requests after the
// last completion do not count, because a program that signals only now and then always has some.
// Nor does a request that a message from the peer has followed, which may be its answer.
func (s *strictQP) reportUnfinished() {
	switch n := len(s.unfinished) + s.uncovered; {
	case n == 0 || s.latest == nil || s.answered || s.q.State() == adapter.Error:
	case !s.everSignalled:
		s.report(finding.UnfinishedRequests, s.latest, "the program ended with %s outstanding: none was signalled, so no completion could come", plural.Count(n, "send request"))
	case len(s.unfinished) > s.unsignalled:
		s.report(finding.UnfinishedRequests, s.latest, "the program ended with %s outstanding, which had not completed", plural.Count(n, "send request"))
	}
}

// beforeDestroyQP reports a signalled request that the program has left no time to begin, and then sends what is held.
// Destroying the QP is also how a program gives up on a peer, or on the surplus requests of a loop. So a request
// does not count if it has begun, or if earlier ones from its place have.
func beforeDestroyQP(c *Context, cmd *Command) error {
	if c.IsStrict() {
		c.Fabric.Enter()
		if q := c.qps.at(View[abi.UverbsObject](cmd.in[:]).Handle); q != nil && q.strict != nil && q.Type() == adapter.RC && q.isSending() {
			s := q.strict
			if len(s.hold.requests)-s.hold.released > s.unsignalled && s.latest != nil && c.strict.posts[s.latest] == 1 {
				s.report(finding.UnfinishedRequests, s.latest, "the QP was destroyed with %s outstanding, which had not completed", plural.Count(len(s.unfinished), "send request"))
			}
		}
		c.Fabric.Leave()
	}
	return sendHeld(c, cmd)
}

// reportLeft gives one finding for the objects of a kind that were made in the same place.
func reportLeft[T any](c *Context, noun string, objects iter.Seq[*T], madeAt func(*T) *finding.Stack) {
	var places []*finding.Stack
	counts := map[*finding.Stack]int{}
	for object := range objects {
		at := madeAt(object)
		if counts[at]++; counts[at] == 1 {
			places = append(places, at)
		}
	}
	for _, at := range slices.DeleteFunc(places, func(at *finding.Stack) bool { return at == nil }) {
		left := plural.Count(counts[at], noun)
		f := finding.Finding{Kind: finding.LeftAtExit, Place: c.Adapter.Place(), Object: left, At: at}
		if c.strict.closedAt == nil {
			f.Cause = fmt.Sprintf("the program %s ended, and had never destroyed %s", at.Program, left)
			c.Adapter.Env.ReportAs(why.Note, f)
			continue
		}
		f.Kind, f.Cause = finding.Leak, fmt.Sprintf("the program %s closed the device, and had never destroyed %s", at.Program, left)
		f.Related = []finding.Site{{Label: "the device was closed at", Stack: c.strict.closedAt}}
		c.Adapter.Env.Report(f)
	}
}
