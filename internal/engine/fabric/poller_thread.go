package fabric

import "time"

// shortSlice is below the default time slice on any machine.
const shortSlice = 500 * time.Microsecond

// A pollerThread is the thread that Go runs the poller on, which seldom changes.
//
// The poller is not locked to it. Go preempts a goroutine every 10 ms, and a locked one then gets
// its thread back only by way of another thread, which waits for milliseconds behind spinning programs.
type pollerThread struct {
	id int
	// These are the thread's processor time at the last calls of follow and sinceLastNap.
	last, atNap time.Duration
	// slice is its time slice, or 0 for the default.
	slice time.Duration
}

// follow makes the present thread wake promptly. It returns the processor time used since its last call, or -1 if the thread has changed.
func (t *pollerThread) follow() time.Duration {
	id, before := thisThread(), t.last
	if t.last = threadTime(); id == t.id {
		return t.last - before
	}
	t.leave()
	t.id, t.atNap, t.slice = id, t.last, shortSlice
	wakePromptly()
	return -1
}

func (t *pollerThread) sinceLastNap() time.Duration {
	before := t.atNap
	t.atNap = threadTime()
	return t.atNap - before
}

// yield lets the other threads of the core run, and tells the trial how that went.
func (t *pollerThread) yield(trial *yieldTrial, now time.Time) {
	if trial.isProved() {
		// A yield gives up the rest of one slice. With a short slice, it would take three to let a program run.
		t.setSlice(0)
	}
	anotherRan := false
	if trial.score == topScore { // it cannot rise, so two system calls are spared
		yieldCore()
	} else {
		before := forcedSwitches()
		yieldCore()
		anotherRan = forcedSwitches() != before
	}
	trial.note(now, time.Now(), anotherRan)
}

// nap sleeps on a futex, and takes the core back as soon as it wakes.
func (t *pollerThread) nap(x *futex, wakes uint32, span time.Duration) {
	t.setSlice(shortSlice)
	x.nap(wakes, span)
}

func (t *pollerThread) setSlice(slice time.Duration) {
	if slice != t.slice {
		t.slice = slice
		setSlice(t.id, slice)
	}
}

func (t *pollerThread) leave() {
	if t.id != 0 {
		setSlice(t.id, 0)
	}
}
