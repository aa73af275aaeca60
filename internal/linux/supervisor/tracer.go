//go:build linux

package supervisor

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// wakeSignal ends the tracer's wait, so that it looks for requests. Nothing else uses it.
// It is no real-time signal, since those cannot be sent once programs have used up "ulimit -i".
const wakeSignal = unix.SIGPWR

// The tracer is the one thread that uses ptrace. It traces a process from when that installs
// a signal handler without SA_RESTART until it runs another program, and likewise the children
// that inherit the handler. A traced thread stops for signals, and not for system calls.
//
// tracer_signals.go says what happens at a signal, and tracer_seize.go who is traced.
// tracer_debugged.go has the threads that a debugger traces, and tracer_breakpoints.go those of a strict fabric.
type tracer struct {
	tid      atomic.Int32
	requests chan func()
	// stopped is closed when the thread has ended.
	stopped chan struct{}
	// holding counts the tracees with a held signal. While it is 0, a call needs no look at tracees.
	holding atomic.Int32

	// waited holds the ids of debugged threads whose parked call a signal has just ended.
	waited sync.Map

	// mu guards tracees, and the held field of each. Only the tracer's thread changes
	// them, so it reads them without the lock.
	mu      sync.Mutex
	tracees map[threadID]*tracee

	// The rest belongs to the tracer's thread.
	closing bool
	loans   map[int]*loan
	// breakpoints is by process id.
	breakpoints map[int]*breakpoints
	// baseFilter traps only what every session's filter does.
	baseFilter *bpf.VM
}

// A tracee is a traced thread.
type tracee struct {
	threadID
	// filter tells which of its calls are trapped.
	filter *bpf.VM
	// held, injecting and resumed are work in progress. While there is any, the thread also stops at system calls.
	held      *heldSignal
	injecting *injection
	resumed   *resumedCall
	// leaving asks that the thread be detached once no work is in progress.
	leaving bool
	// left is closed when it is no longer traced.
	left chan struct{}
	// interrupted is set from interruptUnnoticed until the stop, at which atStop runs if it is set.
	interrupted bool
	atStop      func(*unix.PtraceRegs)
	threadBreakpoints
}

func startTracer(w window) *tracer {
	changeOwnAction(wakeSignal, func(a *sigaction) { a.flags &^= saRestart })
	changeOwnAction(unix.SIGCHLD, func(a *sigaction) { a.flags |= saNoCldStop }) // or each stop would signal us
	t := &tracer{
		requests: make(chan func(), 64), stopped: make(chan struct{}),
		tracees: map[threadID]*tracee{}, loans: map[int]*loan{}, breakpoints: map[int]*breakpoints{}, baseFilter: interpreterOf(w),
	}
	go t.run()
	return t
}

// changeOwnAction changes the flags of a handler that Go's runtime has installed.
func changeOwnAction(sig unix.Signal, change func(*sigaction)) {
	var a sigaction
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&a)), unsafe.Sizeof(a.mask), 0, 0)
	change(&a)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&a)), 0, unsafe.Sizeof(a.mask), 0, 0)
}

func (t *tracer) run() {
	defer close(t.stopped)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &unix.Sigset_t{Val: [16]uint64{uint64(setOf(wakeSignal))}}, nil) // the arguments are valid
	t.tid.Store(int32(unix.Gettid()))
	for !t.closing {
		if len(t.requests) > 0 {
			(<-t.requests)()
			continue
		}
		// These flags choose this thread's tracees, and none of the process's ordinary children.
		var status unix.WaitStatus
		switch tid, err := unix.Wait4(-1, &status, unix.WCLONE|unix.WNOTHREAD, nil); {
		case err == nil:
			t.handle(threadID(tid), status)
		case errors.Is(err, unix.ECHILD):
			(<-t.requests)()
		}
	}
}

// do runs f on the tracer's thread, and waits for it. After close it does nothing.
func (t *tracer) do(f func()) {
	done := make(chan struct{})
	select {
	case t.requests <- func() { f(); close(done) }:
	case <-t.stopped:
	}
	// A signal that comes just before the tracer's wait does not end it, so it is repeated.
	again := time.NewTicker(time.Millisecond)
	defer again.Stop()
	for {
		_ = unix.Tgkill(unix.Getpid(), int(t.tid.Load()), wakeSignal) // a thread that has not started needs no waking
		select {
		case <-done:
			return
		case <-t.stopped:
			return
		case <-again.C:
		}
	}
}

