//go:build linux

package supervisor

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// pathChangeTraps lists the calls that can put a link where a directory was, or change a working
// directory. chdir and execve have handlers of their own, which count a change too.
func pathChangeTraps() []trap {
	return []trap{
		{unix.SYS_FCHDIR, always, sysChangePaths},
		{unix.SYS_SYMLINKAT, always, sysChangePaths},
		{unix.SYS_LINKAT, always, sysChangePaths},
		{unix.SYS_RENAMEAT, always, sysChangePaths},
		{unix.SYS_RENAMEAT2, always, sysChangePaths},
	}
}

func sysChangePaths(c *Call) reply {
	c.notePathChange()
	return proceed
}

func (c *Call) notePathChange() { c.session.host.sup.pathChanges.begin(c.Thread, c.Number()) }

// pathChanges follows the calls that can make a dirCache wrong. We see such a call before it runs,
// and nothing tells us when it has. So it counts as under way until its thread is seen to do something else.
type pathChanges struct {
	mu sync.Mutex
	// begun counts the calls.
	begun uint64
	// underWay has the number of each thread's call.
	underWay map[int]int
	// checked is when /proc was last asked about those threads.
	checked time.Time
}

func (p *pathChanges) begin(thread, nr int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.underWay == nil {
		p.underWay = map[int]int{}
	}
	p.begun++
	p.underWay[thread] = nr
	p.removeFinished()
}

// settled is called for a thread that is looking up a path, and whose own change is therefore over.
// It returns the number of changes so far, and whether all of them are over.
func (p *pathChanges) settled(thread int) (begun uint64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.underWay, thread); len(p.underWay) > 0 {
		p.removeFinished()
	}
	return p.begun, len(p.underWay) == 0
}

// removeFinished forgets the threads that have ended, or that sleep in another call. That takes a read of /proc
// for each, so it is done only now and then. A thread that only computes stays, which costs speed alone.
func (p *pathChanges) removeFinished() {
	if time.Since(p.checked) < dirCacheLife {
		return
	}
	maps.DeleteFunc(p.underWay, func(thread, nr int) bool {
		call, asleep := callOf(thread)
		return asleep && int(call.nr) != nr || !statusOf(thread).alive()
	})
	p.checked = time.Now()
}
