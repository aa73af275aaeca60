package sim

import (
	"reflect"
	"runtime"
	"testing"
)

// The runs share their fabric, their workload and the meter of progress.
func TestASweepGivesTheSameOnOneCoreAndOnSeveral(t *testing.T) {
	job := goalFile(t, "a: calc 500; b: send 70000b to 1; b requires a", "recv 70000b from 0")
	runsOn := func(cores int) []Run {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		done := 0.0
		r, err := Simulate(t.Context(), parsed(t, "traffic: [{workload: "+job+"}, {pattern: permutation, size: 64KiB, count: 4}]\nsweep: {seed: 1..8}"),
			Options{Progress: func(share float64) { done = share }})
		if err != nil {
			t.Fatal(err)
		}
		near(t, "the share that is done", done, 1, 1e-6)
		return r.Runs
	}
	if one, several := runsOn(1), runsOn(4); !reflect.DeepEqual(one, several) {
		t.Errorf("on one core: %+v\non several: %+v", one, several)
	}
}
