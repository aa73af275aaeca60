package fabric

import (
	"math"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/cores"
	"github.com/softib/softib/topology"
)

// twoCores is a machine with so many runnable threads.
type twoCores struct{ runnable int }

func (*twoCores) Limits() cores.Limits {
	return cores.Limits{Online: 2, Allowed: 2, Quota: math.Inf(1)}
}
func (m *twoCores) Runnable() int { return m.runnable }
func (*twoCores) Use() cores.Use  { return cores.Use{} }

func TestThePollerSpinsOnlyOnAFreeCore(t *testing.T) {
	machine, now := &twoCores{2}, time.Now()
	p := newPace(cores.NewMeter(machine))
	p.begin(now)
	for _, step := range []struct {
		what     string
		runnable int
		lasts    time.Duration
		// share is the part of the time that the poller has run.
		share float64
		free  bool
	}{
		{"one program spins", 2, time.Second, 1, true},
		{"a thread has just gone to sleep", 3, 8 * time.Millisecond, 1, true},
		{"it no longer counts", 2, readingPeriod, 1, true},
		{"a second program spins", 3, crowdedTime, 1, false},
		{"it blocks for a moment", 2, 2 * readingPeriod, 0.3, false},
		{"it has ended", 2, time.Millisecond, 0.3, true},
	} {
		for end := now.Add(step.lasts); now.Before(end); {
			now, machine.runnable = now.Add(readingPeriod), step.runnable
			p.read(now, time.Duration(step.share*float64(readingPeriod)), false)
		}
		if p.spins(now, true); p.spins(now.Add(spinLimit/2), false) != step.free {
			t.Errorf("%s: spinning is %v", step.what, !step.free)
		}
	}
	machine.runnable = 3
	if p.read(now.Add(4*time.Millisecond), readingPeriod, false); p.free {
		t.Error("the poller goes on spinning after another thread has taken its core")
	}
}

func TestThePollerYieldsOnlyWhileItGetsTheCoreBack(t *testing.T) {
	const slice = 3 * time.Millisecond
	p, now := newPace(cores.NewMeter(&twoCores{3})), time.Now()
	p.begin(now)
	if p.spins(now, true); p.yields(now) {
		t.Error("one doorbell earns a try at yielding")
	}
	yieldsAfter := func(wait time.Duration) bool {
		for range turnsPerTrial {
			p.spins(now.Add(wait), true)
		}
		return p.yields(now.Add(wait))
	}
	yield := func(times int, takes time.Duration, anotherRan bool) {
		for range times {
			p.trial.note(now, now.Add(takes), anotherRan)
			now = now.Add(takes)
		}
	}
	for _, pause := range []time.Duration{shortestPause, pauseGrowth * shortestPause, longestPause, longestPause} {
		if yield(1, slice, true); yieldsAfter(pause-1) || !yieldsAfter(pause) {
			t.Errorf("among programs that spin, the pause is %v, want %v", p.trial.pause, pause)
		}
		now = now.Add(pause)
	}
	if yield(topScore, time.Microsecond, false); !yieldsAfter(0) || p.amongYielders(now) {
		t.Error("yields that let nobody run end the trial, or are taken as proof that programs yield")
	}
	for range 1000 {
		yield(slowPenalty+1, time.Microsecond, true)
		yield(1, slice, true)
	}
	if !yieldsAfter(0) || !p.amongYielders(now) {
		t.Error("steps of computing end the yields among programs that yield")
	}
	if p.yields(now.Add(spinLimit)) {
		t.Error("the poller goes on yielding with no doorbells")
	}
	if yield(topScore/slowPenalty, slice, true); yieldsAfter(0) || !yieldsAfter(shortestPause) {
		t.Errorf("when programs that spin follow those that yield, the pause is %v", p.trial.pause)
	}
	p = newPace(cores.NewMeter(cores.Chosen(cores.Never)))
	if p.begin(now); yieldsAfter(0) {
		t.Error("the poller yields, and so uses processor time, under a quota")
	}
}

func TestAmongYieldersThePollerLingersOnceForEachYield(t *testing.T) {
	p, now := newPace(cores.NewMeter(&twoCores{3})), time.Now()
	p.begin(now)
	lingers := func() bool { return p.spins(now, true) && p.spins(now.Add(linger/2), false) }
	if first, second := lingers(), lingers(); !first || !second {
		t.Error("among programs that spin, the poller does not linger after each turn")
	}
	for range provingScore {
		p.trial.note(now, now, true)
	}
	if first, second := lingers(), lingers(); !first || second {
		t.Errorf("it lingers after the first turn: %t, and after the second: %t", first, second)
	}
}

// A trappable is doorbells that never ring.
type trappable struct {
	pattern Pattern
	trapped bool
}

func (*trappable) Rung() bool         { return false }
func (*trappable) Take()              {}
func (d *trappable) Pattern() Pattern { return d.pattern }
func (d *trappable) Trap(bool)        { d.trapped = true }

func TestWhichDoorbellsStayPolledWithNoCoreFree(t *testing.T) {
	for _, c := range []struct {
		programs string
		yield    time.Duration
		quiet    time.Duration
		want     [3]bool
	}{
		{"yield", time.Microsecond, 0, [...]bool{Lone: false, Bursts: true, Stream: true}},
		{"spin", slowYield, 0, [...]bool{Lone: false, Bursts: false, Stream: true}},
		{"have paused", time.Microsecond, sharingLimit, [3]bool{}},
	} {
		for pattern, want := range c.want {
			f, d := New(topology.Default(), Options{Virtual: true}), &trappable{pattern: Pattern(pattern)}
			f.poller.watched.Store(&[]Doorbells{d})
			p, now := newPace(cores.NewMeter(&twoCores{3})), time.Now()
			p.begin(now)
			p.trial.note(now, now.Add(c.yield), true)
			if f.trapAgain(p, now.Add(c.quiet)); d.trapped == want || len(f.poller.list()) == 1 != want {
				t.Errorf("among programs that %s, pattern %d is trapped: %t", c.programs, pattern, d.trapped)
			}
		}
	}
}

func TestNaps(t *testing.T) {
	const used = 60 * time.Microsecond
	for _, c := range []struct {
		runnable    int
		quiet, want time.Duration
		owed        bool
	}{
		{3, linger, used + napCost, true},
		{3, 4 * time.Millisecond, 500 * time.Microsecond, false},
		{2, spinLimit, spinLimit / 8, false},
		{2, time.Hour, longestNap, false},
	} {
		p, start := newPace(cores.NewMeter(&twoCores{c.runnable})), time.Now()
		p.begin(start)
		now := start.Add(c.quiet)
		if nap, owed := p.nap(now, used); p.spins(now, false) || nap != c.want || owed != c.owed {
			t.Errorf("with %d runnable and after %v, the nap is %v, and owed is %v", c.runnable, c.quiet, nap, owed)
		}
	}
}
