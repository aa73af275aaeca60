package fabric

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/topology"
)

type sender bool

func (s sender) Behind() bool { return bool(s) }

func TestThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(topology.Default(), Options{})
		defer f.Close()
		sleeps := func(when string, s sender, want time.Duration) {
			t.Helper()
			start := time.Now()
			f.Throttle(s)
			if got := time.Since(start); got != want {
				t.Errorf("%s, a sender slept for %v, want %v", when, got, want)
			}
		}
		sleeps("with no backlog", true, 0)
		f.Do(func() { f.AddBacklog(2 * throttleBacklog) })
		sleeps("with nothing more to send", false, 0)
		sleeps("behind a backlog", true, maxThrottle.Duration())
		sleeps("behind a backlog that has stalled", true, 0)
		f.Do(func() {
			f.RemoveBacklog(throttleBacklog)
			f.Clock.After(&clock.Timer{Fire: func() { f.RemoveBacklog(1) }}, clock.Millisecond)
		})
		sleeps("until the backlog was small", true, time.Millisecond)
	})
}