// close is called after all programs have ended.
func (t *tracer) close() { t.do(func() { t.closing = true }) }

// handle deals with one stop or exit, and lets the thread go on.
func (t *tracer) handle(tid threadID, status unix.WaitStatus) {
	const atSystemCall = unix.SIGTRAP | 0x80
	if !status.Stopped() {
		t.forget(tid)
		return
	}
	sig, event := status.StopSignal(), int(status>>16)
	if event == unix.PTRACE_EVENT_EXEC {
		t.afterExec(tid)
	}
	e := t.tracees[tid]
	if e == nil {
		e = t.adopt(tid)
	}
	if sig == atSystemCall {
		e.atSystemCall()
		t.resume(e, 0)
		return
	}
	e.resumed.restore(e)
	switch {
	case event == 0 && sig == unix.SIGTRAP && t.atBreakpoint(e):
		t.resume(e, 0)
	case event == 0:
		t.resume(e, t.atSignal(e, sig))
	case event != unix.PTRACE_EVENT_STOP:
		t.resume(e, 0)
	case sig == unix.SIGTRAP: // a new thread, an interrupt of ours, or SIGCONT
		e.afterInterrupt()
		e.injecting.start(e)
		t.resume(e, 0)
	case e.mayLeave(): // the process is stopped, and stays so when detached
		t.resume(e, 0)
	default: // job control has stopped the process: the thread waits for SIGCONT
		_ = e.request(unix.PTRACE_LISTEN, 0, 0)
	}
}

func (e *tracee) atSystemCall() {
	result, returned := e.callResult()
	switch {
	case !returned:
		e.resumed.atEntry(e)
	case e.injecting != nil:
		e.injecting.advance(e, result)
	default:
		e.resumed.restore(e)
	}
	if returned && e.held != nil && e.injecting == nil {
		e.held.atReturn(result)
	}
}

func (e *tracee) mayLeave() bool { return e.leaving && e.held == nil && e.injecting == nil }

// resume lets a stopped thread go on, and delivers sig to it unless that is 0.
func (t *tracer) resume(e *tracee, sig unix.Signal) {
	t.loadBreakpoints(e)
	switch {
	case e.mayLeave() && !e.resumed.changesRegisters() && !e.hasTrapPending():
		// If the thread was killed meanwhile, it stays ours until we have waited for it.
		if e.request(unix.PTRACE_DETACH, 0, uintptr(sig)) == nil {
			t.forget(e.threadID)
		}
	case e.held != nil || e.injecting != nil || e.resumed != nil:
		_ = e.request(unix.PTRACE_SYSCALL, 0, uintptr(sig))
	default:
		_ = e.request(unix.PTRACE_CONT, 0, uintptr(sig))
	}
}

func (t *tracer) add(tid threadID, filter *bpf.VM) *tracee {
	e := &tracee{threadID: tid, filter: filter, left: make(chan struct{})}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tracees[tid] = e
	return e
}

// adopt records a thread or process that a tracee has made, at its first stop.
func (t *tracer) adopt(tid threadID) *tracee {
	status := statusOf(int(tid))
	maker := status.number("Tgid", 10)
	if maker == uint64(tid) {
		maker = status.number("PPid", 10)
	}
	if e := t.tracees[threadID(maker)]; e != nil {
		return t.add(tid, e.filter)
	}
	return t.add(tid, t.baseFilter)
}

func (t *tracer) forget(tid threadID) {
	if e := t.tracees[tid]; e != nil {
		t.setHeld(e, nil)
		close(e.left)
		delete(t.breakpoints, int(tid))
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.tracees, tid)
	}
}

// afterExec lets a process go, since execve has removed its handlers. The thread that
// called execve now has the process's id, whichever it had before.
func (t *tracer) afterExec(pid threadID) {
	before, _ := unix.PtraceGetEventMsg(int(pid))
	e := t.tracees[threadID(before)]
	if e == nil {
		return
	}
	if e.leaving, e.threadBreakpoints = true, (threadBreakpoints{}); e.threadID == pid {
		return
	}
	t.forget(pid)
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tracees, e.threadID)
	e.threadID, t.tracees[pid] = pid, e
	if e.held != nil {
		e.held.moveTo(pid)
	}
}

// traces reports whether a thread that is in a trapped call is traced. Any thread may call it.
func (t *tracer) traces(tid int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tracees[threadID(tid)] != nil
}
