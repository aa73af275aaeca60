//go:build linux

package supervisor

import (
	"strings"

	"golang.org/x/sys/unix"
)

// We cannot trace a thread that gdb or strace has, so a signal could fail its trapped calls with
// EINTR. With brk that is fatal: the C library takes the error for the heap's new end.
//
// But the debugger runs on a host too, and must call ptrace to pass each signal on. We trap that
// call, and first have the debugger change the thread's result from ERESTARTSYS to ERESTARTNOINTR.
// The kernel then runs the handler and restarts the call, as if the signal had come just before it.
//
// This works on x86-64 only. On arm64 the result is in no register that ptrace can change.

// passesSignal holds for a ptrace request that resumes a thread with a signal.
var passesSignal = both(oneOf(0, unix.PTRACE_CONT, unix.PTRACE_SYSCALL, unix.PTRACE_SINGLESTEP, unix.PTRACE_DETACH), notNull(3))

// sysPassSignal serves such a request.
func sysPassSignal(c *Call) reply {
	t, target := c.session.host.sup.tracer, c.intArg(1)
	call, inCall := callOf(target)
	if _, waited := t.waited.LoadAndDelete(target); waited || !inCall || resultOffset == 0 || !isTrapped(c.session.filter(), call) || c.mayWaitInKernel(target, call) {
		return proceed
	}
	r := proceed
	t.do(func() {
		// The request comes here a second time, as the injection's last call.
		if e, err := t.borrow(c); err == nil && e.injecting == nil {
			e.injecting = &injection{calls: restartThenResume(c.Thread, systemCall{unix.SYS_PTRACE, c.args})}
			r = result(0, e.interrupt())
		}
	})
	return r
}

// restartThenResume lists the calls that a debugger makes in place of its request.
func restartThenResume(debugger int, request systemCall) func([]int64, uint64) (*systemCall, int64) {
	// PTRACE_PEEKUSER stores what it reads, so we lend it the word at the top of the stack.
	var lent, found int64
	onResult := func(op, data uint64) *systemCall {
		return &systemCall{unix.SYS_PTRACE, [6]uint64{op, request.args[1], resultOffset, data}}
	}
	resumed := false
	return func(results []int64, stack uint64) (*systemCall, int64) {
		switch {
		case resumed:
			return nil, results[len(results)-1]
		case len(results) == 0 && copyFrom(debugger, bytesOf(&lent), stack) == 0:
			return onResult(unix.PTRACE_PEEKUSR, stack), 0
		case len(results) == 1:
			_ = copyFrom(debugger, bytesOf(&found), stack) // it could be read just now
			_ = copyRange(unix.SYS_PROCESS_VM_WRITEV, debugger, bytesOf(&lent), stack)
			if always := -int64(erestartnointr); results[0] == 0 && found == -int64(erestartsys) {
				return onResult(unix.PTRACE_POKEUSR, uint64(always)), 0
			}
		}
		resumed = true
		return &request, 0
	}
}

// mayWaitInKernel reports whether a thread's call can wait after we have let it proceed.
// A signal must interrupt that, and we cannot tell whether the call had come so far.
func (c *Call) mayWaitInKernel(tid int, call systemCall) bool {
	switch fd := int(int32(call.args[0])); call.nr {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_IOCTL, unix.SYS_CONNECT, unix.SYS_ACCEPT, unix.SYS_ACCEPT4,
		unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_RECVFROM, unix.SYS_RECVMSG:
		id, _ := inodeAt(fdPath(tid, fd)) // no device has the zero inode
		_, ours := c.session.host.sup.registered(id).(*Descriptor)
		return !ours && isSpecial(fdPath(tid, fd))
	case unix.SYS_OPENAT, unix.SYS_OPENAT2:
		return c.namesSpecial(tid, fd, call.args[1])
	case sysOpenNumber:
		return c.namesSpecial(tid, unix.AT_FDCWD, call.args[0])
	}
	return false
}

// namesSpecial is isSpecial for a path in a thread's memory.
func (c *Call) namesSpecial(tid, dirfd int, addr uint64) bool {
	other := &Call{Thread: tid, session: c.session}
	name, _ := other.peekString(addr) // with no path, the call does not wait
	path := string(name)
	if own, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		path = procPath(tid, own)
	} else if fd, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		path = procPath(tid, "fd/"+fd)
	} else if !strings.HasPrefix(path, "/") {
		path = fdPath(tid, dirfd) + "/" + path
	}
	return isSpecial(path)
}

// isSpecial reports whether a path leads to a pipe, a socket or a device.
func isSpecial(path string) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFREG && st.Mode&unix.S_IFMT != unix.S_IFDIR
}

// noteInterruptedWait records that we end a thread's parked call for a signal, so that this
// result is left alone.
func (t *tracer) noteInterruptedWait(tid int) {
	if !t.traces(tid) && statusOf(tid).number("TracerPid", 10) != 0 {
		t.waited.Store(tid, nil)
	}
}

// canTrace reports false if ptrace is forbidden, or if softib itself runs under a debugger,
// which may follow its children and is on no host.
func canTrace() bool {
	self := threadID(unix.Getpid())
	return statusOf(int(self)).number("TracerPid", 10) == 0 && self.interrupt() == unix.ESRCH //nolint:errorlint // it comes straight from the kernel
}
