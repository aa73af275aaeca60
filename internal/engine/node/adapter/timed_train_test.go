package adapter_test

import (
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

func TestTimedTrainsTakeFewerStepsToTheSameEnd(t *testing.T) {
	const length, writes = 1<<20 - 5, 12
	outcome := func(trains bool) (steps int, end clock.Time, counters string) {
		r := newRig(t, fabric.Options{Virtual: true, Timed: true}, 1<<20)
		r.TimedTrains = trains
		r.a.scramble(1)
		x, _ := r.pair(RC)
		for range writes {
			x.post(r.rdma(OpWrite, 3, length))
		}
		r.RunUntil(clock.Never, func() bool { steps++; return len(x.sent.list) == writes })
		end = r.Clock.Now()
		r.Run()
		r.same("the data", r.b.mem[3:3+length], r.a.mem[3:3+length])
		r.conserved()
		return steps, end, fmt.Sprint(r.a.Ports[1].Counters, r.b.Ports[1].Counters)
	}
	packetSteps, packetEnd, packetCounters := outcome(false)
	steps, end, counters := outcome(true)
	if steps > packetSteps/10 || max(end-packetEnd, packetEnd-end) > packetEnd/10_000 || counters != packetCounters {
		t.Errorf("trains took %d steps and %v, and counted %s\npackets took %d and %v, and counted %s", steps, end, counters, packetSteps, packetEnd, packetCounters)
	}
}
