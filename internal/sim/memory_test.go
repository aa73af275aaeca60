package sim

import (
	"runtime"
	"testing"
)

// Each round has one message each way, which ends before the next is sent.
func TestMemoryFollowsWhatIsInFlight(t *testing.T) {
	job := goalFile(t, "s: send 8b to 1; r: recv 8b from 1; r requires s", "r: recv 8b from 0; s: send 8b to 0; s requires r")
	var heaps []int
	measure := func(share float64) {
		if share >= 0.1 && len(heaps) == 0 || share >= 0.9 && len(heaps) == 1 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, int(stats.HeapAlloc))
		}
	}
	if _, err := Simulate(t.Context(), parsed(t, "host: pcie4\ntraffic: {count: 40000, workload: "+job+"}"), Options{Progress: measure}); err != nil {
		t.Fatal(err)
	}
	if grown := heaps[1] - heaps[0]; grown > 4<<20 {
		t.Errorf("the heap grew by %d MiB", grown>>20)
	}
}
