//go:build linux

package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/softib/softib/test/harness"
)

// The columns of perftest's row of results.
const (
	typicalLatency = 4 // µs
	tailLatency    = 7 // µs, at 99 %
	averageRate    = 3 // Gb/s
	messageRate    = 4 // million a second
)

const bitsPerByte = 8

var resultRow = regexp.MustCompile(`(?m)^ \d+\s+\d+\s+\d.*`)

func number(b *testing.B, text string) float64 {
	b.Helper()
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		b.Fatal(err)
	}
	return v
}

func column(b *testing.B, output string, index int) float64 {
	b.Helper()
	fields := strings.Fields(resultRow.FindString(output))
	if len(fields) <= index {
		b.Fatalf("no result in:\n%s", output)
	}
	return number(b, fields[index])
}

// A pairing is two hosts that run perftest.
type pairing struct {
	*harness.Fabric
	b              *testing.B
	server, client string
}

// acrossLeaves has three switches between its hosts.
func acrossLeaves(b *testing.B) pairing { return acrossLeavesOf(b, harness.Config{}) }

func acrossLeavesOf(b *testing.B, config harness.Config) pairing {
	return pairing{harness.Up(b, config), b, "node3", "node1"}
}

func (p pairing) output(command string) string {
	_, output := p.Pair(p.server, p.client, append(strings.Fields(command), "-F")...)
	return output
}

func (p pairing) run(index int, command string) float64 { return column(p.b, p.output(command), index) }

func (p pairing) latency(program string) func() float64 {
	return func() float64 { return p.run(typicalLatency, program+" -n 50000") }
}

// bandwidth is in GB/s.
func (p pairing) bandwidth(program string, size int) func() float64 {
	const volume = 4 << 30
	command := program + " --report_gbits -s " + strconv.Itoa(size) + " -n " + strconv.Itoa(volume/size)
	return func() float64 { return p.run(averageRate, command) / bitsPerByte }
}

// qperfOverTCP starts a server on loopback. The result runs one test for a second, and returns its figure in base units.
func qperfOverTCP(b *testing.B) func(test string, size int) float64 {
	harness.Require(b, "qperf")
	port := harness.FreePort(b)
	harness.Command(b, "qperf", "--listen_port", strconv.Itoa(port)).Start().WaitListening(port)
	return func(test string, size int) float64 {
		output := harness.Command(b, "qperf", "--listen_port", strconv.Itoa(port), "--unify_units", "--time", "1", "--msg_size", strconv.Itoa(size), "127.0.0.1", test).Output()
		_, value, _ := strings.Cut(output, "=")
		value, _, _ = strings.Cut(strings.TrimSpace(value), " ")
		return number(b, value)
	}
}

// tcpBandwidth is in GB/s.
func tcpBandwidth(b *testing.B, size int) func() float64 {
	qperf := qperfOverTCP(b)
	return func() float64 { return qperf("tcp_bw", size) / 1e9 }
}

// BenchmarkEvents compares programs that sleep until each message comes.
func BenchmarkEvents(b *testing.B) {
	const size, nanoseconds = 2, 1000
	qperf := qperfOverTCP(b)
	s := inTurn(func() float64 { return qperf("tcp_lat", size) / nanoseconds },
		withModel(b, generic).latency("ib_send_lat -e"), withModel(b, connectx).latency("ib_send_lat -e"))
	for i, model := range []string{generic, connectx} {
		report(b, figure{Name: "ib_send_lat -e, typical, " + model, Unit: "µs", Peer: "qperf tcp_lat", Target: atMost(0.7)}, s[i+1], s[0])
	}
}

// BenchmarkEachSize streams messages of each power of two from 4 KiB to 8 MiB.
func BenchmarkEachSize(b *testing.B) {
	const volume, mostMessages = 2 << 30, 200_000
	qperf, pairs := qperfOverTCP(b), map[string]pairing{generic: withModel(b, generic), connectx: withModel(b, connectx)}
	for size := 4 << 10; size <= 8<<20; size *= 2 {
		var names []string
		figures := []func() float64{func() float64 { return qperf("tcp_bw", size) / 1e9 }}
		for _, program := range []string{"ib_write_bw", "ib_send_bw"} {
			for _, model := range []string{generic, connectx} {
				command := fmt.Sprintf("%s --noPeak --report_gbits -s %d -n %d", program, size, min(volume/size, mostMessages))
				names = append(names, fmt.Sprintf("%s, %d KiB, %s", program, size>>10, model))
				figures = append(figures, func() float64 { return pairs[model].run(averageRate, command) / bitsPerByte })
			}
		}
		s := inTurn(figures...)
		for i, name := range names {
			report(b, figure{Name: name, Unit: "GB/s", Peer: "qperf tcp_bw", Target: atLeast(1)}, s[i+1], s[0])
		}
	}
}

