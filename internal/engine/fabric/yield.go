package fabric

import (
	"iter"
	"runtime"
)

const (
	// maxSteps is the most steps that Leave runs in one hold of the lock. They take about 0.3 ms.
	maxSteps = 1024
	// itemsInATurn is how many items InTurns gives in one hold.
	itemsInATurn = 64
)

// yield gives up the lock for a moment. A thread that sleeps for the lock needs time to wake,
// so if there is one, the caller also lets other goroutines run before it takes the lock again.
func (f *Fabric) yield() {
	if f.virtual || f.pace != 0 {
		return
	}
	f.unlocked(func() {
		if f.mu.sleepers.Load() > 0 {
			runtime.Gosched()
		}
	})
}

// pause interrupts a long run of steps, such as a manager's sweep, which would otherwise keep both the
// lock and all copies waiting. It returns how many bytes it copied.
func (f *Fabric) pause() (bytes int) {
	f.paused++
	defer func() { f.paused-- }()
	if f.DMA.Prefer(f.DMA.Owner) || f.DMA.Ready() {
		bytes = f.copy()
	}
	f.yield()
	return bytes
}

// InTurns is for a loop over all the nodes or ports of a fabric, with the lock. It lets other threads
// in after every few items, so the fabric may change during the loop. The list must not.
func InTurns[T any](f *Fabric, list []T) iter.Seq[T] {
	return func(give func(T) bool) {
		for i, item := range list {
			if !give(item) {
				return
			}
			if (i+1)%itemsInATurn == 0 {
				f.yield()
			}
		}
	}
}
