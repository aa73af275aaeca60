//go:build linux

package bench

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/softib/softib/test/harness"
)

const generic, connectx = "generic", "connectx6"

// released returns hosts of the binary that SOFTIB_RELEASE names.
func released(b *testing.B) pairing {
	binary := os.Getenv("SOFTIB_RELEASE")
	if binary == "" {
		b.Skip("it compares with an earlier softib: set SOFTIB_RELEASE to that binary's path")
	}
	return acrossLeavesOf(b, harness.Config{Binary: binary})
}

func withModel(b *testing.B, model string) pairing {
	return acrossLeavesOf(b, harness.Config{Model: model})
}

// spinningTCP returns the one-way time in µs.
func spinningTCP(b *testing.B) func(size int) float64 {
	program := harness.Compile(b, "cc", "-O2", "testdata/spinning_tcp.c")
	return func(size int) float64 { return number(b, harness.Command(b, program, strconv.Itoa(size)).Output()) }
}

// inTurn takes the samples of several figures in interleaved rounds.
func inTurn(figures ...func() float64) [][]float64 {
	samples := make([][]float64, len(figures))
	for range rounds() {
		for i, sample := range figures {
			samples[i] = append(samples[i], sample())
		}
	}
	return samples
}

// onBoth starts a fabric with a host whose two adapters are three switches apart.
func onBoth(b *testing.B, model string) *harness.Fabric {
	return harness.Up(b, harness.Config{File: "testdata/three-switches.yaml", Model: model})
}

func BenchmarkFreeCore(b *testing.B) {
	program, tcp := harness.Compile(b, "cc", "-O2", "testdata/one_thread_pingpong.c", "-libverbs"), spinningTCP(b)
	oneWay := func(f *harness.Fabric, env ...string) func() float64 {
		return func() float64 { return number(b, f.On("both", program).Setenv(env...).Output()) }
	}
	mlx5 := onBoth(b, connectx)
	s := inTurn(func() float64 { return tcp(8) }, oneWay(mlx5), oneWay(mlx5, "MLX_QP_ALLOC_TYPE=ANON", "MLX_CQ_ALLOC_TYPE=ANON"), oneWay(onBoth(b, generic)))
	for i, row := range []struct {
		name   string
		target target
	}{{connectx, atMost(0.12)}, {connectx + " with private rings", target{}}, {generic, target{}}} {
		report(b, figure{Name: "8-byte send with a core free, " + row.name, Unit: "µs", Peer: "spinning TCP", Target: row.target}, s[i+1], s[0])
	}
}

// againstRelease reports one column of a perftest command, on each model.
func againstRelease(b *testing.B, name, unit string, index int, command string, forGeneric, forConnectX target) {
	sample := func(p pairing) func() float64 { return func() float64 { return p.run(index, command) } }
	s := inTurn(sample(released(b)), sample(withModel(b, generic)), sample(withModel(b, connectx)))
	report(b, figure{Name: name + ", " + generic, Unit: unit, Peer: "the release", Target: forGeneric}, s[1], s[0])
	report(b, figure{Name: name + ", " + connectx, Unit: unit, Peer: "the release", Target: forConnectX}, s[2], s[0])
}

func BenchmarkSinglePosts(b *testing.B) {
	againstRelease(b, "64-byte writes, single posts", "million/s", messageRate, "ib_write_bw -s 64 -n 200000 --noPeak", atLeast(10), atLeast(25))
}

func BenchmarkPostLists(b *testing.B) {
	againstRelease(b, "64-byte writes, lists of 64", "million/s", messageRate, "ib_write_bw -s 64 -l 64 -n 1280000", atLeast(1), atLeast(1))
}

func BenchmarkReadLatency(b *testing.B) {
	againstRelease(b, "ib_read_lat, typical", "µs", typicalLatency, "ib_read_lat -n 30000", atMost(0.4), atMost(0.4))
}

// BenchmarkTwoSpinners leaves no core free on a machine with two.
func BenchmarkTwoSpinners(b *testing.B) {
	old, mlx5 := released(b), withModel(b, connectx)
	var tails []float64
	s := inTurn(old.latency("ib_send_lat"), withModel(b, generic).latency("ib_send_lat"), func() float64 {
		output := mlx5.output("ib_send_lat -n 20000")
		tails = append(tails, column(b, output, tailLatency))
		return column(b, output, typicalLatency)
	})
	report(b, figure{Name: "ib_send_lat, typical, " + generic, Unit: "µs", Peer: "the release", Target: atMost(1)}, s[1], s[0])
	report(b, figure{Name: "ib_send_lat, typical, " + connectx, Unit: "µs", Peer: "generic's typical", Target: atMost(4)}, s[2], s[1])
	report(b, figure{Name: "ib_send_lat, 99 %, " + connectx, Unit: "µs", Peer: "generic's typical", Target: atMost(15)}, tails, s[1])
}

// BenchmarkIdleQP measures the fabric's processor time while a program that has sent messages does nothing.
func BenchmarkIdleQP(b *testing.B) {
	program := harness.Compile(b, "cc", "-O2", "testdata/idle_qp.c", "-libverbs")
	for _, c := range []struct {
		model string
		limit float64
	}{{generic, 0.01}, {connectx, 1}} {
		f := onBoth(b, c.model)
		f.On("both", program).Start().WaitFor("idle")
		time.Sleep(time.Second)
		measure(b, figure{Name: "An idle QP, " + c.model, Unit: "% of a core", Target: atMost(c.limit)}, func() float64 {
			before := f.Daemon.CPU()
			took := seconds(func() { time.Sleep(time.Second) })
			return 100 * (f.Daemon.CPU() - before).Seconds() / took
		})
	}
}
