package adapter

import (
	"fmt"
	"slices"
	"sort"

	"github.com/softib/softib/internal/engine/dma"
)

// A hole is a part of a region that the program has unmapped. Whatever is mapped there later was
// never registered, so requests that touch a hole fail.
type hole struct {
	start, end uint64
	// cause is the system call that made it.
	cause string
}

// A regionWatcher is a Region as a dma.Watcher.
type regionWatcher Region

// Unmapping implements dma.Watcher. A hole takes in those that it overlaps, and keeps the cause of the first.
func (r *regionWatcher) Unmapping(gone dma.Range, cause string) {
	h := hole{gone.Addr, gone.End(), cause}
	first := firstEndingAfter(r.holes, h.start)
	last := first
	for last < len(r.holes) && r.holes[last].start < h.end {
		last++
	}
	if last > first {
		h = hole{min(h.start, r.holes[first].start), max(h.end, r.holes[last-1].end), r.holes[first].cause}
	}
	r.holes = slices.Replace(r.holes, first, last, h)
}

// AfterCopies implements dma.Watcher.
func (r *regionWatcher) AfterCopies(f func()) {
	if a := r.pd.adapter; a.Copying() {
		a.AfterCopies(f)
	} else {
		f()
	}
}

// unwatch stops watching a deregistered region, once no queued copy can touch its memory.
func (r *Region) unwatch() {
	if r.stopWatching != nil {
		(*regionWatcher)(r).AfterCopies(r.stopWatching)
	}
}

func firstEndingAfter(holes []hole, addr uint64) int {
	return sort.Search(len(holes), func(i int) bool { return holes[i].end > addr })
}

// checkMapped says which part of a range in g's space has been unmapped, if any.
func (g *keyEntry) checkMapped(at dma.Range) string {
	if g.indirect != nil {
		return g.indirect.checkPieces(at)
	}
	r := g.region
	if r == nil {
		r = g.window.bound
	}
	if len(r.holes) == 0 || at.Len == 0 {
		return ""
	}
	i := firstEndingAfter(r.holes, at.Addr)
	if i == len(r.holes) || r.holes[i].start >= at.End() {
		return ""
	}
	h := r.holes[i]
	return fmt.Sprintf("uses %v, whose memory at %#x is no longer mapped: the program gave it up by %s after registering it",
		g, max(h.start, at.Addr), h.cause)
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
	return "the registered memory at " + where + " is no longer mapped, or its protection has changed"
}
