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
	// underWay has each thread's call.
	underWay map[int]pathChange
	// checking is set while /proc is asked about those threads, and checked is when that last ended.
	checking bool
	checked  time.Time
}

// A pathChange is one such call. nr is the number of its system call, and serial tells it from the thread's later ones.
type pathChange struct {
	nr     int
	serial uint64
}

func (p *pathChanges) begin(thread, nr int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.underWay == nil {
		p.underWay = map[int]pathChange{}
	}
	p.checkIfDue()
	p.begun++
	p.underWay[thread] = pathChange{nr, p.begun}
}

// settled is called for a thread that is looking up a path, and whose own change is therefore over.
// It returns the number of changes so far, and whether all of them are over.
func (p *pathChanges) settled(thread int) (begun uint64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.underWay, thread)
	p.checkIfDue()
	return p.begun, len(p.underWay) == 0
}

// checkIfDue is called with the lock.
func (p *pathChanges) checkIfDue() {
	if len(p.underWay) > 0 && !p.checking && time.Since(p.checked) >= dirCacheLife {
		p.checking = true
		go p.removeFinished(maps.Clone(p.underWay))
	}
}

// removeFinished forgets those of the changes whose threads have ended, or sleep in another call. A thread that only
// computes stays, which costs speed alone.
//
// It reads /proc for each thread, and that read waits while the thread is in the middle of an execve. So it has
// its own goroutine and reads without the lock, which the lookups of all hosts need.
func (p *pathChanges) removeFinished(changes map[int]pathChange) {
	maps.DeleteFunc(changes, func(thread int, change pathChange) bool {
		call, asleep := callOf(thread)
		finished := asleep && int(call.nr) != change.nr || !statusOf(thread).alive()
		return !finished
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.underWay, func(thread int, change pathChange) bool { return changes[thread] == change })
	p.checking, p.checked = false, time.Now()
}
