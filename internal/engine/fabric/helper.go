package fabric

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/softib/softib/internal/engine/dma"
)

const (
	// A thread spins so long for the lock, for another's copy to end, and for more work.
	lockSpin = 5 * time.Microsecond
	copySpin = 150 * time.Microsecond
	idleSpin = 20 * time.Microsecond
	// crowdMemory is for how many long copies the helper keeps away from busy cores.
	crowdMemory = 256
	// helperLife is how long the helper sleeps before it ends.
	helperLife = 200 * time.Millisecond
)

// A helper is a second thread for long transfers: while one core places a piece of a
// message, another fetches the next. Programs spin, so it may get no core for
// milliseconds. Therefore nothing is left to it, or waited for, unless it is running.
type helper struct {
	// One hand at a time is the helper, and active is set while it runs.
	hands  [2]hand
	active bool
	// copiers counts the threads in a long copy, and copying says that the helper is one.
	// Crowded is above 0 for a while after callers have filled all the cores.
	copiers, crowded int
	copying          bool
	// turn changes each time the lock is released, while any watchers spin on it.
	watchers int
	turn     atomic.Uint32
}

// A hand is a thread that can be the helper on half of the cores.
type hand struct {
	// started is set while the goroutine exists, and called once it has been told to wake.
	started, called bool
	bed             bed
}

var cores = runtime.NumCPU()

// spin polls done for at most limit, and returns its last answer.
func spin(limit time.Duration, done func() bool) bool {
	const pollsPerLook = 32
	// Each look takes well over a nanosecond, so the count ends it if the clock stands still.
	for start, looks := time.Now(), time.Duration(0); cores > 1 && looks < limit && time.Since(start) < limit; looks++ {
		for range pollsPerLook {
			if done() {
				return true
			}
		}
	}
	return false
}

// Crowd says that other threads of the process have long work, so that no core is free for the helper.
func (f *Fabric) Crowd() { f.helper.crowded = crowdMemory }

// considerHelper is told of each long copy, and calls the helper if a core may be free for it.
func (f *Fabric) considerHelper(core int) {
	h := &f.helper
	h.copiers++
	callers := h.copiers
	if h.copying {
		callers--
	}
	if h.crowded = max(h.crowded-1, 0); callers >= cores {
		h.crowded = crowdMemory
	}
	if h.active || h.crowded > 0 || !canHelp || !f.DMA.Streaming() {
		return
	}
	side := otherSide(core)
	switch hand := &h.hands[side]; {
	case hand.called:
	case hand.started:
		hand.called = true
		hand.bed.wake()
	default:
		hand.started, hand.called = true, true
		go f.help(side)
	}
}

// leaveToHelper reports whether the helper can keep up with what remains of a long transfer.
// The caller's program can then go on, and post the next.
func (f *Fabric) leaveToHelper() bool {
	fetching, placing := f.DMA.Load()
	return fetching+placing >= dma.Long && fetching < dma.MaxBuffer && placing <= dma.MaxBuffer
}

// awaitHelper waits for another thread's copy, if that will bring more to do, and reports whether it did.
func (f *Fabric) awaitHelper() bool {
	fetching, placing := f.DMA.Load()
	return fetching+placing >= dma.Long && f.watch(copySpin)
}

// watch releases the lock until another thread has had it, or for at most limit.
func (f *Fabric) watch(limit time.Duration) bool {
	h := &f.helper
	f.keepAlarm()
	h.watchers++
	seen, owner := h.turn.Load(), f.DMA.Owner
	f.mu.Unlock() // not f.unlock: two that watch must not take each other for news
	moved := spin(limit, func() bool { return h.turn.Load() != seen })
	f.Enter()
	f.DMA.Owner = owner
	h.watchers--
	return moved
}

func (f *Fabric) help(side int) {
	h, hand := &f.helper, &f.helper.hands[side]
	runtime.LockOSThread() // and never unlocked: the thread's settings end with it
	hand.bed.make(side)
	f.Enter()
	// Waiting for the next message pays in a stream. Between turns of a ping-pong it takes the peer's core.
	for linger := true; hand.called && !f.closed; {
		if hand.called = false; !h.active {
			h.active = true
			f.helpWhileNeeded(linger)
			h.active = false
		}
		ticket, left := hand.bed.ticket(), time.Now()
		f.leave(allCopies)
		hand.bed.sleep(ticket, helperLife)
		linger = time.Since(left) < copySpin
		f.Enter()
	}
	hand.started, hand.called = false, false
	f.Leave()
}

func (f *Fabric) helpWhileNeeded(linger bool) {
	for small := 0; small < leaveBudget/8 && !f.closed && f.helper.crowded == 0; small += stepCost {
		switch fetching, placing := f.DMA.Load(); {
		case f.Step():
		case f.DMA.Waits(f.DMA.Owner) && f.watch(copySpin):
		case f.DMA.Prefer(f.DMA.Owner), f.DMA.Ready():
			f.helper.copying = true
			if f.copy() >= dma.Long {
				small = 0
			}
			f.helper.copying = false
		case fetching+placing >= dma.Long:
			if !f.watch(copySpin) {
				return
			}
		default:
			// Short messages are fastest on their sender's core.
			if small += leaveBudget / 64; !linger || !f.watch(idleSpin) {
				return
			}
		}
	}
}
