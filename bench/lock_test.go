//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/daemon/control"
	"github.com/softib/softib/internal/daemon/monitoring"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/test/harness"
)

// timeHolds returns the holds of the fabric's lock while work ran, and the processor time that softib used.
func timeHolds(b *testing.B, f *harness.Fabric, work func()) (fabric.Holds, time.Duration) {
	set := func(on bool) fabric.Holds {
		holds, err := monitoring.TimeLock.Call(b.Context(), control.NewClient(f.Dir), monitoring.LockTiming{On: on})
		if err != nil {
			b.Fatal(err)
		}
		return holds
	}
	set(true)
	before := f.Daemon.CPU()
	work()
	used := f.Daemon.CPU() - before
	return set(false), used
}

// A load is one kind of traffic. Its run returns how many messages it sent.
type load struct {
	name string
	run  func() float64
}

// reportLoads gives, for a message of each load, the time under the lock and all of softib's processor time. The
// lock is the limit when it is held all the time, and softib then uses as many cores as the ratio of the two.
func reportLoads(b *testing.B, f *harness.Fabric, loads ...load) {
	for _, l := range loads {
		b.Run(l.name, func(b *testing.B) {
			var held, used, counts, cores []float64
			for range rounds() {
				var messages float64
				holds, cpu := timeHolds(b, f, func() { messages = l.run() })
				held, used = append(held, 1e6*holds.Total.Seconds()/messages), append(used, 1e6*cpu.Seconds()/messages)
				counts, cores = append(counts, float64(holds.Count)/messages), append(cores, cpu.Seconds()/holds.Total.Seconds())
				logLongest(b, holds)
			}
			report(b, figure{Name: l.name + ", under the lock", Unit: "µs"}, held, nil)
			report(b, figure{Name: l.name + ", holds", Unit: "each"}, counts, nil)
			report(b, figure{Name: l.name + ", processor time", Unit: "µs"}, used, nil)
			report(b, figure{Name: l.name + ", at the lock's limit", Unit: "cores"}, cores, nil)
		})
	}
}

// logLongest names the callers of the longest holds, and returns the length of the first. That is at least fabric.LongHold.
func logLongest(b *testing.B, holds fabric.Holds) time.Duration {
	slices.SortFunc(holds.Long, func(x, y fabric.Hold) int { return cmp.Compare(y.Length, x.Length) })
	longest, text, named := fabric.LongHold, "", map[string]bool{}
	var total time.Duration
	for _, h := range holds.Long {
		if longest, total = max(longest, h.Length), total+h.Length; !named[h.Caller] && len(named) < 6 {
			named[h.Caller] = true
			text += fmt.Sprintf("; %v by %s", h.Length.Round(10*time.Microsecond), h.Caller[strings.LastIndexByte(h.Caller, '/')+1:])
		}
	}
	b.Logf("%d holds took %v, and the %d long ones %v%s", holds.Count, holds.Total, len(holds.Long), total, text)
	return longest
}

// neverSpin keeps the poller's waiting out of softib's processor time.
var neverSpin = []string{"SOFTIB_SPIN=never"}

func BenchmarkLockVerbs(b *testing.B) {
	p := acrossLeavesOf(b, harness.Config{Env: neverSpin})
	perftest := func(command string, iterations, messagesEach int) func() float64 {
		return func() float64 {
			p.output(command + " -n " + strconv.Itoa(iterations))
			return float64(iterations * messagesEach)
		}
	}
	reportLoads(b, p.Fabric,
		load{"Short send", perftest("ib_send_lat", 20000, 2)},
		load{"Short write", perftest("ib_write_lat", 20000, 2)},
		load{"Short send with events", perftest("ib_send_lat -e", 10000, 2)},
		load{"Short write in a list", perftest("ib_write_bw -s 64 -l 64", 640000, 1)},
		load{"1 MiB write", perftest("ib_write_bw -s 1048576", 2000, 1)},
		load{"MAD and its answer", func() float64 {
			const pings = 10000
			server := p.On("node3", "ibping", "--Server").Start()
			defer server.Kill()
			lid := strings.TrimSpace(p.On("node3", "cat", "/sys/class/infiniband/softib0/ports/1/lid").Output())
			harness.Eventually(b, "ibping was answered", func() bool {
				return strings.Contains(p.On("node1", "ibping", "-t", "50", "-c", "1", lid).Run().Stdout, "1 received")
			})
			p.On("node1", "ibping", "--flood", "-c", strconv.Itoa(pings), lid).Output()
			return pings
		}},
	)
}

