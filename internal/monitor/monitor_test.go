package monitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/topology"
)

// inBubble runs a test on a monitor with no targets, with a clock that moves only while all goroutines wait.
func inBubble(t *testing.T, prepare func(), test func(*testing.T, *Monitor)) {
	synctest.Test(t, func(t *testing.T) {
		f := fabric.New(topology.Default(), fabric.Options{})
		defer f.Close()
		test(t, New(Config{Fabric: f, Targets: func() []Target {
			prepare()
			return nil
		}}))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A poll is slow to start when it waits for an administrator that does not answer.
func TestASlowStartOfAPollDoesNotShortenTheSpanOfItsRates(t *testing.T) {
	delay := 2 * rateSpan
	inBubble(t, func() { time.Sleep(delay) }, func(t *testing.T, m *Monitor) {
		check(t, m.Poll(t.Context()))
		delay = 0
		first := time.Now()
		check(t, m.PollForRates(t.Context()))
		if span := time.Since(first); span != rateSpan {
			t.Errorf("the polls are %v apart, want %v", span, rateSpan)
		}
	})
}

func TestTwoPollsInQuickSuccessionGiveNoRates(t *testing.T) {
	inBubble(t, func() {}, func(t *testing.T, m *Monitor) {
		m.KeepPolling()
		check(t, m.Poll(t.Context()))
		check(t, m.Poll(t.Context()))
		if m.KeepPolling() {
			t.Error("there are rates from two polls at one instant")
		}
		if check(t, m.PollForRates(t.Context())); !m.KeepPolling() {
			t.Error("there are no rates after PollForRates")
		}
	})
}
