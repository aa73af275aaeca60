package fabric

import (
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/cores"
	"github.com/softib/softib/internal/engine/dma"
)

// leaveBudget is how much work one Leave does before it passes the rest to the poller or the
// background goroutine. A step of the engine counts stepCost, and a copy its bytes divided by copyDiscount.
// That lets a caller copy a whole message of 32 MiB. If it returned sooner, its program would only spin on the core.
const (
	leaveBudget  = 8 << 20
	stepCost     = 256
	copyDiscount = 8
)

// A driver is the lock, and the means of running the engine on either clock.
type driver struct {
	mu lock
	// entries counts the calls of Enter. Its value marks the copies that one caller has set off.
	entries uint64
	virtual bool
	closed  bool
	// inBackground is set while the background goroutine runs.
	inBackground    bool
	backgroundEnded sync.Cond
	// paused counts the threads that have interrupted a long run of steps, and will go on with it.
	paused int

	// epoch is the wall time of the fabric's instant 0. Pace is 0 unless the fabric is paced.
	epoch time.Time
	pace  float64
	// alarm is set for the instant alarmAt, which is Never if it is not set.
	alarm   *time.Timer
	alarmAt clock.Time

	watch   unlockWatch
	meter   *cores.Meter
	workers copyWorkers
	poller  poller
	backlog backlog
	tasks
}

func (f *Fabric) start(o Options) {
	f.virtual, f.alarmAt, f.backgroundEnded.L = o.Virtual, clock.Never, &f.mu
	if o.Virtual {
		return
	}
	f.epoch, f.Live = time.Now(), true
	setting := os.Getenv("SOFTIB_SPIN")
	f.meter = cores.NewMeter(cores.Chosen(setting))
	f.poller.always, f.poller.pace, f.poller.wakeUp = setting == cores.Always, newPace(f.meter), make(chan struct{}, 1)
	f.alarm = time.AfterFunc(time.Hour, f.onAlarm)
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
	if !f.mu.TryLock() && !spin(lockSpin, f.mu.TryLock) {
		f.mu.Lock()
	}
	f.Clock.Expire()
	f.entries++
	f.DMA.Owner, f.Noting = f.entries, nil
	if f.pace != 0 {
		f.catchUp()
	}
}

// Leave runs what is pending, and gives back the lock.
func (f *Fabric) Leave() { f.leave(ownCopies) }

// A copyScope says which copies a thread runs. A caller runs those that it set off, so that each
// program's traffic stays on its own core. If no other thread is copying, it runs the rest too,
// because nobody else would.
type copyScope bool

const (
	ownCopies copyScope = false
	allCopies copyScope = true
)

func (f *Fabric) leave(scope copyScope) {
	switch {
	case f.virtual:
		f.settle()
	case f.work(leaveBudget, scope), f.inBackground:
	case f.poller.spinning:
		f.poller.called.Store(true)
	default:
		f.inBackground = true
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
	if f.watch.spinners > 0 {
		f.watch.unlocks.Add(1)
	}
	f.mu.Unlock()
}

// unlocked calls fn without the lock, in the middle of a thread's work. That thread then still owns its copies.
func (f *Fabric) unlocked(fn func()) {
	owner, noting := f.DMA.Owner, f.Noting
	f.unlock()
	fn()
	f.Enter()
	f.DMA.Owner, f.Noting = owner, noting
}

// work runs the engine until nothing is left for this thread to do. It reports false if it leaves work
// undone, because the budget is spent or another thread is in the middle of a long job.
func (f *Fabric) work(budget int, scope copyScope) bool {
	for budget > 0 && !f.closed {
		steps := 0
		for steps < maxSteps && f.Step() {
			steps++
		}
		if budget -= steps * stepCost; steps == maxSteps {
			f.RunUrgent()
		}
		// While a worker or the background goroutine copies, a caller shares their work. If it
		// returned, its program would only spin on the core.
		helped := f.workers.running > 0
		shares := helped || f.inBackground && scope == ownCopies
		switch {
		case steps == maxSteps && scope == ownCopies && (f.inBackground || f.paused > 0):
			return false // this caller's program must not wait for the rest of another thread's long job
		case steps == maxSteps:
			budget -= f.pause() / copyDiscount
		case budget <= 0:
		case helped && f.workerCanFinish():
			return true
		case helped && f.DMA.Waits(f.DMA.Owner) && f.awaitCopyOrHelp(scope):
		case f.DMA.Prefer(f.DMA.Owner), f.DMA.Ready() && (scope == allCopies || shares || !f.DMA.Running()):
			budget -= f.copy()/copyDiscount + stepCost
		case shares && f.copiesAreLong() && f.awaitCopyOrHelp(scope):
		default:
			return true
		}
	}
	return f.closed
}

// awaitCopyOrHelp is awaitCopy for Leave. Only a caller has a core to lend.
func (f *Fabric) awaitCopyOrHelp(scope copyScope) bool {
	return f.awaitCopy() || scope == ownCopies && f.lendCore()
}

// copy runs the next batch of copies, and returns its size. It releases the lock meanwhile, unless
// the fabric is paced: there, time must not move on during a copy.
func (f *Fabric) copy() int {
	b := f.DMA.Take()
	bytes := b.Bytes()
	if f.Noting != nil {
		b.Note(f.Noting)
	}
	if bytes > 0 && f.pace == 0 {
		if bytes >= dma.Long {
			core := thisCore()
			b.MoveTo(core)
			f.beginLongCopy(core)
			defer func() { f.workers.copiers-- }()
		}
		f.unlocked(b.Run)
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
	f.inBackground = false
	f.backgroundEnded.Broadcast()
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
		for f.inBackground {
			f.backgroundEnded.Wait()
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
