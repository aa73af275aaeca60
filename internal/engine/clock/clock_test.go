package clock

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// Timers are set, moved and stopped at random, and must fire as a sorted list says.
func TestTimersFireInOrder(t *testing.T) {
	type due struct {
		id   int
		when Time
	}
	var (
		c      Clock
		timers [200]Timer
		model  []due
		fired  int
	)
	for id := range timers {
		timers[id].Fire = func() { fired = id }
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		id, action := random.IntN(len(timers)), random.IntN(4)
		if action > 0 {
			model = slices.DeleteFunc(model, func(d due) bool { return d.id == id })
		}
		switch {
		case action > 1:
			span := Time(random.IntN(20))
			c.After(&timers[id], span)
			model = append(model, due{id, c.Now() + span})
			slices.SortStableFunc(model, func(a, b due) int { return cmp.Compare(a.when, b.when) })
		case action == 1:
			c.Stop(&timers[id])
		case len(model) > 0:
			next := model[0]
			if c.FireNext(next.when-1) || !c.FireNext(next.when) || fired != next.id || c.Now() != next.when || timers[fired].IsSet() {
				t.Fatalf("timer %d fired at %d, want %+v", fired, c.Now(), next)
			}
			model = model[1:]
		}
	}
}

func TestALiveClockAsksOnlyWhenItMust(t *testing.T) {
	var c Clock
	asked := 0
	c.Follow(func() Time { asked++; return Time(asked) * Second })
	c.Now()
	c.Now()
	c.Expire()
	c.Expire()
	if now := c.Now(); now != 2*Second {
		t.Errorf("the time is %v after %d questions", now, asked)
	}
}

func TestNeverDoesNotCome(t *testing.T) {
	var c Clock
	c.Advance(Second)
	c.After(&Timer{Fire: func() { t.Error("it fired") }}, FromDuration(100*365*24*time.Hour))
	if c.Next() != Never || c.FireNext(Never) {
		t.Errorf("the next timer is at %v", c.Next())
	}
}

func TestExponential(t *testing.T) {
	if got := Exponential(14).Duration(); got != 67108864*time.Nanosecond {
		t.Errorf("timeout 14 is %v", got)
	}
}

func TestSettingATimerDoesNotAllocate(t *testing.T) {
	var c Clock
	timer := Timer{Fire: func() {}}
	if n := testing.AllocsPerRun(100, func() { c.After(&timer, 1); c.FireNext(Never) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
