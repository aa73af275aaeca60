//go:build linux

package bench

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// BenchmarkRecord records an MPI program once, at full speed on a fabric that does not block. It compares
// what the simulator predicts from that with paced live runs, on that fabric and on one that blocks 4:1.
func BenchmarkRecord(b *testing.B) {
	const (
		steps, bytes, microseconds = "20", "1000000", "2000"
		slowdown                   = "50"
	)
	program := harness.Compile(b, "mpicc.openmpi", "-O2", "testdata/mpi_steps.c")
	f := harness.New(b, harness.Config{})
	fabric := func(spines int) string {
		text := fmt.Sprintf("version: 1\nleaf-spine: {leaves: 2, spines: %d, hosts-per-leaf: 4, rate: 4xSDR}\n", spines)
		return f.WriteFile(fmt.Sprintf("%d-spines.yaml", spines), text)
	}
	full, blocking := fabric(4), fabric(1)
	mpirun := func(file string, args ...string) string {
		return f.Softib(append([]string{"mpirun", "--mpirun", "mpirun.openmpi", "-n", "8", "-f", file}, args...)...).Output()
	}
	paced := func(file string) float64 {
		_, result, _ := strings.Cut(mpirun(file, "--pace", slowdown, program, steps, bytes, microseconds, slowdown), "result ")
		return 1e3 * number(b, strings.TrimSpace(result))
	}
	predicted := func(file string) float64 {
		var result struct {
			Runs []struct {
				Traffic []struct{ Job struct{ Seconds float64 } }
			}
		}
		f.Softib("sim", "--workload", "job.goal", "-f", file, "--json").JSON(&result)
		return 1e3 * result.Runs[0].Traffic[0].Job.Seconds
	}
	var times, slowdowns [2][]float64
	for range rounds() {
		mpirun(full, "--record", "job.goal", program, steps, bytes, microseconds)
		for side, milliseconds := range []func(string) float64{predicted, paced} {
			t := milliseconds(full)
			times[side], slowdowns[side] = append(times[side], t), append(slowdowns[side], milliseconds(blocking)/t)
		}
	}
	near := target{"within 10 % of", 1, func(ratio float64) bool { return math.Abs(ratio-1) <= 0.1 }}
	report(b, figure{Name: "Recorded MPI program, replayed", Unit: "ms", Peer: "paced live run", Target: near}, times[0], times[1])
	report(b, figure{Name: "Recorded MPI program, slowdown at 4:1", Unit: "x", Peer: "paced live run", Target: near}, slowdowns[0], slowdowns[1])
}
