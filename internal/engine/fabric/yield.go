package fabric

import (
	"iter"
	"runtime"
)

const (
	// maxSteps is the most steps of the engine in one hold of the lock. They take about 0.3 ms.
	maxSteps = 1024
	// itemsInATurn is how many items InTurns gives in one hold.
	itemsInATurn = 64
)

// yield gives up the lock for a moment. A thread that sleeps for the lock would wake too late to
// get it, so this one then stands back.
func (f *Fabric) yield() {
	if f.virtual || f.pace != 0 {
		return
	}
	owner, noting := f.DMA.Owner, f.Noting
	f.unlock()
	if f.mu.sleepers.Load() > 0 {
		runtime.Gosched()
	}
	f.Enter()
	f.DMA.Owner, f.Noting = owner, noting
}

// pause interrupts a long run of steps, such as a manager's sweep, which would otherwise keep both the
// lock and all copies waiting. It returns the cost of the copies that it ran.
func (f *Fabric) pause() (cost int) {
	f.paused++
	defer func() { f.paused-- }()
	if f.DMA.Prefer(f.DMA.Owner) || f.DMA.Ready() {
		cost = f.copy()
	}
	f.yield()
	return cost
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
