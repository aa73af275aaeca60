package fabric

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const canHelp = true

const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
	// shortSlice lets a thread that wakes take the core from one that spins (Linux 6.12 and later).
	shortSlice = 500 * time.Microsecond
)

// A bed is where a helper's thread sleeps. A channel would wake it by way of a third thread.
// If the kernel refuses any of these settings, the helper only helps less.
type bed struct{ word atomic.Uint32 }

// sides deals the cores that we may use into two sets.
var sides = sync.OnceValue(func() (sides [2]unix.CPUSet) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	for core, dealt := 0, 0; dealt < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			sides[dealt%2].Set(core)
			dealt++
		}
	}
	return sides
})

func thisCore() int {
	var core uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	return int(core)
}

// otherSide returns the side that lacks a core.
func otherSide(core int) int {
	if first := sides()[0]; first.IsSet(core) {
		return 1
	}
	return 0
}

// make keeps the calling thread to one side. Left to itself, the scheduler would wake it on its caller's core.
func (*bed) make(side int) {
	set := sides()[side]
	_ = unix.SchedSetaffinity(0, &set)
	if attr, err := unix.SchedGetAttr(0, 0); err == nil {
		attr.Runtime = uint64(shortSlice)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}

func (b *bed) ticket() uint32 { return b.word.Load() }

// sleep returns when wake has been called since the ticket was taken, or after limit.
func (b *bed) sleep(ticket uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.word)), futexWaitPrivate, uintptr(ticket), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func (b *bed) wake() {
	b.word.Add(1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.word)), futexWakePrivate, 1)
}
