package fabric

import (
	"runtime"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
)

// What one Leave does before it passes the rest to the background. A batch counts its
// bytes, and a step stepCost.
const (
	leaveBudget = 8 << 20
	stepCost    = 256
)

// A driver is the lock, and the means of running the engine on either clock.
type driver struct {
	mu sync.Mutex
	// visits counts the calls of Enter, and so tells callers apart.
	visits  uint64
	virtual bool
	closed  bool
	// working is set while the background goroutine runs, and idle is told when it ends.
	working bool
	idle    sync.Cond

	// epoch is the wall time of the fabric's instant 0. Pace is 0 unless the fabric is paced.
	epoch time.Time
	pace  float64
	// alarm is set for the instant alarmAt, which is Never if it is not set.
	alarm   *time.Timer
	alarmAt clock.Time

	helper helper
	tasks
}

func (f *Fabric) start(o Options) {
	f.virtual, f.alarmAt, f.idle.L = o.Virtual, clock.Never, &f.mu
	if o.Virtual {
		return
	}
	f.epoch = time.Now()
	f.alarm = time.AfterFunc(time.Hour, f.ring)
	f.alarm.Stop()
	switch {
	case !o.Timed:
		f.Clock.Follow(f.wall)
	case o.Pace > 0:
		f.pace = o.Pace
	default:
		f.pace = 1
	}
}

// IsVirtual reports whether the fabric is on the virtual clock.
func (f *Fabric) IsVirtual() bool { return f.virtual }

// Enter takes the fabric's lock.
func (f *Fabric) Enter() {
	if !f.mu.TryLock() {
		f.contend()
	}
	f.Clock.Expire()
	f.visits++
	f.DMA.Owner, f.Noting = f.visits, nil
	if f.pace != 0 {
		f.catchUp()
	}
}

// contend spins for the lock before it sleeps: the lock is mostly held for a microsecond,
// and a sleep costs many.
func (f *Fabric) contend() {
	if !spin(lockSpin, f.mu.TryLock) {
		f.mu.Lock()
	}
}

// Leave runs what is pending, and gives back the lock.
func (f *Fabric) Leave() { f.leave(ownCopies) }

// A share says which copies a thread runs. A caller keeps to those that it set off, so that
// each program's traffic stays on its own core. The last thread to copy leaves none behind.
type share bool

const (
	ownCopies share = false
	allCopies share = true
)

func (f *Fabric) leave(s share) {
	switch {
	case f.virtual:
		f.settle()
	case !f.work(leaveBudget, s) && !f.working:
		f.working = true
		go f.background()
	}
	f.unlock()
}

// Do calls fn between Enter and Leave.
func (f *Fabric) Do(fn func()) {
	f.Enter()
	defer f.Leave()
	fn()
}

func (f *Fabric) unlock() {
	f.keepAlarm()
	if f.helper.watchers > 0 {
		f.helper.turn.Add(1)
	}
	f.mu.Unlock()
}

// work runs the engine until it has nothing for the caller to do, and reports true, or
// until the budget is spent.
func (f *Fabric) work(budget int, s share) bool {
	for budget > 0 && !f.closed {
		for budget > 0 && f.Step() {
			budget -= stepCost
		}
		// A caller that left a backlog to another thread would only go back to spinning beside it.
		joins := f.helper.active || f.working && s == ownCopies
		switch {
		case budget <= 0:
		case f.helper.active && f.leaveToHelper():
			return true
		case f.helper.active && f.DMA.Waits(f.DMA.Owner) && f.watch(copySpin):
		case f.DMA.Prefer(f.DMA.Owner), f.DMA.Ready() && (s == allCopies || joins || !f.DMA.Running()):
			budget -= f.copy() + stepCost
		case !joins || !f.awaitHelper():
			return true
		}
	}
	return f.closed
}

// copy runs the next batch, and returns its size.
func (f *Fabric) copy() int {
	b := f.DMA.Take()
	bytes := b.Bytes()
	if f.Noting != nil {
		b.Note(f.Noting)
	}
	if bytes > 0 && f.pace == 0 {
		owner, noting := f.DMA.Owner, f.Noting
		if bytes >= dma.Long {
			core := thisCore()
			b.MoveTo(core)
			f.considerHelper(core)
			defer func() { f.helper.copiers-- }()
		}
		f.unlock()
		b.Run()
		f.Enter()
		f.DMA.Owner, f.Noting = owner, noting
	} else {
		b.Run()
	}
	f.DMA.Finish(b)
	return bytes
}

// background finishes what a Leave has left, and lets others in as it goes.
func (f *Fabric) background() {
	f.Enter()
	for !f.work(leaveBudget/8, allCopies) {
		f.unlock()
		runtime.Gosched()
		f.Enter()
	}
	f.working = false
	f.idle.Broadcast()
	f.unlock()
}

// settle runs all that takes no time, without ever releasing the lock.
func (f *Fabric) settle() {
	for {
		for f.Step() {
		}
		b := f.DMA.Take()
		if b == nil {
			return
		}
		b.Run()
		f.DMA.Finish(b)
	}
}

// Quiesce returns when the engine has nothing left to do but wait for timers.
func (f *Fabric) Quiesce() {
	for {
		f.Enter()
		for f.working {
			f.idle.Wait()
		}
		busy := !f.closed && (f.Pending() || f.DMA.Busy())
		f.leave(allCopies)
		if !busy {
			return
		}
		runtime.Gosched()
	}
}

// Close stops the engine, and ends each Wait with ErrClosed. The lock still works.
func (f *Fabric) Close() {
	f.Enter()
	if !f.closed {
		f.closed = true
		if f.alarm != nil {
			f.alarm.Stop()
		}
		f.endWaits()
	}
	f.mu.Unlock()
}
