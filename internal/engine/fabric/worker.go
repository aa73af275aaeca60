package fabric

import (
	"runtime"
	"slices"
	"time"

	"github.com/softib/softib/internal/engine/cores"
	"github.com/softib/softib/internal/engine/dma"
)

const (
	// busyCopies is for how many long copies the workers stay away, once all cores were found busy.
	busyCopies = 256
	// longStream is how much an adapter must have sent in a row before its program is taken to have more.
	longStream = 4 << 20
	// lendLimit is how long a caller leaves its core to a worker. A copy can wait for a page for any time.
	lendLimit = time.Millisecond
	// Among programs that yield, an idle worker yields for workerLinger before it sleeps. The
	// next long message often comes that soon, and waking a sleeper costs the caller a third of a copy.
	workerLinger = 60 * time.Microsecond
	// workerIdleLimit is how long a worker's thread sleeps before it ends.
	workerIdleLimit = 200 * time.Millisecond
)

// copyWorkers are more threads for long transfers: while one core places a piece of a
// message, another fetches the next. There may be one for each core but the first.
//
// Programs spin on their completion queues, so a worker that has been woken may get no core for
// milliseconds. Callers therefore leave work to a worker, or wait for it, only while it is running.
type copyWorkers struct {
	// Each thread is pinned to one half of the cores, and a caller prefers one in the other half.
	// The scheduler would wake an unpinned thread on the caller's own core.
	threads [2][]*workerThread
	// cores is how many threads can copy at once. It is read at the first long copy.
	cores   int
	running int
	// copiers counts the threads that are in a long copy, and copying those of ours, with the poller, that are in any copy.
	copiers, copying int
	// stayAway is the number of long copies that must pass before a worker is used again.
	stayAway int
}

type workerThread struct {
	// wanted is set from a call for the thread until it runs.
	wanted, running bool
	futex           futex
	// id is the kernel's number for the thread.
	id int
	// moved is set if a caller has taken the thread to its own core. While awaited is set too, that caller sleeps on returned.
	moved, awaited bool
	returned       futex
}

// beginLongCopy notes that the caller starts a long copy on a core. It calls for help if more
// such copies wait or will follow: the poller if that does not nap, and else a worker.
func (f *Fabric) beginLongCopy(core int) {
	w := &f.workers
	if w.cores == 0 {
		w.cores = max(cores.System().Limits().Usable(), 1)
	}
	w.copiers++
	if w.stayAway = max(w.stayAway-1, 0); w.copiers-w.copying >= w.cores {
		w.stayAway = busyCopies
	}
	if p := &f.poller; (p.spinning || p.amongYielders) && f.DMA.Owner != pollerOwner && f.DMA.Ready() && !p.called.Swap(true) {
		return
	}
	oneStream := w.running == 0 && f.DMA.Streaming()
	moreStreams := w.running <= w.copying && w.copiers+1 < w.cores && f.DMA.ReadyAndLong()
	if w.stayAway > 0 || w.running >= w.cores-1 || !oneStream && !moreStreams {
		return
	}
	// A trapped caller lends its core. The poller's programs are spinning on theirs. Unless they yield,
	// a worker there would be preempted in the middle of a copy, and hold the whole stream up.
	if f.DMA.Owner == pollerOwner && !f.poller.amongYielders && !f.meter.FreeForAnother(time.Now()) {
		w.stayAway = busyCopies
	} else if half := otherHalf(core); !f.callWorker(half) {
		f.callWorker(1 - half)
	}
}

// callWorker wakes or starts a thread in one half of the cores. It reports false if that half is full.
func (f *Fabric) callWorker(half int) bool {
	w := &f.workers
	switch i := slices.IndexFunc(w.threads[half], func(t *workerThread) bool { return !t.running }); {
	case i >= 0:
		if thread := w.threads[half][i]; !thread.wanted {
			if thread.moved {
				pinThread(thread.id, half)
			}
			thread.wanted, thread.moved = true, false
			thread.futex.wake()
		}
	case 2*len(w.threads[half]) < w.cores:
		thread := &workerThread{wanted: true}
		w.threads[half] = append(w.threads[half], thread)
		go f.runWorker(thread, half)
	default:
		return false
	}
	return true
}

