package fabric

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/cores"
)

const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// halves are the cores that we may use, dealt in turn into two sets.
var halves = sync.OnceValue(func() (halves [2]unix.CPUSet) {
	allowed := cores.Allowed()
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

// pinThread keeps a thread to one half of the cores. 0 stands for the caller. If the kernel refuses, the thread is only less useful.
func pinThread(thread, half int) {
	set := halves()[half]
	_ = unix.SchedSetaffinity(thread, &set)
}

// moveThread keeps a thread to one core.
func moveThread(thread, core int) {
	var set unix.CPUSet
	set.Set(core)
	_ = unix.SchedSetaffinity(thread, &set)
}

// wakePromptly gives the calling thread exact timers and a short time slice. With that slice it
// can take the core from a thread that spins (Linux 6.12 and later).
func wakePromptly() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	setSlice(0, shortSlice)
}

// setSlice sets a thread's time slice, which the threads that it starts do not inherit. 0 stands for the default.
func setSlice(thread int, slice time.Duration) {
	if attr, err := unix.SchedGetAttr(thread, 0); err == nil {
		attr.Runtime, attr.Flags = uint64(slice), unix.SCHED_FLAG_RESET_ON_FORK
		_ = unix.SchedSetAttr(thread, attr, 0)
	}
}

func thisThread() int { return unix.Gettid() }

// threadTime returns the processor time that the calling thread has used.
func threadTime() time.Duration { return readClock(unix.CLOCK_THREAD_CPUTIME_ID) }

// hasCore reports whether one of our threads is running at this moment.
func hasCore(thread int) bool {
	const threadsRunTime = 6 // as in pthread_getcpuclockid
	clock := ^thread<<3 | threadsRunTime
	before := readClock(clock)
	return readClock(clock) != before
}

func readClock(id int) time.Duration {
	var t unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(id), uintptr(unsafe.Pointer(&t)), 0)
	return time.Duration(t.Nano())
}

// yieldCore lets the other threads of this core run first.
func yieldCore() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// forcedSwitches counts the times that the calling thread has given way to another without sleeping.
func forcedSwitches() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &usage) // the arguments are valid
	return usage.Nivcsw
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

// nap is a sleep so short that Go's scheduler is not told of it. Told, it would pass the thread's
// processor to another thread and back, and those threads would wait behind spinning programs.
func (x *futex) nap(seen uint32, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&x.word)), futexWaitPrivate, uintptr(seen), uintptr(unsafe.Pointer(&timeout)), 0, 0)
}

func (x *futex) wake() {
	x.word.Add(1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&x.word)), futexWakePrivate, 1)
}
