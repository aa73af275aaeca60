package fabric

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

// onEachClock runs a test on each kind of driver. The wall clock is synctest's.
func onEachClock(t *testing.T, test func(*testing.T, *Fabric)) {
	for name, o := range map[string]Options{"live": {}, "virtual": {Virtual: true}, "paced": {Timed: true, Pace: 0.25}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := New(topology.Default(), o)
				defer f.Close()
				test(t, f)
			})
		})
	}
}

func wait(ctx context.Context, f *Fabric, s *Signal, deadline clock.Time) (err error) {
	f.Do(func() { err = f.Wait(ctx, s, deadline) })
	return err
}

func TestTasksSleepAndSignal(t *testing.T) {
	onEachClock(t, func(t *testing.T, f *Fabric) {
		var log []string
		var done Signal
		for _, ms := range []clock.Time{30, 10, 20} {
			f.Go(func() {
				err := f.Sleep(t.Context(), ms*clock.Millisecond)
				f.Do(func() {
					if log = append(log, fmt.Sprint(f.Clock.Now(), err)); len(log) == 3 {
						done.Wake()
					}
				})
			})
		}
		err := wait(t.Context(), f, &done, clock.Second)
		if got := fmt.Sprint(log, err); got != "[10ms <nil> 20ms <nil> 30ms <nil>] <nil>" {
			t.Error(got)
		}
		if err := wait(t.Context(), f, &done, clock.Second); !errors.Is(err, os.ErrDeadlineExceeded) || len(done.waiters) != 0 {
			t.Errorf("an unanswered wait gave %v, and left %d waiters", err, len(done.waiters))
		}
	})
}

func TestWaitEndsWithItsContextOrTheFabric(t *testing.T) {
	onEachClock(t, func(t *testing.T, f *Fabric) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		f.Go(func() { ended <- wait(t.Context(), f, nil, clock.Never) })
		f.Do(func() { f.Clock.After(&clock.Timer{Fire: cancel}, clock.Second) })
		if err := wait(ctx, f, nil, clock.Never); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled wait gave %v", err)
		}
		f.Close()
		if err := <-ended; !errors.Is(err, ErrClosed) {
			t.Errorf("a wait on a closed fabric gave %v", err)
		}
	})
}

func TestVirtualWaitThatCannotEnd(t *testing.T) {
	f := New(topology.Default(), Options{Virtual: true})
	if err := wait(t.Context(), f, new(Signal), clock.Never); !errors.Is(err, ErrStuck) {
		t.Error(err)
	}
}

func TestEndlessWorkStallsNoCaller(t *testing.T) {
	f := New(topology.Default(), Options{})
	defer f.Close()
	var w link.Work
	runs, stop := 0, false
	w.Run = func() {
		if runs++; !stop {
			f.Schedule(&w)
		}
	}
	f.Do(func() { f.Schedule(&w) })
	for seen := 0; seen < 10*leaveBudget/stepCost; {
		time.Sleep(time.Millisecond)
		f.mu.Lock()
		seen = runs
		f.mu.Unlock()
	}
	f.Do(func() { stop = true })
	f.Quiesce()
	f.Do(func() {
		if f.Pending() {
			t.Error("work is pending after Quiesce")
		}
	})
}