// workerCanFinish reports whether a worker alone can keep up with the rest of a long transfer.
// The caller can then return, so that its program posts the next. That pays only in a long stream:
// a program that has just begun to send, as in a ping-pong, mostly waits for this very message.
func (f *Fabric) workerCanFinish() bool {
	fetching, placing := f.DMA.Load()
	return f.DMA.Streak() >= longStream && fetching+placing >= dma.Long && fetching < dma.MaxBuffer && placing <= dma.MaxBuffer
}

// copiesAreLong reports whether the copies under way are worth waiting for, since their end brings more to do.
func (f *Fabric) copiesAreLong() bool {
	fetching, placing := f.DMA.Load()
	return fetching+placing >= dma.Long
}

// lendCore is for a caller that has waited in vain for a copy. If a spinning program has taken the core from
// a worker, the worker's transfer would stand still for milliseconds. So the caller moves it to its own core,
// and sleeps until that copy is done. It reports whether the worker finished within lendLimit.
func (f *Fabric) lendCore() bool {
	for _, half := range f.workers.threads {
		i := slices.IndexFunc(half, func(t *workerThread) bool { return t.running && !t.moved && !hasCore(t.id) })
		if i < 0 {
			continue
		}
		thread := half[i]
		thread.moved, thread.awaited = true, true
		returns := thread.returned.wakes()
		moveThread(thread.id, thisCore())
		f.unlocked(func() { thread.returned.sleep(returns, lendLimit) })
		thread.awaited = false
		return !thread.running
	}
	return false
}

func (f *Fabric) runWorker(thread *workerThread, half int) {
	w := &f.workers
	runtime.LockOSThread() // never unlocked, so that the thread and its settings end with the goroutine
	pinThread(0, half)
	wakePromptly()
	f.Enter()
	thread.id = thisThread()
	for thread.wanted && !f.closed {
		if thread.wanted = false; w.running < w.cores-1 {
			thread.running, w.running = true, w.running+1
			f.shareCopies(thread)
			thread.running, w.running = false, w.running-1
		}
		wakes, amongYielders := thread.futex.wakes(), f.poller.amongYielders
		if thread.awaited {
			f.unlock() // the caller does the rest
			thread.returned.wake()
		} else {
			f.leave(allCopies)
		}
		for start := time.Now(); amongYielders && thread.futex.wakes() == wakes && time.Since(start) < workerLinger; {
			yieldCore()
		}
		thread.futex.sleep(wakes, workerIdleLimit)
		f.Enter()
	}
	w.threads[half] = slices.DeleteFunc(w.threads[half], func(t *workerThread) bool { return t == thread })
	f.Leave()
}

// shareCopies runs the engine for as long as long copies keep coming. Short messages are
// fastest on their sender's core, so it returns after a run of those.
func (f *Fabric) shareCopies(thread *workerThread) {
	const maxShortSteps = 4096
	for short := 0; short < maxShortSteps && !f.closed && f.workers.stayAway == 0 && !thread.moved; short++ {
		switch cost := f.stepOrCopy(); {
		case cost >= dma.Long:
			short = 0
		case cost == 0 && (!f.copiesAreLong() || !f.awaitCopy()):
			return
		}
	}
}

// stepOrCopy does the next piece of work for a worker or the poller, and returns its cost, or 0 if there is none.
func (f *Fabric) stepOrCopy() (cost int) {
	switch {
	case f.Step(), f.DMA.Waits(f.DMA.Owner) && f.awaitCopy():
		return stepCost
	case f.DMA.Prefer(f.DMA.Owner), f.DMA.Ready():
		return f.copyAsOurs() + stepCost
	}
	return 0
}

// copyAsOurs is copy for a worker or the poller.
func (f *Fabric) copyAsOurs() int {
	f.workers.copying++
	defer func() { f.workers.copying-- }()
	return f.copy()
}
