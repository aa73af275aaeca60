package fabric_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

func TestHoldsAreTimedOnlyWhenAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fabric.New(topology.Default(), fabric.Options{Virtual: true})
		defer f.Close()
		hold := func(length time.Duration) { f.Do(func() { time.Sleep(length) }) }
		hold(time.Second)
		if holds := f.TimeHolds(true); holds.Count != 0 {
			t.Errorf("before timing began: %+v", holds)
		}
		hold(time.Microsecond)
		time.Sleep(time.Second)
		hold(fabric.LongHold)
		holds := f.TimeHolds(false)
		if holds.Count != 2 || holds.Total != time.Microsecond+fabric.LongHold || len(holds.Long) != 1 ||
			holds.Long[0].Length != fabric.LongHold || !strings.Contains(holds.Long[0].Caller, t.Name()) {
			t.Errorf("got %+v, want a short hold and a long one by this test", holds)
		}
		hold(time.Second)
		if holds := f.TimeHolds(false); holds.Count != 0 {
			t.Errorf("after timing ended: %+v", holds)
		}
	})
}

func TestALongRunOfStepsGivesUpTheLock(t *testing.T) {
	f := fabric.New(topology.Default(), fabric.Options{})
	defer f.Close()
	const steps, mostInAHold = 30000, 1024
	var w link.Work
	runs := 0
	w.Run = func() {
		if runs++; runs < steps {
			f.Schedule(&w)
		}
	}
	f.TimeHolds(true)
	f.Do(func() { f.Schedule(&w) })
	if holds := f.TimeHolds(false); holds.Count < steps/mostInAHold {
		t.Errorf("%d steps ran in %d holds", steps, holds.Count)
	}
}

func TestInTurnsGivesEachItemAndGivesUpTheLock(t *testing.T) {
	f := fabric.New(topology.Default(), fabric.Options{})
	defer f.Close()
	list := rand.Perm(1000)
	var got []int
	f.TimeHolds(true)
	f.Do(func() { got = slices.Collect(fabric.InTurns(f, list)) })
	if holds := f.TimeHolds(false); holds.Count < 10 || !slices.Equal(got, list) {
		t.Errorf("%d items came in %d holds", len(got), holds.Count)
	}
}

func TestAfterUnlockRunsOnceAndWithoutTheLock(t *testing.T) {
	f := fabric.New(topology.Default(), fabric.Options{})
	defer f.Close()
	const calls = 20
	var order []int
	f.Do(func() {
		for i := range calls {
			f.AfterUnlock(func() { f.Do(func() { order = append(order, i) }) }) // this would hang under the lock
		}
	})
	if f.Do(func() {}); len(order) != calls || !slices.IsSorted(order) {
		t.Errorf("the calls were %v", order)
	}
}
