package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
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

// Locate returns the memory that a key gives to some addresses, and its region, which is nil for an indirect key.
// It checks no rights. The segment has no Space if the key does not cover the addresses.
func (a *Adapter) Locate(key uint32, addr, n uint64) (dma.Segment, *Region) {
	g := a.keyEntry(key)
	switch {
	case g == nil || !g.holds(addr, n):
		return dma.Segment{}, nil
	case g.window != nil:
		return g.segment(addr, n), g.window.bound
	}
	return g.segment(addr, n), g.region
}

// A StaleUse is a request's access to pages that its program has given up or protected.
type StaleUse struct {
	finding.Finding
	// QP has made the access, at Addr. Remote is set if that was for a request of its peer.
	QP     *QP
	Addr   uint64
	Remote bool
	Change *dma.Change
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
	remote, write := need&^LocalWrite != 0, need&^RemoteRead != 0
	addr, change := r.pin.Stale(at, write)
	if change == nil || change == r.reported {
		return
	}
	r.reported = change
	who, access, fate := "a request", "reads", "given up"
	if remote {
		who = "a request of the peer"
	}
	if write {
		access = "writes to"
	}
	if change.Protects {
		fate = "protected"
	}
	f := qp.Finding(finding.StaleRegistration, nil, "%s %s %v, whose memory at %#x the program has %s by %s since it registered it",
		who, access, g, addr, fate, change.Call)
	f.Object, f.Related = g.String(), []finding.Site{{Label: "its memory was " + fate + " at", Stack: change.Origin}, r.Site()}
	if !remote && write && qp.resp.hasRecv {
		f.At = qp.resp.recv.Posted
	}
	if r.OnStale != nil {
		r.OnStale(StaleUse{f, qp, addr, remote, change})
	} else {
		qp.adapter.Env.Report(f)
	}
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
