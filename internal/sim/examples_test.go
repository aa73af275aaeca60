package sim

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/softib/softib/internal/sim/scenario"
)

// example runs a scenario of the manual, with parameters given as names and values.
func example(t *testing.T, name string, settings ...string) *Report {
	t.Helper()
	s, err := scenario.Load(filepath.Join("..", "..", "examples", "sim", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return simulated(t, s, settings...)
}

func simulated(t *testing.T, s *scenario.Scenario, settings ...string) *Report {
	t.Helper()
	if testing.Short() {
		t.Skip("slow, and each run has one thread")
	}
	for pair := range slices.Chunk(settings, 2) {
		if err := s.Set(pair[0], pair[1]); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Simulate(t.Context(), s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func near(t *testing.T, what string, got, want, percent float64) {
	t.Helper()
	if !(math.Abs(got-want) <= want*percent/100) {
		t.Errorf("%s is %g, want %g within %g %%", what, got, want, percent)
	}
}

// payload is the share of the wire that full packets leave: LRH, BTH and the CRCs take 26 bytes.
func payload(mtu float64) float64 { return mtu / (mtu + 26) }

func TestDataRates(t *testing.T) {
	for i, run := range example(t, "data-rate").Runs {
		near(t, run.Label, run.Traffic[0].Gbps, []float64{8, 32, 96}[i]*payload(2048), 0.1)
	}
}

func TestSwitchLatency(t *testing.T) {
	traffic := example(t, "switch-latency").Runs[0].Traffic
	// An empty packet takes 26, 13 and 6.5 ns to pass any point.
	near(t, "one SDR switch", traffic[0].Latency.Min-0.026, 0.200, 0.1)
	near(t, "one DDR switch", traffic[1].Latency.Min-0.013, 0.140, 0.1)
	near(t, "three QDR switches", traffic[2].Latency.Min-0.0065, 0.300, 0.1)
	near(t, "a full packet, cut through", traffic[3].Latency.Min, 0.200+2.074, 0.1)
	if added := traffic[4].Latency.Min - traffic[3].Latency.Min; added < 0.9 || added > 1 {
		t.Errorf("a change of rate adds %g µs", added)
	}
}

func TestMPIFigures(t *testing.T) {
	for name, want := range map[string][2]float64{"sdr": {3.6, 960}, "ddr": {3.2, 1350}, "qdr": {1.2, 3200}} {
		traffic := example(t, "mpi-"+name).Runs[0].Traffic
		near(t, name+" latency", traffic[0].Latency.P50, want[0], 2)
		near(t, name+" bandwidth", traffic[1].Gbps*1000/8, want[1], 3)
	}
	r := example(t, "message-size")
	near(t, "N/2", r.Curves[0].NHalf, 256, 2)
	cpu := func(size string) float64 {
		return r.Runs[slices.IndexFunc(r.Runs, func(run Run) bool { return run.Settings["size"] == size })].CPU
	}
	near(t, "the overhead at 16 KiB", cpu("16KiB"), 3, 5)
	near(t, "the overhead at N/2", cpu("256"), 100, 1)
}

func TestBlocking(t *testing.T) {
	for i, run := range example(t, "blocking").Runs {
		near(t, run.Label, run.Traffic[0].SenderGbps.Min, 8/float64(i+1)*payload(4096), 0.5)
	}
	for _, run := range example(t, "clos-96").Runs {
		near(t, run.Label, run.Traffic[0].SenderGbps.Min, 8*payload(4096), 0.5)
	}
	runs := example(t, "spanning-tree").Runs
	near(t, "the spanning tree's share", runs[1].Traffic[0].Gbps/runs[0].Traffic[0].Gbps, 0.25, 0.5)
}

func TestIncastWithABystander(t *testing.T) {
	const whole = 31.8
	r := example(t, "incast")
	plain := r.Runs[0]
	if r.Dropped != 0 || plain.Traffic[1].Gbps > whole/4 || plain.Marked != 0 || r.Runs[1].Marked == 0 {
		t.Errorf("%d dropped; the bystander has %g Gb/s; marked %d and %d", r.Dropped, plain.Traffic[1].Gbps, plain.Marked, r.Runs[1].Marked)
	}
	for _, run := range r.Runs[1:] {
		near(t, "the bystander, with "+run.Label, run.Traffic[1].Gbps, whole, 2)
		near(t, "the incast, with "+run.Label, run.Traffic[0].Gbps, whole, 8)
	}
	// Behind the port to node16 are the two trunk links, the six senders and the bystander.
	if tree := plain.Congestion[0]; tree.To != "node16/softib0:1" || tree.Links != 9 || tree.Busy < 99 {
		t.Errorf("the congestion tree is %+v", tree)
	}
}

func TestLaneWeights(t *testing.T) {
	traffic := example(t, "lane-weights").Runs[0].Traffic
	near(t, "the ratio", traffic[0].Gbps/traffic[1].Gbps, 3, 0.5)
	near(t, "the sum", traffic[0].Gbps+traffic[1].Gbps, 32*payload(2048), 0.5)
}

func TestLongLink(t *testing.T) {
	const roundTrip, packetBlocks = 2 * 10e3 * 4.9, 33 // in ns
	for i, run := range example(t, "long-link").Runs {
		packets := 32 << 10 << i / 64 / packetBlocks
		near(t, run.Label, run.Traffic[0].Gbps, min(float64(packets*2048*8)/roundTrip, 32*payload(2048)), 1.5)
	}
}

func TestDeadlockNamesTheLoop(t *testing.T) {
	run := example(t, "deadlock").Runs[0]
	want := []string{"switch1:2 VL0", "switch2:2 VL0", "switch3:2 VL0", "switch4:2 VL0", "switch5:2 VL0"}
	if i := slices.Index(run.Deadlock, want[0]); run.Outcome != Deadlocked || i < 0 || !slices.Equal(slices.Concat(run.Deadlock[i:], run.Deadlock[:i]), want) {
		t.Errorf("%s, in %q", run.Outcome, run.Deadlock)
	}
	for _, routing := range []string{"minhop", "lanes", "dor"} {
		safe := example(t, "deadlock", "fabric", "version: 1\ntorus: {size: [5]}\nrouting: "+routing).Runs[0]
		if safe.Outcome != Finished || safe.Deadlock != nil {
			t.Errorf("%s: %s", safe.Routing, safe.Outcome)
		}
	}
}

func TestAdaptiveRouting(t *testing.T) {
	runs := example(t, "adaptive").Runs
	if runs[1].Outcome != Finished || runs[1].Seconds > 0.7*runs[0].Seconds {
		t.Errorf("%s in %g s, and %g s with fixed routes", runs[1].Outcome, runs[1].Seconds, runs[0].Seconds)
	}
}

func TestFaultIsSurvived(t *testing.T) {
	run := example(t, "faults").Runs[0]
	if run.Outcome != Finished || run.Dropped == 0 || run.Packets != 16*30*128 || len(run.Causes) == 0 {
		t.Errorf("%s: %d packets, %d dropped, %q", run.Outcome, run.Packets, run.Dropped, run.Causes)
	}
}
