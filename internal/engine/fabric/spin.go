package fabric

import (
	"runtime"
	"sync/atomic"
	"time"
)

// How long a thread spins before it sleeps or gives up.
const (
	// lockSpin is for the lock, which is mostly held for a microsecond. A sleep costs many.
	lockSpin = 5 * time.Microsecond
	// copySpin is for the end of another thread's copy.
	copySpin = 150 * time.Microsecond
)

// spin polls done for at most limit, and reports whether it became true. On one core it gives up at once.
func spin(limit time.Duration, done func() bool) bool {
	const pollsPerRound = 32
	// A round takes more than a nanosecond. So counting rounds also ends the loop under
	// testing/synctest, whose clock stands still.
	for start, rounds := time.Now(), time.Duration(0); runtime.NumCPU() > 1 && rounds < limit && time.Since(start) < limit; rounds++ {
		for range pollsPerRound {
			if done() {
				return true
			}
		}
	}
	return false
}

// unlockWatch lets threads spin until another has held the lock.
type unlockWatch struct {
	spinners int
	// unlocks counts the releases of the lock, but only while there are spinners.
	unlocks atomic.Uint32
}

// awaitCopy releases the lock until another thread has held it, as one does at the end of a copy.
// It reports false if none did within copySpin.
func (f *Fabric) awaitCopy() bool {
	w := &f.watch
	f.keepAlarm()
	w.spinners++
	seen, owner := w.unlocks.Load(), f.DMA.Owner
	f.mu.Unlock() // f.unlock would count this, and two spinners would wake each other for ever
	moved := spin(copySpin, func() bool { return w.unlocks.Load() != seen })
	f.Enter()
	f.DMA.Owner = owner
	w.spinners--
	return moved
}
