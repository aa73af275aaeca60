package fabric

import (
	"time"

	"github.com/softib/softib/internal/engine/cores"
)

const (
	// spinLimit is how long the poller spins on a free core after the last doorbell.
	spinLimit = time.Millisecond
	// linger is how long it does so with no core free: long enough for a program on another core to answer.
	linger = 2 * time.Microsecond
	// sharingLimit is how long after the last doorbell a stream may still be under way. Its program may be waiting for a core.
	// It must stay below eight times timerNap: from then on the poller leaves its thread, and no longer gives doorbells back to the trap.
	sharingLimit = 6 * time.Millisecond

	// shortestNap leaves a program on the same core the time to poll and post.
	shortestNap = 15 * time.Microsecond
	// napCost is the part of a nap that the kernel takes. longestDebt bounds the nap that follows work on a shared core.
	napCost     = 4 * time.Microsecond
	longestDebt = 200 * time.Microsecond
	// From timerNap on, Go's timers are exact enough.
	timerNap   = time.Millisecond
	longestNap = 10 * time.Millisecond

	// readingPeriod is the time between readings of the cores.
	readingPeriod = 250 * time.Microsecond
)

const (
	// freeReadings is how many readings in a row must find a core free before the poller spins.
	freeReadings = 4
	// The poller stops spinning when no reading has found a core free for crowdedTime. Linux counts a thread
	// that has just gone to sleep as runnable for a tick or two, so less time would prove nothing.
	crowdedTime = 12 * time.Millisecond
	// It stops at the first such reading if it has also lost its own core for lostTime.
	lostTime = 500 * time.Microsecond
)

// A pace decides whether the poller spins or naps. It is given the time, and does no waiting itself.
//
// On a free core the poller spins. Otherwise it naps as soon as it has nothing to do, and for as
// long as it has just run. Linux lets a thread that wakes take the core at once only if that
// thread has had no more than its share; else it waits for the end of a spinning program's slice.
// Among programs that yield, it yields instead (yield_trial.go).
//
// With no doorbells, naps grow to an eighth of the time since the last.
type pace struct {
	meter *cores.Meter
	// free is the verdict on the cores. freeAt is the time of the last reading that found one free, and streak counts those in a row.
	free   bool
	freeAt time.Time
	streak int
	// readAt is the time of the last reading.
	readAt time.Time

	// napped is set if there has been a nap since then.
	napped bool

	busyAt time.Time

	trial yieldTrial
}

func newPace(m *cores.Meter) *pace { return &pace{meter: m} }

// begin is for a poller that has slept for long.
func (p *pace) begin(now time.Time) {
	p.free, p.streak, p.napped = p.meter.Free(now, 0), 0, false
	p.freeAt, p.readAt, p.busyAt = now, now, now
}

// promise says that another thread has just found a core free. That thread may still count as runnable.
func (p *pace) promise(now time.Time) { p.free, p.freeAt = true, now }

func (p *pace) readingIsDue(now time.Time) bool { return now.Sub(p.readAt) >= readingPeriod }

// read takes a reading of the cores. Used is the poller's processor time since the last, or negative if that is
// unknown. Needed says that other threads of ours are about to want them all.
func (p *pace) read(now time.Time, used time.Duration, needed bool) {
	lostCore := !p.napped && used >= 0 && now.Sub(p.readAt)-used >= lostTime
	if p.meter.Free(now, max(used, 0)) && !needed {
		p.streak, p.freeAt = p.streak+1, now
		p.free = p.free || p.streak >= freeReadings
	} else {
		p.streak = 0
		p.free = p.free && !needed && !lostCore && now.Sub(p.freeAt) < crowdedTime
	}
	p.readAt, p.napped = now, false
}

// spins reports whether to look at the doorbells again at once. Busy says that the last look found work.
//
// Among programs that yield, the poller lingers only after its first turn since a yield. That turn sends a message of the
// program on this core, and a program on another core may answer at once. After the turn that delivers the answer,
// it is this core's program that must run next, so lingering would only hold it up.
func (p *pace) spins(now time.Time, busy bool) bool {
	if busy {
		p.busyAt = now
		p.trial.countTurn()
	}
	quiet, lingers := now.Sub(p.busyAt), p.trial.turnsSinceYield <= 1 || !p.trial.isProved()
	return busy || lingers && quiet < linger || p.free && quiet < spinLimit
}

// sharesCore reports whether doorbells are ringing while the poller has to share a core. It is false under a quota.
func (p *pace) sharesCore(now time.Time) bool {
	return !p.free && now.Sub(p.busyAt) < sharingLimit && p.meter.HasNoQuota()
}

// yields reports whether a poller that may not spin is to yield its core, and not to nap.
func (p *pace) yields(now time.Time) bool {
	return p.sharesCore(now) && now.Sub(p.busyAt) < spinLimit && p.trial.allowsYield(now)
}

// amongYielders reports whether the poller yields, to programs that are known to do the same.
func (p *pace) amongYielders(now time.Time) bool { return p.trial.isProved() && p.yields(now) }

// nap returns how long to nap. Used is the poller's processor time since its last nap began.
// A nap that is owed must not be cut short.
func (p *pace) nap(now time.Time, used time.Duration) (span time.Duration, owed bool) {
	if p.free {
		return p.idleNap(now), false
	}
	debt, idle := min(used+napCost, longestDebt), p.idleNap(now)
	return max(debt, idle), debt >= idle
}

func (p *pace) idleNap(now time.Time) time.Duration {
	return min(max(now.Sub(p.busyAt)/8, shortestNap), longestNap)
}

// woke notes the end of a nap. Early is set if a doorbell is expected.
func (p *pace) woke(now time.Time, early bool) {
	if p.napped = true; early {
		p.busyAt = now
	}
}
