//go:build linux

package bench

import (
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// BenchmarkStrict compares programs under --strict with the same without it.
func BenchmarkStrict(b *testing.B) {
	pingPong := harness.Compile(b, "mpicc.openmpi", "-O2", "testdata/mpi_pingpong.c")
	sum := harness.Compile(b, "g++", "-O2", "../test/programs/testdata/sum.cc", "-lgloo", "-libverbs", "-pthread")
	after := func(output, word string) float64 {
		harness.Contains(b, output, word)
		_, rest, _ := strings.Cut(output, word)
		return number(b, strings.Fields(rest)[0])
	}
	mpi := func(f *harness.Fabric) float64 {
		return results(b, mpiOn(f, 2, "--hosts", "node1,node3", pingPong))[0]
	}
	gloo := func(f *harness.Fabric) float64 {
		const sums = 2000
		folder := harness.TempDir(b)
		other := f.On("node3", sum, "1", "2", folder, strconv.Itoa(sums)).Start()
		defer other.Output()
		return after(f.On("node1", sum, "0", "2", folder, strconv.Itoa(sums)).Output(), "seconds ") / sums * 1e6
	}
	for _, model := range []string{"generic", "connectx6"} {
		b.Run(model, func(b *testing.B) {
			strict, plain := harness.Up(b, harness.Config{Model: model, Args: []string{"--strict"}}), harness.Up(b, harness.Config{Model: model})
			both := func(name string, sample func(*harness.Fabric) float64) {
				compare(b, figure{Name: name + ", --strict, " + model, Unit: "µs", Peer: "without", Target: atMost(3)},
					func() float64 { return sample(strict) }, func() float64 { return sample(plain) })
			}
			both("MPI ping-pong, 8 bytes", mpi)
			both("Gloo all-reduce, 1.2 MB", gloo)
		})
	}
}
