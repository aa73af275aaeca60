package fabric

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hasWorker = true

const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
	// shortSlice lets a thread that wakes take the core from one that spins (Linux 6.12 and later).
	shortSlice = 500 * time.Microsecond
)

// halves are the cores that we may use, dealt in turn into two sets.
var halves = sync.OnceValue(func() (halves [2]unix.CPUSet) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	for core, dealt := 0, 0; dealt < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			halves[dealt%2].Set(core)
			dealt++
		}
	}
	return halves
})

func thisCore() int {
	var core uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&core)), 0, 0)
	return int(core)
}

// otherHalf returns the half that a core is not in.
func otherHalf(core int) int {
	if first := halves()[0]; first.IsSet(core) {
		return 1
	}
	return 0
}

// pinThread keeps the calling thread to one half of the cores, and gives it a short time slice.
// If the kernel refuses either, the thread is only less useful.
func pinThread(half int) {
	set := halves()[half]
	_ = unix.SchedSetaffinity(0, &set)
	wakePromptly()
}

// wakePromptly gives the calling thread a short time slice, and exact timers.
func wakePromptly() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	if attr, err := unix.SchedGetAttr(0, 0); err == nil {
		attr.Runtime = uint64(shortSlice)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}

// A futex is where a worker's thread sleeps. A channel would wake it by way of a third thread.
type futex struct{ word atomic.Uint32 }

// wakes counts the calls of wake.
func (x *futex) wakes() uint32 { return x.word.Load() }

// sleep returns once the count of wakes differs from seen, or after limit.
func (x *futex) sleep(seen uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&x.word)), futexWaitPrivate, uintptr(seen), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func (x *futex) wake() {
	x.word.Add(1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&x.word)), futexWakePrivate, 1)
}
