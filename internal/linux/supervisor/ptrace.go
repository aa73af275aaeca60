//go:build linux

package supervisor

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Results that the kernel uses within itself. When a call ends with one, the kernel delivers
// the pending signals, and then either restarts the call or fails it with EINTR.
const (
	// erestartsys fails the call if a handler without SA_RESTART runs.
	erestartsys = unix.Errno(512)
	// erestartnointr always restarts it.
	erestartnointr = unix.Errno(513)
	// erestartnohand fails it if any handler runs.
	erestartnohand = unix.Errno(514)
)

// A signalSet has bit n-1 set for signal n.
type signalSet uint64

const allSignals = ^signalSet(0)

func setOf(signals ...unix.Signal) (set signalSet) {
	for _, sig := range signals {
		set |= 1 << (sig - 1)
	}
	return set
}

func (s signalSet) has(sig unix.Signal) bool { return sig > 0 && s&setOf(sig) != 0 }

// sigaction is the kernel's struct sigaction.
type sigaction struct {
	handler, flags, restorer uint64
	mask                     signalSet
}

// Values in a sigaction.
const (
	sigIgn      = 1
	saNoCldStop = 1
	saRestart   = 0x10000000
)

// A systemCall is a call's number and arguments.
type systemCall struct {
	nr   uint64
	args [6]uint64
}

// A threadID names a thread to ptrace. Only the tracer's own thread may call these methods.
//
// Once a thread is stopped, a request fails only if it has been killed, and the tracer's
// next wait reports that. So the methods that need a stopped thread return no error.
type threadID int

func (t threadID) request(op int, addr, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// transfer makes a request that reads or fills the structure at data.
func (t threadID) transfer(op int, addr uintptr, data unsafe.Pointer) {
	_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, uintptr(op), uintptr(t), addr, uintptr(data), 0, 0)
}

// seize starts to trace the thread, and all that it creates. It does not stop it.
func (t threadID) seize() error {
	return t.request(unix.PTRACE_SEIZE, 0, unix.PTRACE_O_TRACESYSGOOD|
		unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACEFORK|unix.PTRACE_O_TRACEVFORK|unix.PTRACE_O_TRACEEXEC)
}

// interrupt makes the thread stop before it next runs its own code. It fails if we do not trace it.
func (t threadID) interrupt() error { return t.request(unix.PTRACE_INTERRUPT, 0, 0) }

func (t threadID) registers() (regs unix.PtraceRegs) {
	_ = unix.PtraceGetRegs(int(t), &regs)
	return regs
}

func (t threadID) setRegisters(regs *unix.PtraceRegs) { _ = unix.PtraceSetRegs(int(t), regs) }

// block replaces the thread's signal mask, and returns the old one for restoreMask.
func (t threadID) block(mask signalSet) (old signalSet) {
	t.transfer(unix.PTRACE_GETSIGMASK, unsafe.Sizeof(old), unsafe.Pointer(&old))
	t.transfer(unix.PTRACE_SETSIGMASK, unsafe.Sizeof(mask), unsafe.Pointer(&mask))
	return old
}

// restoreMask also interrupts the thread. Without that, the kernel would not look for
// the signals that came while they were blocked.
func (t threadID) restoreMask(mask signalSet) {
	t.transfer(unix.PTRACE_SETSIGMASK, unsafe.Sizeof(mask), unsafe.Pointer(&mask))
	_ = t.interrupt()
}

// callResult is for a thread that has stopped at a system call. It returns the result,
// or false if the thread is only entering the call.
func (t threadID) callResult() (result int64, returned bool) {
	var info struct { // the start of struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		result int64
	}
	t.transfer(unix.PTRACE_GET_SYSCALL_INFO, unsafe.Sizeof(info), unsafe.Pointer(&info))
	return info.result, info.op == unix.PTRACE_SYSCALL_INFO_EXIT
}

// stoppedByDebugRegister is for a thread that has stopped for SIGTRAP.
func (t threadID) stoppedByDebugRegister() bool {
	const trapHardwareBreakpoint = 4
	var info unix.Siginfo
	t.transfer(unix.PTRACE_GETSIGINFO, 0, unsafe.Pointer(&info))
	return info.Code == trapHardwareBreakpoint
}
