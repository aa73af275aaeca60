package fabric

import "time"

const (
	// A yield that takes slowYield has met a thread that does not give the core back.
	slowYield = 500 * time.Microsecond
	// Programs are known to yield once they have given the core back so many times in a row.
	provingYields = 8
	// A slow yield before that stops the poller's yields for a pause, which grows each time.
	// After it, the programs were only computing, so there is no pause.
	shortestPause, longestPause = 16 * time.Millisecond, time.Second
	pauseGrowth                 = 8
)

// A yieldTrial finds out whether the programs on the poller's core yield while they wait, as MPI ranks can.
// Those hand the core back within microseconds, so among them the poller yields too, and needs no nap.
type yieldTrial struct {
	// There is no yield before pausedUntil, which is the end of a pause of this length.
	pausedUntil time.Time
	pause       time.Duration
	// givenBack counts the times that the core has come back quickly, since the last slow yield.
	givenBack int
}

func (y *yieldTrial) isPaused(now time.Time) bool { return now.Before(y.pausedUntil) }

func (y *yieldTrial) isProved() bool { return y.givenBack >= provingYields }

// forgetProof is for a poller that has slept for long. Other programs may be running by now.
func (y *yieldTrial) forgetProof() { y.givenBack = 0 }

// note is told of each yield. One that let no other thread run proves nothing.
func (y *yieldTrial) note(start, end time.Time, anotherRan bool) {
	switch {
	case end.Sub(start) < slowYield:
		if anotherRan {
			y.givenBack++
		}
		return
	case y.isProved():
		y.pause = 0
	default:
		y.pause = min(max(pauseGrowth*y.pause, shortestPause), longestPause)
	}
	y.pausedUntil, y.givenBack = end.Add(y.pause), 0
}
