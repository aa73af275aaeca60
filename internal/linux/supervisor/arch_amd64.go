//go:build linux

package supervisor

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/stack"
)

const (
	auditArch          = unix.AUDIT_ARCH_X86_64
	sysFstatatNumber   = unix.SYS_NEWFSTATAT
	sysPollNumber      = unix.SYS_POLL
	sysSelectNumber    = unix.SYS_SELECT
	sysEpollWaitNumber = unix.SYS_EPOLL_WAIT
	sysOpenNumber      = unix.SYS_OPEN
	// resultOffset is where PTRACE_PEEKUSER finds a call's result.
	resultOffset = uint64(unsafe.Offsetof(unix.PtraceRegs{}.Rax))
)

// legacyTraps lists the calls that newer architectures do without.
func legacyTraps() []trap {
	const cwd = unix.AT_FDCWD
	return []trap{
		{unix.SYS_OPEN, always, func(c *Call) reply { return c.open(cwd, c.arg(0), c.intArg(1)) }},
		{unix.SYS_STAT, always, func(c *Call) reply { return c.stat(cwd, c.arg(0), 0, c.arg(1), asStat) }},
		{unix.SYS_LSTAT, always, func(c *Call) reply { return c.stat(cwd, c.arg(0), unix.AT_SYMLINK_NOFOLLOW, c.arg(1), asStat) }},
		{unix.SYS_ACCESS, always, func(c *Call) reply { return c.access(cwd, c.arg(0), c.intArg(1), 0) }},
		{unix.SYS_READLINK, always, func(c *Call) reply { return c.readlink(cwd, c.arg(0), c.arg(1), c.intArg(2)) }},
		{unix.SYS_MKDIR, always, func(c *Call) reply { return c.mkdir(cwd, c.arg(0)) }},
		{unix.SYS_SYMLINK, always, sysChangePaths},
		{unix.SYS_LINK, always, sysChangePaths},
		{unix.SYS_RENAME, always, sysChangePaths},
		{unix.SYS_DUP2, either(inWindow(0), inWindow(1)), sysDupOnto},
	}
}

// repeatAs rewinds a thread that has just made a system call, so that it makes this one.
func repeatAs(r *unix.PtraceRegs, call *systemCall) {
	const syscallLen = 2
	r.Rip, r.Rax = r.Rip-syscallLen, call.nr
	r.Rdi, r.Rsi, r.Rdx, r.R10 = call.args[0], call.args[1], call.args[2], call.args[3]
}

func stackOf(r *unix.PtraceRegs) uint64 { return r.Rsp }

func resultOf(r *unix.PtraceRegs) *uint64 { return &r.Rax }

// returnedCall gives the call from which a stopped thread is returning, if any, and its result.
func returnedCall(r *unix.PtraceRegs) (call systemCall, result int64, ok bool) {
	// The syscall instruction leaves its return address in rcx. If rip differs, an earlier
	// signal has already rewound the thread, and rax holds the call's number again.
	if result = int64(r.Rax); r.Rip != r.Rcx {
		result = -int64(erestartnointr)
	}
	return systemCall{r.Orig_rax, [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}}, result, int64(r.Orig_rax) >= 0
}

// setCall changes the arguments and the result that returnedCall gave.
func setCall(r *unix.PtraceRegs, call systemCall, result int64) {
	r.Rdi, r.Rsi, r.Rdx, r.R10, r.Rax = call.args[0], call.args[1], call.args[2], call.args[3], uint64(result)
	r.Rip = r.Rcx
}

// restartableCall is for a thread that has stopped for a signal. It gives the call that the
// kernel restarts if no handler runs, and may fail with EINTR if one does.
func restartableCall(_ threadID, r *unix.PtraceRegs) (systemCall, bool) {
	call, result, ok := returnedCall(r)
	return call, ok && result == -int64(erestartsys)
}

func frameOf(r *unix.PtraceRegs) stack.Registers {
	return stack.Registers{PC: r.Rip, SP: r.Rsp, FP: r.Rbp}
}

func generalRegisters(r *unix.PtraceRegs) []byte {
	return abi.Bytes(r)[:unsafe.Offsetof(r.Orig_rax)]
}

func argumentsOf(r *unix.PtraceRegs) [3]uint64 { return [3]uint64{r.Rdi, r.Rsi, r.Rdx} }

// debugRegisters is how many breakpoints a thread can have.
const debugRegisters = 4

// setDebugRegisters changes a stopped thread's breakpoints. An address of 0 is none.
func (t threadID) setDebugRegisters(old, wanted [debugRegisters]uint64) {
	const first, control = 848, 7 // the offset of u_debugreg in struct user, and the register that enables the others
	poke := func(register int, value uint64) {
		_ = t.request(unix.PTRACE_POKEUSR, uintptr(first+8*register), uintptr(value)) // without debug registers, the thread just does not stop
	}
	var before, after uint64
	for i, addr := range wanted {
		if addr != 0 && addr != old[i] {
			poke(i, addr)
		}
		before, after = before|min(old[i], 1)<<(2*i), after|min(addr, 1)<<(2*i)
	}
	if after != before {
		poke(control, after)
	}
}
