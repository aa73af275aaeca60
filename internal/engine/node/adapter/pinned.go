package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/why"
)

// A region is its pages, and not their addresses. Until the program changes the mapping of one of
// those pages, copies go straight to the program's memory. From then on they go through the
// region's dma.Pin, which knows where each page is.

// A regionWatcher is a Region as a dma.Watcher.
type regionWatcher Region

// Changing implements dma.Watcher.
func (r *regionWatcher) Changing() { r.changed = r.access&OnDemand == 0 }

// AfterCopies implements dma.Watcher.
func (r *regionWatcher) AfterCopies(f func()) {
	if a := r.pd.adapter; a.Copying() {
		a.AfterCopies(f)
	} else {
		f()
	}
}

// unpin releases the pages of a deregistered region, once no queued copy can touch them.
func (r *Region) unpin() {
	if r.pin != nil {
		(*regionWatcher)(r).AfterCopies(r.pin.Release)
	}
}

// Stale is dma.Pin.Stale for a range of the region's space.
func (r *Region) Stale(at dma.Range, write bool) (uint64, *dma.Change) {
	if !r.changed {
		return 0, nil
	}
	return r.pin.Stale(at, write)
}

// A StaleUse is a request's access to pages that its program has given up or protected.
type StaleUse struct {
	QP     *QP
	Change *dma.Change
	// Remote is set if the request is the peer's, and Write if it changes the pages.
	Remote, Write bool
	// Cause says it in words.
	Cause string
}

// reach points s, which is in g's space, at the pages that were registered. It says why it cannot, if so.
func (g *keyEntry) reach(qp *QP, s *dma.Segment, need Access) string {
	if g.indirect != nil {
		return g.indirect.reachPieces(qp, s, need)
	}
	r := g.region
	if r == nil {
		r = g.window.bound
	}
	if r.changed {
		s.Space = r.pin
		r.reportIfStale(qp, g, s.Range, need)
	}
	return ""
}

// reportIfStale tells of an access through g to pages that the program no longer has as it registered them.
func (r *Region) reportIfStale(qp *QP, g *keyEntry, at dma.Range, need Access) {
	use := StaleUse{QP: qp, Remote: need&^LocalWrite != 0, Write: need&^RemoteRead != 0}
	var addr uint64
	if addr, use.Change = r.pin.Stale(at, use.Write); use.Change == nil || use.Change == r.reported {
		return
	}
	r.reported = use.Change
	who, access, fate := "a request", "reads", "given up"
	if use.Remote {
		who = "a request of the peer"
	}
	if use.Write {
		access = "writes to"
	}
	if use.Change.Protects {
		fate = "protected"
	}
	use.Cause = fmt.Sprintf("%s %s %v, whose memory at %#x the program has %s by %s since it registered it", who, access, g, addr, fate, use.Change.Call)
	if r.OnStale != nil {
		r.OnStale(use)
		return
	}
	qp.explain(why.Warning, "%s: the adapter uses the pages that were registered", use.Cause)
}

// describeFailure says why the job's copy failed.
func (j *job) describeFailure() string {
	first := j.Segments[0]
	where := fmt.Sprintf("%#x", first.Addr)
	if len(j.Segments) > 1 {
		where += " or in a later scatter entry"
	}
	if process, ok := first.Space.(dma.Process); ok && process.Ended() {
		return "the program that registered the memory at " + where + " has exited, or has called exec"
	}
	if _, is := first.Space.(onDemand); is {
		return "on-demand paging found no page for the request at " + where + ": the program has not mapped all of it, or its protection forbids the access"
	}
	for _, s := range j.Segments {
		if pin, ok := s.Space.(dma.Pin); ok {
			if addr, change := pin.Stale(s.Range, false); change != nil && !change.Protects {
				return fmt.Sprintf("the program gave up the registered memory at %#x by %s, and has given up more than softib keeps a copy of", addr, change.Call)
			}
		}
	}
	return "the registered memory at " + where + " is no longer mapped, or is shared memory that has been made read-only"
}
