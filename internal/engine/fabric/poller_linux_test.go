package fabric

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/topology"
)

type doorbell struct {
	rung  atomic.Bool
	taken func()
}

func (d *doorbell) Rung() bool { return d.rung.Load() }

func (d *doorbell) Take() {
	if d.rung.Swap(false) {
		d.taken()
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(limit) {
			t.Fatal("it is still not so that " + what)
		}
	}
}

func TestEndlessWorkKeepsNoDoorbellWaiting(t *testing.T) {
	for _, setting := range []string{"always", "never"} {
		t.Setenv("SOFTIB_SPIN", setting)
		f := New(topology.Default(), Options{})
		var endless link.Work
		endless.Run = func() { f.Schedule(&endless) }
		first, second := &doorbell{taken: endless.Run}, &doorbell{taken: func() {}}
		f.Poll(first)
		f.Poll(second)
		time.Sleep(20 * timerNap) // the first rings while the poller waits on its timer
		for _, d := range []*doorbell{first, second, second} {
			d.rung.Store(true)
			eventually(t, "the doorbell is taken", func() bool { return !d.Rung() })
		}
		f.Close()
		f.StopPolling(first)
		f.StopPolling(second)
		eventually(t, "the poller has ended", func() bool {
			f.poller.mu.Lock()
			defer f.poller.mu.Unlock()
			return !f.poller.running
		})
	}
}

func TestSlowDoorbellsArePolledOnlyOnRequest(t *testing.T) {
	for setting, want := range map[string]bool{"always": true, "": false, "never": false} {
		t.Setenv("SOFTIB_SPIN", setting)
		f := New(topology.Default(), Options{})
		f.Do(func() {
			if got := f.ShouldPoll(time.Millisecond, Stream); got != want {
				t.Errorf("with SOFTIB_SPIN=%s, ShouldPoll is %t", setting, got)
			}
		})
		f.Close()
	}
}