const lockNetworks = `version: 1
switches: [leaf1, leaf2, spine1]
hosts: ["node[1-4]"]
links: [node1 leaf1, node2 leaf1, node3 leaf2, node4 leaf2, leaf1 spine1, leaf2 spine1]
gateways: [{name: gw1, in: leaf2}]
`

// The loads are qperf's. A latency test's message is one packet, and a stream's is 64 KiB.
func BenchmarkLockNetworks(b *testing.B) {
	const qperfPort = 19765
	harness.Require(b, "qperf")
	f := harness.Up(b, harness.Config{Text: lockNetworks, Args: []string{"--isolate"}, Env: neverSpin})
	for _, host := range []string{"node2", "node4"} {
		f.On(host, "sh", "-c", "echo connected >/sys/class/net/ib0/mode").Output()
	}
	f.Softib("vnic", "add", "node1", "eth0", "--vlan", "7", "--address", "192.168.7.1/24").Output()
	f.On("lan", "ip", "address", "add", "192.168.7.254/24", "dev", "eth0.7").Output()
	for _, host := range []string{"node3", "node4", "lan"} {
		f.Serve(host, qperfPort, "qperf")
	}
	sent := regexp.MustCompile(`send_msgs +=\s+(\d+)`)
	qperf := func(client, server, size, test string) func() float64 {
		return func() (messages float64) {
			output := f.On(client, "sh", "-c", persist, "qperf", server, "-uu", "-vvs", "-t", "1", "-m", size, test).Output()
			for _, count := range sent.FindAllStringSubmatch(strings.ReplaceAll(output, ",", ""), -1) {
				messages += number(b, count[1])
			}
			harness.Contains(b, output, "send_msgs")
			return messages
		}
	}
	var loads []load
	for _, path := range []struct{ name, client, server, protocol string }{
		{"IPoIB datagram", "node1", "node3", "tcp"},
		{"IPoIB connected", "node2", "node4", "tcp"},
		{"EoIB through a gateway", "node1", "192.168.7.254", "tcp"},
		{"SDP", "node2", "node4", "sdp"},
		{"RDS", "node2", "node4", "rds"},
	} {
		loads = append(loads,
			load{path.name + ", 1 byte", qperf(path.client, path.server, "1", path.protocol+"_lat")},
			load{path.name + ", 64 KiB", qperf(path.client, path.server, "64K", path.protocol+"_bw")})
	}
	reportLoads(b, f, loads...)
}

func BenchmarkLockStorage(b *testing.B) {
	harness.Require(b, "fio")
	f := harness.Up(b, harness.Config{Env: neverSpin, Text: `version: 1
switches: [leaf1]
hosts: [node1, fcgw1]
links: [node1 leaf1, fcgw1 leaf1]
storage: {fibre-channel: {gateways: [{name: fcgw1}], arrays: [{name: array1, luns: [{size: 64MiB}]}]}}
`})
	disk := strings.TrimSpace(f.Softib("disk", "attach", "node1", "srp://array1/0").Output())
	reportLoads(b, f, load{"4 KiB read through the FC gateway", func() float64 {
		const reads = 16000
		f.Command("fio", "--name=read", "--ioengine=nbd", "--uri="+disk, "--rw=read", "--bs=4k", fmt.Sprint("--size=", 4*reads, "k")).Output()
		return reads
	}})
}
