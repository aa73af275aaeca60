package collective

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
)

func TestTinyCollectivesTakeNCCLsLatency(t *testing.T) {
	// Two hosts of eight GPUs, by the LL protocol.
	for algorithm, microseconds := range map[Algorithm]float64{Ring: 6.6 + 28*1 + 2*2.7, Tree: 6.8 + 2*(7*0.6+5), Auto: 6.8 + 2*(7*0.6+5)} {
		n := new(testNetwork)
		if run(t, n, NVLink{}, newHosts(2, 8, 8), AllReduce, algorithm, 8); !near(n.Now().Seconds()*1e6, microseconds, 0.01) {
			t.Errorf("%s took %v, want %g µs", algorithm, n.Now(), microseconds)
		}
	}
}

func TestNCCLsLatencyHidesNoCongestion(t *testing.T) {
	idle, busy := new(testNetwork), &testNetwork{congestion: 5 * clock.Microsecond}
	for _, n := range []*testNetwork{idle, busy} {
		run(t, n, NVLink{}, newHosts(2, 8, 8), AllReduce, Ring, 8)
	}
	// A piece crosses the fabric four times.
	if added := (busy.Now() - idle.Now()).Seconds(); !near(added, 4*5e-6, 0.25) {
		t.Errorf("congestion added %g s", added)
	}
}
