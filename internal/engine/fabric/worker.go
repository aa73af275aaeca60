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
}

// beginLongCopy notes that the caller starts a long copy on a core. It calls for help if more
// such copies wait or will follow: the poller if that is spinning, and else a worker.
func (f *Fabric) beginLongCopy(core int) {
	w := &f.workers
	if w.cores == 0 {
		w.cores = max(cores.System().Limits().Usable(), 1)
	}
	w.copiers++
	if w.stayAway = max(w.stayAway-1, 0); w.copiers-w.copying >= w.cores {
		w.stayAway = busyCopies
	}
	if p := &f.poller; p.spinning && f.DMA.Owner != pollerOwner && f.DMA.Ready() && !p.called.Swap(true) {
		return
	}
	oneStream := w.running == 0 && f.DMA.Streaming()
	moreStreams := w.running <= w.copying && w.copiers+1 < w.cores && f.DMA.ReadyAndLong()
	if w.stayAway > 0 || w.running >= w.cores-1 || !oneStream && !moreStreams {
		return
	}
	// A trapped caller lends its core. The poller's programs are spinning on theirs, where a
	// worker would be preempted in the middle of a copy, and hold the whole stream up.
	if f.DMA.Owner == pollerOwner && !f.meter.FreeForAnother(time.Now()) {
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
			thread.wanted = true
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
// The caller can then return, so that its program posts the next.
func (f *Fabric) workerCanFinish() bool {
	fetching, placing := f.DMA.Load()
	return fetching+placing >= dma.Long && fetching < dma.MaxBuffer && placing <= dma.MaxBuffer
}

// awaitLongCopy waits for another thread's long copy, whose end brings more to do. It reports
// false if there is no such copy, or if that did not end in time.
func (f *Fabric) awaitLongCopy() bool {
	fetching, placing := f.DMA.Load()
	return fetching+placing >= dma.Long && f.awaitCopy()
}

func (f *Fabric) runWorker(thread *workerThread, half int) {
	w := &f.workers
	runtime.LockOSThread() // never unlocked, so that the thread and its settings end with the goroutine
	pinThread(half)
	wakePromptly()
	f.Enter()
	for thread.wanted && !f.closed {
		if thread.wanted = false; w.running < w.cores-1 {
			thread.running, w.running = true, w.running+1
			f.shareCopies()
			thread.running, w.running = false, w.running-1
		}
		wakes := thread.futex.wakes()
		f.leave(allCopies)
		thread.futex.sleep(wakes, workerIdleLimit)
		f.Enter()
	}
	w.threads[half] = slices.DeleteFunc(w.threads[half], func(t *workerThread) bool { return t == thread })
	f.Leave()
}

// shareCopies runs the engine for as long as long copies keep coming. Short messages are
// fastest on their sender's core, so it returns after a run of those.
func (f *Fabric) shareCopies() {
	const maxShortSteps = 4096
	for short := 0; short < maxShortSteps && !f.closed && f.workers.stayAway == 0; short++ {
		switch cost := f.stepOrCopy(); {
		case cost >= dma.Long:
			short = 0
		case cost == 0 && !f.awaitLongCopy():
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
		f.workers.copying++
		defer func() { f.workers.copying-- }()
		return f.copy() + stepCost
	}
	return 0
}
