package fabric

import "time"

const (
	// A yield that takes slowYield has met a thread that computes, or that spins and never yields.
	slowYield = 500 * time.Microsecond
	// Programs are known to yield from a score of provingScore on. It stops at topScore.
	provingScore, topScore = 4, 16
	// A program that only spins gives the core back quickly too, whenever its slice is nearly over. slowPenalty outweighs that.
	slowPenalty = 2
	// A slow yield at a score of 0 stops the poller's yields for a pause, which grows each time.
	shortestPause, longestPause = 16 * time.Millisecond, time.Second
	pauseGrowth                 = 8
	// The first yield, and the first after each pause, waits until the poller has had turnsPerTrial turns. That keeps
	// the trial from judging programs while they start, when they seldom post and do not yield yet.
	turnsPerTrial = 32
)

// A yieldTrial finds out whether the programs on the poller's core yield while they wait, as MPI ranks can.
// Those hand the core back within microseconds, so among them the poller yields too, and needs no nap.
type yieldTrial struct {
	// score rises by one each time that the core comes back quickly, and falls by slowPenalty at each slow yield.
	score int
	// There is no yield before pausedUntil, which is the end of a pause of this length.
	pausedUntil time.Time
	pause       time.Duration
	// These count the poller's turns.
	turnsSincePause, turnsSinceYield int
}

func (y *yieldTrial) countTurn() {
	y.turnsSincePause++
	y.turnsSinceYield++
}

func (y *yieldTrial) isPaused(now time.Time) bool { return now.Before(y.pausedUntil) }

func (y *yieldTrial) allowsYield(now time.Time) bool {
	return y.turnsSincePause >= turnsPerTrial && !y.isPaused(now)
}

func (y *yieldTrial) isProved() bool { return y.score >= provingScore }

// note is told of each yield. One that let no other thread run proves nothing.
func (y *yieldTrial) note(start, end time.Time, anotherRan bool) {
	y.turnsSinceYield = 0
	switch {
	case end.Sub(start) < slowYield:
		if anotherRan {
			y.score = min(y.score+1, topScore)
		}
	case y.score > 0:
		y.score = max(y.score-slowPenalty, 0)
	default:
		if end.Sub(y.pausedUntil) > longestPause { // that was for other programs
			y.pause = 0
		}
		y.pause = min(max(pauseGrowth*y.pause, shortestPause), longestPause)
		y.pausedUntil, y.turnsSincePause = end.Add(y.pause), 0
	}
}
