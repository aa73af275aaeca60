//go:build linux

package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// The kernel discards a signal that a process ignores, such as SIGCHLD or SIGWINCH with no
// handler. But it wakes a traced process for it. Most calls then restart by themselves. A few
// fail with EINTR, and a long write returns early. The tracer resumes those.

// A resumedCall is a call that an ignored signal has ended, and that the thread makes again.
// Its methods do nothing on nil.
type resumedCall struct {
	// original is the call as the program made it.
	original systemCall
	// written is how much of a write was done before.
	written int64
	// since is when the call was first interrupted. Its timeout counts from then, because
	// nothing tells when it began.
	since time.Time
	// running is set while the registers hold our arguments in place of the program's.
	running bool
}

// ignores reports whether the kernel would have discarded sig, had the thread not been traced.
func (t threadID) ignores(sig unix.Signal) bool {
	// A write raises the first two itself. SIGCONT ends a stop, which does interrupt calls.
	if setOf(unix.SIGPIPE, unix.SIGXFSZ, unix.SIGCONT).has(sig) {
		return false
	}
	status := statusOf(int(t))
	return (status.ignored() | setOf(unix.SIGCHLD, unix.SIGURG, unix.SIGWINCH)&^status.caught()).has(sig)
}

// resumeIfIgnored is for a thread that has stopped for sig.
func (e *tracee) resumeIfIgnored(sig unix.Signal, regs *unix.PtraceRegs) {
	e.resumeCall(regs, func() bool { return e.ignores(sig) })
}

// resumeCall has a stopped thread go on with a call that has ended early, if needless says that tracing alone ended it.
func (e *tracee) resumeCall(regs *unix.PtraceRegs, needless func() bool) {
	call, result, ok := returnedCall(regs)
	short := (call.nr == unix.SYS_WRITE || call.nr == unix.SYS_SENDTO) && result > 0 && uint64(result) < call.args[2]
	if !ok || !short && result != -int64(unix.EINTR) || !needless() {
		return
	}
	r := &resumedCall{original: call, since: time.Now(), running: true}
	if e.resumed != nil {
		r.since = e.resumed.since
	}
	if short {
		r.written = result
		call.args[1], call.args[2] = call.args[1]+uint64(result), call.args[2]-uint64(result)
	}
	result = -int64(erestartnohand)
	if left, atTimeout, limited := e.timeLeft(&call, time.Since(r.since)); limited && left <= 0 {
		call, result, r = r.original, max(r.written, 0), nil
		if !short {
			result = atTimeout
		}
	}
	setCall(regs, call, result)
	e.setRegisters(regs)
	e.resumed = r
}

// timeLeft says how much of a call's timeout remains after it has waited so long, and what the call
// returns when that is over. It shortens the timeout of a call that has it in a register.
func (t threadID) timeLeft(call *systemCall, waited time.Duration) (left time.Duration, atTimeout int64, limited bool) {
	const tryAgain = -int64(unix.EAGAIN)
	inMemory := func(arg int, result int64) (time.Duration, int64, bool) {
		var timeout unix.Timespec
		ok := call.args[arg] != 0 && copyFrom(int(t), bytesOf(&timeout), call.args[arg]) == 0
		return time.Duration(timeout.Nano()) - waited, result, ok
	}
	switch call.nr {
	case sysEpollWaitNumber, unix.SYS_EPOLL_PWAIT:
		timeout := int32(call.args[3])
		if left = time.Duration(timeout)*time.Millisecond - waited; left > 0 {
			call.args[3] = uint64(left.Milliseconds() + 1)
		}
		return left, 0, timeout >= 0
	case unix.SYS_EPOLL_PWAIT2:
		return inMemory(3, 0)
	case unix.SYS_IO_GETEVENTS:
		return inMemory(4, 0)
	case unix.SYS_RT_SIGTIMEDWAIT:
		return inMemory(2, tryAgain)
	case unix.SYS_SEMTIMEDOP:
		return inMemory(3, tryAgain)
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		timeout := t.socketTimeout(int(call.args[0]), unix.SO_RCVTIMEO)
		return timeout - waited, tryAgain, timeout > 0
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		timeout := t.socketTimeout(int(call.args[0]), unix.SO_SNDTIMEO)
		return timeout - waited, tryAgain, timeout > 0
	case unix.SYS_CONNECT:
		timeout := t.socketTimeout(int(call.args[0]), unix.SO_SNDTIMEO)
		return timeout - waited, -int64(unix.EINPROGRESS), timeout > 0
	}
	return 0, 0, false
}

// socketTimeout returns 0 if the thread's descriptor has no such timeout, or if we may not look.
func (t threadID) socketTimeout(fd, option int) time.Duration {
	socket, err := copyDescriptor(processID(int(t)), fd)
	if err != nil {
		return 0
	}
	defer unix.Close(socket)
	timeout, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, option)
	if err != nil {
		return 0
	}
	return time.Duration(timeout.Nano())
}

func (r *resumedCall) changesRegisters() bool { return r != nil && r.running }

// atEntry forgets the call when the program begins another.
func (r *resumedCall) atEntry(e *tracee) {
	if r != nil && !r.running {
		e.resumed = nil
	}
}

// restore gives the program back its own arguments, and the result of the whole call. It runs
// when the call returns, or at an earlier stop if another signal comes before the restart.
func (r *resumedCall) restore(e *tracee) {
	if !r.changesRegisters() {
		return
	}
	regs := e.registers()
	_, result, ok := returnedCall(&regs)
	if !ok {
		return
	}
	if r.written > 0 {
		result = r.written + max(result, 0)
	} else if result == -int64(erestartnohand) || result == -int64(erestartnointr) {
		result = -int64(unix.EINTR)
	}
	setCall(&regs, r.original, result)
	e.setRegisters(&regs)
	r.running = false
}
