package fabric

import (
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// LongHold is the length from which a hold of the lock is listed with its caller.
const LongHold = 250 * time.Microsecond

// maxLongHolds bounds that list.
const maxLongHolds = 1 << 14

// Holds says how the fabric's lock was used during a span of wall time.
type Holds struct {
	Count int           `json:"count"`
	Total time.Duration `json:"total_ns"`
	// Long has the first holds of at least LongHold, in order. They count in Count and Total too.
	Long []Hold `json:"long"`
}

// A Hold is one stretch of time for which a thread had the lock.
type Hold struct {
	Length time.Duration `json:"length_ns"`
	// Caller is the function that entered the fabric.
	Caller string `json:"caller"`
}

// A lock is a mutex whose holds can be timed.
type lock struct {
	mutex sync.Mutex
	// stopwatch is nil unless they are being timed.
	stopwatch *stopwatch
	// sleepers counts the threads in Lock. Enter calls that only after it has spun.
	sleepers atomic.Int32
	// after has what Unlock calls once the mutex is free.
	after []func()
}

func (l *lock) Lock() {
	l.sleepers.Add(1)
	l.mutex.Lock()
	l.sleepers.Add(-1)
	if l.stopwatch != nil {
		l.stopwatch.start()
	}
}

func (l *lock) TryLock() bool {
	taken := l.mutex.TryLock()
	if taken && l.stopwatch != nil {
		l.stopwatch.start()
	}
	return taken
}

func (l *lock) Unlock() {
	if l.stopwatch != nil {
		l.stopwatch.stop()
	}
	if len(l.after) == 0 {
		l.mutex.Unlock()
		return
	}
	var few [8]func()
	calls := append(few[:0], l.after...)
	clear(l.after)
	l.after = l.after[:0]
	l.mutex.Unlock()
	for _, call := range calls {
		call()
	}
}

// AfterUnlock has the present holder of the lock call fn as soon as it has given that up. It is for the system call
// that wakes a program: that takes longer than a whole message, and the program may then take the caller's core.
// fn must not block, or enter the fabric.
func (f *Fabric) AfterUnlock(fn func()) { f.mu.after = append(f.mu.after, fn) }

// TimeHolds starts or stops timing the holds of the lock, and returns those since it was last called.
// Timing reads the clock twice for each hold. It is called without the lock.
func (f *Fabric) TimeHolds(on bool) (since Holds) {
	f.mu.mutex.Lock()
	defer f.mu.mutex.Unlock()
	if f.mu.stopwatch != nil {
		since, f.mu.stopwatch = f.mu.stopwatch.Holds, nil
	}
	if on {
		f.mu.stopwatch = &stopwatch{epoch: time.Now()}
	}
	return since
}

type stopwatch struct {
	Holds
	// started counts from epoch, because time.Since reads one clock where time.Now reads two.
	epoch   time.Time
	started time.Duration
}

func (s *stopwatch) start() { s.started = time.Since(s.epoch) }

func (s *stopwatch) stop() {
	length := time.Since(s.epoch) - s.started
	s.Count++
	if s.Total += length; length >= LongHold && len(s.Long) < maxLongHolds {
		s.Long = append(s.Long, Hold{length, outsideCaller()})
	}
}

// outsideCaller names the function that called this package, or else the outermost one of this package.
func outsideCaller() (name string) {
	ours := reflect.TypeFor[Fabric]().PkgPath() + "."
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(1, stack[:])])
	for {
		frame, more := frames.Next()
		if !more || strings.HasPrefix(frame.Function, "time.") {
			return name // the last frame is the runtime's
		}
		if name = frame.Function; !strings.HasPrefix(name, ours) {
			return name
		}
	}
}
