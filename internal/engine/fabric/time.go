package fabric

import (
	"time"

	"github.com/softib/softib/internal/engine/clock"
)

// maxCatchUp is the most timers fired in one hold of the lock.
const maxCatchUp = 4096

// wall returns the fabric's time by the wall clock.
func (f *Fabric) wall() clock.Time {
	now := clock.FromDuration(time.Since(f.epoch))
	if f.pace != 0 {
		return clock.Time(float64(now) * f.pace)
	}
	return now
}

// ReadClock returns the fabric's time. It is called without the lock, and takes that only if time depends on the engine.
func (f *Fabric) ReadClock() (now clock.Time) {
	if !f.virtual && f.pace == 0 {
		return f.wall()
	}
	f.Do(func() { now = f.Clock.Now() })
	return now
}

// WallTime returns when an instant of a live fabric is, or was. For a virtual fabric it
// counts from the Unix epoch.
func (f *Fabric) WallTime(t clock.Time) time.Time {
	switch {
	case f.virtual:
		return time.Unix(0, 0).Add(t.Duration())
	case f.pace != 0:
		return f.epoch.Add(time.Duration(float64(t.Duration()) / f.pace))
	}
	return f.epoch.Add(t.Duration())
}

// keepAlarm makes sure that a live fabric wakes for its next timer.
func (f *Fabric) keepAlarm() {
	if next := f.Clock.Next(); next < f.alarmAt && !f.virtual && !f.closed {
		f.setAlarm(next)
	}
}

func (f *Fabric) setAlarm(at clock.Time) {
	f.alarmAt = at
	f.alarm.Reset(time.Until(f.WallTime(at.Add(clock.Nanosecond - 1)))) // rounded up, so that the timer is due by then
}

// onAlarm fires the timers of a live fabric that are due.
func (f *Fabric) onAlarm() {
	f.Enter()
	defer f.Leave()
	f.alarmAt = clock.Never
	if f.pace != 0 {
		return
	}
	// What is already on its way may make a timeout needless.
	f.work(leaveBudget, ownCopies)
	now := f.Clock.Now()
	for range maxCatchUp {
		if f.closed || !f.Clock.FireNext(now) {
			return
		}
	}
}

// catchUp brings a paced fabric's clock up to the wall clock, timer by timer. If the machine is too
// slow for the pace, or the process was stopped, the fabric's time falls behind and stays so.
func (f *Fabric) catchUp() {
	const tolerance = 50 * time.Millisecond
	now := f.wall()
	if next := f.Clock.Next(); next < now {
		if lag := time.Since(f.WallTime(next)); lag > tolerance {
			f.epoch = f.epoch.Add(lag - tolerance)
			now = f.wall()
		}
	}
	for range maxCatchUp {
		if f.closed || !f.Clock.FireNext(now) {
			f.Clock.Advance(now)
			return
		}
		f.settle()
	}
}

// Run moves a virtual fabric on until no timer is set and no task can go on.
func (f *Fabric) Run() { f.RunUntil(clock.Never, nil) }

// RunUntil moves a virtual fabric on to an instant, or until done, which may be nil,
// reports true. It returns done's last answer. Done is called with the lock held.
func (f *Fabric) RunUntil(limit clock.Time, done func() bool) bool {
	f.Enter()
	defer f.Leave()
	return f.advance(limit, done)
}

func (f *Fabric) advance(limit clock.Time, done func() bool) bool {
	for !f.closed {
		if f.Pending() || f.DMA.Ready() {
			f.settle()
		}
		if done != nil && done() {
			return true
		}
		if len(f.runnable) > 0 {
			f.resumeNext()
		} else if !f.Clock.FireNext(limit) {
			break
		}
	}
	if limit != clock.Never {
		f.Clock.Advance(limit)
	}
	return false
}