func BenchmarkLatency(b *testing.B) {
	const size = 2 // perftest's default
	p, tcp := acrossLeaves(b), spinningTCP(b)
	s := inTurn(func() float64 { return tcp(size) }, p.latency("ib_write_lat"), p.latency("ib_send_lat"))
	report(b, figure{Name: "ib_write_lat, typical", Unit: "µs", Peer: "spinning TCP"}, s[1], s[0])
	report(b, figure{Name: "ib_send_lat, typical", Unit: "µs", Peer: "spinning TCP"}, s[2], s[0])
}

// BenchmarkBandwidth has a part for each figure.
func BenchmarkBandwidth(b *testing.B) {
	for _, c := range []struct {
		part, program, name string
		size                int
		target              float64
	}{
		{"write", "ib_write_bw", "1 MiB", 1 << 20, 1.8},
		{"read", "ib_read_bw", "1 MiB", 1 << 20, 1.4},
	} {
		b.Run(c.part, func(b *testing.B) {
			s := inTurn(tcpBandwidth(b, c.size), withModel(b, generic).bandwidth(c.program, c.size), withModel(b, connectx).bandwidth(c.program, c.size))
			for i, model := range []string{generic, connectx} {
				report(b, figure{Name: c.program + ", " + c.name + ", " + model, Unit: "GB/s", Peer: "qperf tcp_bw", Target: atLeast(c.target)}, s[i+1], s[0])
			}
		})
	}
}

// BenchmarkTwoPairs runs for a fixed time, so that the pairs overlap while they are measured.
func BenchmarkTwoPairs(b *testing.B) {
	f := harness.Up(b, harness.Config{})
	total := func(pairs ...[2]string) func() float64 {
		return func() (sum float64) {
			var clients []*harness.Process
			for _, hosts := range pairs {
				_, client := f.StartPair(hosts[0], hosts[1],
					strings.Fields("ib_write_bw -F --report_gbits -s 1048576 --duration 3 --margin 1")...)
				clients = append(clients, client)
			}
			for _, client := range clients {
				sum += column(b, client.Output(), averageRate) / bitsPerByte
			}
			return sum
		}
	}
	first, second := [2]string{"node3", "node1"}, [2]string{"node4", "node2"}
	compare(b, figure{Name: "ib_write_bw, two pairs at once", Unit: "GB/s", Peer: "one pair", Target: atLeast(1.6)},
		total(first, second), total(first))
}

func BenchmarkFiveSwitches(b *testing.B) {
	config := harness.Config{File: harness.Data(b, "topologies/selene-compute-2021.topo")}
	selene := pairing{harness.Up(b, config), b, "luna-0195", "luna-0001"}
	compare(b, figure{Name: "ib_write_lat across Selene", Unit: "µs", Peer: "default fabric", Target: atMost(1.15)},
		selene.latency("ib_write_lat"), acrossLeaves(b).latency("ib_write_lat"))
}

func BenchmarkManyQPs(b *testing.B) {
	f := harness.Up(b, harness.Config{File: "../test/verbs/testdata/two-devices.net"})
	program := harness.Compile(b, "cc", "-O2", "testdata/many_qps.c", "-libverbs")
	cost := func(qps, order string) func() float64 {
		return func() float64 { return number(b, f.On("both", program, qps, order).Output()) }
	}
	for _, c := range [][2]string{{"one in use", "one"}, {"all in turn", "turns"}, {"at random", "random"}} {
		compare(b, figure{Name: "A write with 10,000 QPs, " + c[0], Unit: "µs", Peer: "one QP", Target: atMost(1.2)},
			cost("10000", c[1]), cost("1", "one"))
	}
}
