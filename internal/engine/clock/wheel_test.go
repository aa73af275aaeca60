package clock

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestExpectManyChangesNoOrder(t *testing.T) {
	trace := func(seed uint64, many bool) (fired []Time) {
		var c Clock
		if many {
			c.ExpectMany()
			if seed%8 < 4 {
				c.WarmWith(func([]*Timer) {})
			}
		}
		// The timers share a few slots, or have one each, or go round the wheel and beyond it.
		scale := []Time{1, 101, 3001, 170_003}[seed%4]
		rng, timers := rand.New(rand.NewPCG(seed, 0)), make([]Timer, 200)
		for i := range timers {
			timers[i].Fire = func() { fired = append(fired, c.Now(), Time(i), c.Next()) }
		}
		for range 5000 {
			timer := &timers[rng.IntN(len(timers))]
			switch step := rng.IntN(10); {
			case step < 6:
				c.After(timer, []Time{0, 10, 10, 50, Time(rng.IntN(60)), Second, -5}[rng.IntN(7)]*scale)
			case step < 7:
				c.Stop(timer)
			default:
				if limit := c.Now() + 40*scale; !c.FireNext(limit) {
					c.Advance(limit)
				}
			}
		}
		for c.FireNext(Never) {
		}
		return fired
	}
	for seed := range uint64(20) {
		if !slices.Equal(trace(seed, true), trace(seed, false)) {
			t.Fatalf("seed %d: the order differs", seed)
		}
	}
}
