//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

const mpirun = "mpirun.openmpi"

// mpiOutside is Open MPI without softib. With no option, its ranks talk through shared memory.
func mpiOutside(b *testing.B, ranks int, args ...string) *harness.Cmd {
	return harness.Command(b, mpirun, append([]string{"--allow-run-as-root", "--oversubscribe", "-n", strconv.Itoa(ranks), "--mca", "oob_tcp_if_include", "lo"}, args...)...)
}

func mpiOverTCP(b *testing.B, ranks int, args ...string) *harness.Cmd {
	return mpiOutside(b, ranks, append([]string{"--mca", "pml", "ob1", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"}, args...)...)
}

func mpiOn(f *harness.Fabric, ranks int, args ...string) *harness.Cmd {
	return f.Softib(append([]string{"mpirun", "--mpirun", mpirun, "-n", strconv.Itoa(ranks)}, args...)...)
}

// results returns the numbers that a test program prints after the word "result".
func results(b *testing.B, cmd *harness.Cmd) (numbers []float64) {
	output := cmd.Output()
	harness.Contains(b, output, "result ")
	_, line, _ := strings.Cut(output, "result ")
	line, _, _ = strings.Cut(line, "\n")
	for field := range strings.FieldsSeq(line) {
		numbers = append(numbers, number(b, field))
	}
	return numbers
}

// BenchmarkMPI compares Open MPI over the fabric with the same over loopback TCP, outside softib.
func BenchmarkMPI(b *testing.B) {
	program := harness.Compile(b, "mpicc.openmpi", "-O2", "testdata/mpi_pingpong.c")
	floor := harness.Compile(b, "cc", "-O2", "testdata/two_copies.c", "-lpthread")
	models := []string{generic, connectx}
	fabrics := []*harness.Fabric{harness.Up(b, harness.Config{Model: generic}), harness.Up(b, harness.Config{Model: connectx})}
	var latency, bandwidth [3][]float64
	var copies []float64
	for range rounds() {
		for side, cmd := range []*harness.Cmd{
			mpiOverTCP(b, 2, program),
			mpiOn(fabrics[0], 2, "--hosts", "node1,node3", program),
			mpiOn(fabrics[1], 2, "--hosts", "node1,node3", program),
		} {
			r := results(b, cmd)
			latency[side], bandwidth[side] = append(latency[side], r[0]), append(bandwidth[side], r[1])
		}
		copies = append(copies, results(b, harness.Command(b, floor))[0])
	}
	for i, model := range models {
		report(b, figure{Name: "MPI ping-pong, 8 bytes, " + model, Unit: "µs", Peer: "over TCP", Target: atMost(0.7)}, latency[i+1], latency[0])
		report(b, figure{Name: "MPI ping-pong, 1 MiB, " + model, Unit: "GB/s", Peer: "over TCP", Target: atLeast(1.5)}, bandwidth[i+1], bandwidth[0])
	}
	report(b, figure{Name: "The two copies of 1 MiB alone, on two cores", Unit: "GB/s", Peer: "MPI over TCP"}, copies, bandwidth[0])
}

// BenchmarkMPIPatterns compares mean times, at sizes on both sides of where UCX changes its protocol.
func BenchmarkMPIPatterns(b *testing.B) {
	program, sizes := harness.Compile(b, "mpicc.openmpi", "-O2", "testdata/mpi_patterns.c"), []string{"8", "3000", "20000", "100000", "1500000"}
	models := []string{generic, connectx}
	fabrics := []*harness.Fabric{harness.Up(b, harness.Config{Model: generic}), harness.Up(b, harness.Config{Model: connectx})}
	for _, c := range []struct {
		pattern string
		ranks   int
	}{{"ping-pong", 2}, {"stream", 2}, {"all-reduce", 2}, {"all-to-all", 8}} {
		args, times := append([]string{program, c.pattern}, sizes...), make([][3][]float64, len(sizes))
		for range rounds() {
			for side, cmd := range []*harness.Cmd{mpiOverTCP(b, c.ranks, args...), mpiOn(fabrics[0], c.ranks, args...), mpiOn(fabrics[1], c.ranks, args...)} {
				for i, t := range results(b, cmd) {
					times[i][side] = append(times[i][side], t)
				}
			}
		}
		for i, size := range sizes {
			for m, model := range models {
				name := fmt.Sprintf("MPI %s, %d ranks, %s bytes, %s", c.pattern, c.ranks, size, model)
				report(b, figure{Name: name, Unit: "µs", Peer: "over TCP"}, times[i][m+1], times[i][0])
			}
		}
	}
}

// BenchmarkManyRanks times a whole job, from the start of mpirun to its end.
func BenchmarkManyRanks(b *testing.B) {
	const ranks = 32
	program := harness.Compile(b, "mpicc.openmpi", "-O2", "testdata/mpi_job.c")
	for _, model := range []string{generic, connectx} {
		f := harness.Up(b, harness.Config{Model: model})
		compare(b, figure{Name: "A job of 32 ranks, " + model, Unit: "s", Peer: "outside, by shared memory", Target: atMost(2)},
			func() float64 { return seconds(func() { results(b, mpiOn(f, ranks, program)) }) },
			func() float64 { return seconds(func() { results(b, mpiOutside(b, ranks, program)) }) })

		var peak float64
		job := mpiOn(f, 2*ranks, program).Start()
		for ; !job.Ended(); time.Sleep(200 * time.Millisecond) {
			peak = max(peak, memoryOfTree(f.Daemon.PID()))
		}
		harness.Contains(b, job.Output(), "result ")
		report(b, figure{Name: "The fabric and a job of 64 ranks, " + model, Unit: "GiB", Target: atMost(2)}, []float64{peak}, nil)
	}
}

// memoryOfTree returns the GiB of a process and its descendants. A shared page is divided among those that map it.
func memoryOfTree(pid int) (total float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // one that has ended has none
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	_, _ = fmt.Sscan(rest, &total)
	total /= 1 << 20
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			total += memoryOfTree(id)
		}
	}
	return total
}
