package deferred

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestAHolderRunsWhatItSetOff(t *testing.T) {
	var q Queue
	runs := 0
	work := Task{Run: func() { runs++ }}
	q.Hold()
	q.Schedule(&work)
	q.Schedule(&work)
	if q.Release(); runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
}

func TestEndlessWorkKeepsNoCaller(*testing.T) {
	var q Queue
	var stop atomic.Bool
	var work Task
	stopped := make(chan struct{})
	work.Run = func() {
		if stop.Load() {
			close(stopped)
		} else {
			q.Schedule(&work)
		}
	}
	q.Hold()
	q.Schedule(&work)
	q.Release()
	stop.Store(true)
	<-stopped
}

func TestNoScheduleIsLostAndNoRunOverlaps(t *testing.T) {
	const threads, each = 4, 5000
	var q Queue
	var scheduled, inside atomic.Int32
	done := make(chan struct{})
	finish := sync.OnceFunc(func() { close(done) })
	work := Task{Run: func() {
		if inside.Add(1) != 1 {
			t.Error("two runs overlap")
		}
		if scheduled.Load() == threads*each {
			finish()
		}
		inside.Add(-1)
	}}
	for thread := range threads {
		go func() {
			for range each {
				if thread%2 == 0 {
					q.Hold()
				}
				scheduled.Add(1)
				if q.Schedule(&work); thread%2 == 0 {
					q.Release()
				}
			}
		}()
	}
	<-done
}
