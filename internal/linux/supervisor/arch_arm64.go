//go:build linux

package supervisor

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/stack"
)

const (
	auditArch          = unix.AUDIT_ARCH_AARCH64
	sysFstatatNumber   = unix.SYS_FSTATAT
	sysPollNumber      = math.MaxUint64 - 1 // there is only ppoll
	sysSelectNumber    = math.MaxUint64 - 2 // and only pselect6
	sysEpollWaitNumber = math.MaxUint64     // there is only epoll_pwait
	sysOpenNumber      = math.MaxUint64     // and only openat
	// resultOffset is 0 because there is no PTRACE_PEEKUSER.
	resultOffset = 0
	// svcLen is the length of the instruction that makes a system call.
	svcLen = 4
)

func legacyTraps() []trap { return nil }

// repeatAs rewinds a thread that has just made a system call, so that it makes this one.
func repeatAs(r *unix.PtraceRegs, call *systemCall) {
	r.Pc, r.Regs[8] = r.Pc-svcLen, call.nr
	copy(r.Regs[:], call.args[:])
}

func stackOf(r *unix.PtraceRegs) uint64 { return r.Sp }

func resultOf(r *unix.PtraceRegs) *uint64 { return &r.Regs[0] }

// returnedCall finds no call here: the result has overwritten the first argument, and
// the kernel does not show a tracer its own copy.
func returnedCall(*unix.PtraceRegs) (call systemCall, result int64, ok bool) { return call, 0, false }

func setCall(*unix.PtraceRegs, systemCall, int64) {}

// restartableCall is for a thread that has stopped for a signal. It gives the call that the
// kernel restarts if no handler runs, and may fail with EINTR if one does.
//
// The kernel has already rewound the thread to the svc instruction. A thread that was just
// about to make a call looks the same, and it does no harm to treat it so.
func restartableCall(t threadID, r *unix.PtraceRegs) (systemCall, bool) {
	const svc = 0xd4000001
	var next uint32
	errno := copyFrom(int(t), bytesOf(&next), r.Pc)
	return systemCall{r.Regs[8], [6]uint64(r.Regs[:6])}, errno == 0 && next == svc
}

func frameOf(r *unix.PtraceRegs) stack.Registers {
	return stack.Registers{PC: r.Pc, SP: r.Sp, FP: r.Regs[29], Link: r.Regs[30]}
}

func generalRegisters(r *unix.PtraceRegs) []byte { return abi.Bytes(&r.Regs) }

func argumentsOf(r *unix.PtraceRegs) [3]uint64 { return [3]uint64(r.Regs[:3]) }

// debugRegisters is 0, because softib sets no breakpoints on arm64.
const debugRegisters = 0

func (threadID) setDebugRegisters(_, _ [debugRegisters]uint64) {}
