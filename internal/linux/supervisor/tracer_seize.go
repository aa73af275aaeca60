//go:build linux

package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/why"
)

// reclaimInterval is how often we try to trace a process that another tracer has.
const reclaimInterval = time.Second

// ownFaults are the signals that a thread brings on itself, so never during a trapped call.
// Sanitizers and language runtimes handle them, and need no tracing for that.
var ownFaults = setOf(unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGABRT)

// sysSigaction has a process traced before it gets a handler without SA_RESTART.
func sysSigaction(c *Call) reply {
	t := c.session.host.sup.tracer
	var action sigaction
	if t.traces(c.Thread) || ownFaults.has(unix.Signal(c.intArg(0))) || !c.peek(bytesOf(&action), c.arg(1)) {
		return proceed
	}
	if action.handler > sigIgn && action.flags&saRestart == 0 {
		t.do(func() { t.trace(c.session, processID(c.Thread)) })
	}
	return proceed
}

// trace seizes all threads of a process. If it cannot, it keeps trying.
func (t *tracer) trace(s *session, pid int) {
	seized := t.loans[pid] == nil && t.seizeThreads(s, pid)
	if seized && threadsOf(pid) == 1 {
		return
	}
	// Even after a success, we look again later: if a thread was inside clone
	// when we seized it, the new thread is not traced.
	if l := t.lend(s, pid); l != nil {
		if l.wanted = true; !seized {
			l.warn()
		}
	}
}

// seizeThreads reports false if a thread has another tracer, or if ptrace is forbidden.
// It lists the threads until it finds no new one, since those not yet seized can make more.
func (t *tracer) seizeThreads(s *session, pid int) (all bool) {
	seen := map[string]bool{}
	all = true
	for found := true; found; {
		found = false
		tasks, _ := os.ReadDir(procPath(pid, "task")) // a process that has ended has none
		for _, task := range tasks {
			if !seen[task.Name()] {
				tid, _ := strconv.Atoi(task.Name())
				seen[task.Name()], found = true, true
				all = t.seizeThread(s, threadID(tid)) && all
			}
		}
	}
	return all
}

func (t *tracer) seizeThread(s *session, tid threadID) bool {
	if e := t.tracees[tid]; e != nil {
		e.leaving = false
		return true
	}
	err := tid.seize()
	if err == nil {
		t.add(tid, s.filter())
	}
	if err == nil || errors.Is(err, unix.ESRCH) {
		return true
	}
	// It may have exited, or be a tracee's new thread that we have not met yet.
	status := statusOf(int(tid))
	return !status.alive() || status.number("TracerPid", 10) == uint64(t.tid.Load())
}

// attachRequests are the requests of ptrace that begin tracing.
var attachRequests = []uint32{unix.PTRACE_TRACEME, unix.PTRACE_ATTACH, unix.PTRACE_SEIZE}

// sysPtrace gives up a thread that a debugger, strace or LeakSanitizer on a host is about to trace.
// A thread can have only one tracer.
func sysPtrace(c *Call) reply {
	if !slices.Contains(attachRequests, uint32(c.arg(0))) {
		return sysPassSignal(c)
	}
	t, self, target := c.session.host.sup.tracer, c.arg(0) == unix.PTRACE_TRACEME, c.intArg(1)
	if self {
		target = c.Thread
	}
	var left <-chan struct{}
	t.do(func() { left = t.giveUp(c.session, threadID(target)) })
	switch {
	case left == nil:
	case self:
		// The thread can be detached only when it has stopped, after this call. Then it calls again.
		return fail(erestartnointr)
	default:
		c.Long()
		select {
		case <-left:
		case <-t.stopped:
		}
	}
	return proceed
}

// giveUp returns a channel that is closed when we no longer trace a thread, or nil if we do not now.
func (t *tracer) giveUp(s *session, tid threadID) <-chan struct{} {
	status := statusOf(int(tid))
	if !status.alive() {
		return nil
	}
	l := t.lend(s, int(status.number("Tgid", 10)))
	if tid.interrupt() != nil {
		return nil
	}
	e := t.tracees[tid]
	if e == nil {
		e = t.adopt(tid)
	}
	if e.leaving = true; l != nil {
		l.wanted = true
	}
	return e.left
}

// A loan is a process that another tracer has, or is about to get. We leave it alone until
// the timer fires, and then take it back if we want it and the other has let go.
type loan struct {
	session        *session
	process        *Process
	timer          *time.Timer
	wanted, warned bool
}

// lend begins or prolongs a loan. It returns nil if the process has ended.
func (t *tracer) lend(s *session, pid int) *loan {
	if l := t.loans[pid]; l != nil {
		l.timer.Reset(reclaimInterval)
		return l
	}
	process := s.threads.processOf(pid, s.host)
	if process == nil {
		return nil
	}
	l := &loan{session: s, process: process}
	l.timer = time.AfterFunc(reclaimInterval, func() { t.do(func() { t.reclaim(l) }) })
	t.loans[pid] = l
	return l
}

func (t *tracer) reclaim(l *loan) {
	if !l.wanted || !l.process.runs(0) || t.seizeThreads(l.session, l.process.pid) {
		delete(t.loans, l.process.pid)
		return
	}
	l.warn()
	l.timer.Reset(reclaimInterval)
}

func (l *loan) warn() {
	if !l.warned {
		l.warned = true
		l.session.host.explainLater(why.Warning, "%s has a signal handler without SA_RESTART, and softib cannot trace it, "+
			"because a debugger does or ptrace is forbidden: a signal can make a call fail with EINTR that never does elsewhere", nameOf(l.process.pid))
	}
}
