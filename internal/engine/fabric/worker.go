package fabric

import (
	"runtime"
	"time"

	"github.com/softib/softib/internal/engine/dma"
)

const (
	// busyCopies is for how many long copies the worker stays away, once all cores were found busy.
	busyCopies = 256
	// workerIdleLimit is how long a worker's thread sleeps before it ends.
	workerIdleLimit = 200 * time.Millisecond
)

// A copyWorker is a second thread for long transfers: while one core places a piece of a
// message, another fetches the next.
//
// Programs spin on their completion queues, so a worker that has been woken may get no core for
// milliseconds. Callers therefore leave work to it, or wait for it, only while it is running.
type copyWorker struct {
	// Each of threads is pinned to half of the cores, and a caller wakes the one in the other half.
	// The scheduler would wake an unpinned thread on the caller's own core. One runs at a time.
	threads [2]workerThread
	running bool
	// copiers counts the threads that are in a long copy. If copying is set, the worker is one of them.
	copiers int
	copying bool
	// stayAway is the number of long copies that must pass before the worker is used again.
	stayAway int
}

type workerThread struct {
	// started is set while the goroutine exists, and wanted from a call for it until it runs.
	started, wanted bool
	futex           futex
}

// beginLongCopy notes that the caller starts a long copy on a core. It wakes the worker if more
// such copies will follow, and a core may be free.
func (f *Fabric) beginLongCopy(core int) {
	w := &f.worker
	w.copiers++
	callers := w.copiers
	if w.copying {
		callers--
	}
	if w.stayAway = max(w.stayAway-1, 0); callers >= cores {
		w.stayAway = busyCopies
	}
	if w.running || w.stayAway > 0 || !hasWorker || !f.DMA.Streaming() {
		return
	}
	half := otherHalf(core)
	switch thread := &w.threads[half]; {
	case thread.wanted:
	case thread.started:
		thread.wanted = true
		thread.futex.wake()
	default:
		thread.started, thread.wanted = true, true
		go f.runWorker(half)
	}
}

// workerCanFinish reports whether the worker alone can keep up with the rest of a long transfer.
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

// runWorker is the worker's thread for one half of the cores.
func (f *Fabric) runWorker(half int) {
	w, thread := &f.worker, &f.worker.threads[half]
	runtime.LockOSThread() // never unlocked, so that the pinned thread ends with the goroutine
	pinThread(half)
	f.Enter()
	for thread.wanted && !f.closed {
		if thread.wanted = false; !w.running {
			w.running = true
			f.shareCopies()
			w.running = false
		}
		wakes := thread.futex.wakes()
		f.leave(allCopies)
		thread.futex.sleep(wakes, workerIdleLimit)
		f.Enter()
	}
	thread.started, thread.wanted = false, false
	f.Leave()
}

// shareCopies runs the engine for as long as long copies keep coming. Short messages are
// fastest on their sender's core, so it returns after a run of those.
func (f *Fabric) shareCopies() {
	const maxShortSteps = 4096
	for short := 0; short < maxShortSteps && !f.closed && f.worker.stayAway == 0; short++ {
		switch {
		case f.Step():
		case f.DMA.Waits(f.DMA.Owner) && f.awaitCopy():
		case f.DMA.Prefer(f.DMA.Owner), f.DMA.Ready():
			f.worker.copying = true
			if f.copy() >= dma.Long {
				short = 0
			}
			f.worker.copying = false
		case !f.awaitLongCopy():
			return
		}
	}
}
