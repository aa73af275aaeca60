//go:build linux

package supervisor

import (
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// threadRecheck is how long we assume that a thread id still belongs to the same process. The
// kernel reuses an id only after tens of thousands of new threads, which takes longer.
const threadRecheck = 20 * time.Millisecond

var started = time.Now()

// A threadTable knows the processes of a session that have used the window.
type threadTable struct {
	mu      sync.Mutex
	threads map[int]thread
	pruneAt int
}

type thread struct {
	process *Process
	checked time.Duration // since started
}

func (t thread) current(tid int) bool {
	return t.process.state.Load() != processGone && !errors.Is(unix.Tgkill(t.process.pid, tid, 0), unix.ESRCH)
}

// identify sets c.Process, and reports whether it could.
func (c *Call) identify() bool {
	if c.Process == nil {
		c.Process = c.session.threads.processOf(c.Thread, c.session.host)
	}
	if c.Process == nil {
		c.shortage = c.session.host.sup.outOfDescriptors().cause
	}
	return c.Process != nil
}

func (t *threadTable) processOf(tid int, h *Host) *Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.known(tid); p != nil {
		return p
	}
	tgid, ok := procNumber(tid, "status", "Tgid", 10)
	if !ok {
		return nil
	}
	pid := int(tgid)
	p := t.known(pid)
	if p == nil {
		if p = watchProcess(pid, h); p == nil {
			return nil
		}
	}
	t.prune()
	t.threads[pid] = thread{process: p}
	t.threads[tid] = thread{p, time.Since(started)}
	return p
}

func (t *threadTable) known(tid int) *Process {
	entry := t.threads[tid]
	p := entry.process
	if p == nil || !p.runs(tid) {
		return nil
	}
	if tid == p.pid {
		return p
	}
	if now := time.Since(started); now-entry.checked > threadRecheck {
		if !entry.current(tid) {
			return nil
		}
		t.threads[tid] = thread{p, now}
	}
	return p
}

// prune makes room for more threads, by forgetting those that have ended.
func (t *threadTable) prune() {
	const slack = 64
	if t.threads == nil {
		t.threads = map[int]thread{}
	}
	if len(t.threads) >= t.pruneAt {
		maps.DeleteFunc(t.threads, func(tid int, entry thread) bool { return !entry.current(tid) })
		t.pruneAt = 2*len(t.threads) + slack
	}
}

// existing returns the process of a thread, if it has one already.
func (t *threadTable) existing(tid int) *Process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.known(tid); p != nil || len(t.threads) == 0 {
		return p
	}
	tgid, _ := procNumber(tid, "status", "Tgid", 10)
	return t.known(int(tgid))
}

func watchProcess(pid int, h *Host) *Process {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil
	}
	p := &Process{pid: pid, host: h}
	if h.sup.watcher.once(fd, unix.EPOLLIN, func() { unix.Close(fd); p.end() }) != nil {
		unix.Close(fd)
		return nil
	}
	return p
}

func sysExec(c *Call) reply {
	c.giveAttributes()
	c.notePathChange() // if the caller is not the first thread, it takes that one's id
	if p := c.session.threads.existing(c.Thread); p != nil {
		p.slots.forgetAll()
		p.beginExec(c.Thread)
		c.awaitCopiesBeforeExec(p)
	}
	return proceed
}
