package fabric_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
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
