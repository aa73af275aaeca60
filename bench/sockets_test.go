//go:build linux

package bench

import (
	"testing"

	"github.com/softib/softib/test/harness"
)

// persist repeats a run that fails: before its RDS tests, qperf's server names a TCP port and only then listens on it.
const persist = `for try in $(seq 20); do out=$("$0" "$@") && echo "$out" && exit; done; echo "$out"; exit 1`

// BenchmarkSockets runs qperf on each kind of socket, beside TCP over IPoIB in connected mode.
func BenchmarkSockets(b *testing.B) {
	const qperfPort = 19765
	harness.Require(b, "qperf")
	f := harness.Up(b, harness.Config{Args: []string{"--isolate"}})
	for _, host := range []string{"node1", "node3"} {
		f.On(host, "sh", "-c", "echo connected >/sys/class/net/ib0/mode").Output()
	}
	f.Serve("node3", qperfPort, "qperf")
	f.On("node4", "qperf").Setenv("SOFTIB_SDP=all").Start()
	// on runs the tests of another protocol in place of TCP's.
	on := func(client, server, protocol, rules string) tcpPath {
		return func(args ...string) *harness.Cmd {
			last := &args[len(args)-1]
			*last = protocol + (*last)[len("tcp"):]
			return f.On(client, append([]string{"sh", "-c", persist, "qperf", server}, args...)...).Setenv("SOFTIB_SDP=" + rules)
		}
	}
	ahead := [2]target{atMost(1), atLeast(1)}
	kinds := []struct {
		name    string
		path    tcpPath
		targets [2]target
		samples tcpFigures
	}{
		{name: "SDP by rule", path: on("node2", "node4", "tcp", "all"), targets: ahead},
		{name: "AF_SDP", path: on("node1", "node3", "sdp", ""), targets: ahead},
		{name: "AF_RDS", path: on("node1", "node3", "rds", ""), targets: [2]target{atMost(1)}},
		{name: "RC verbs with events", path: on("node1", "node3", "rc", "")},
	}
	var peer tcpFigures
	for range rounds() {
		for i := range kinds {
			kinds[i].samples.sample(b, kinds[i].path)
		}
		peer.sample(b, on("node1", "node3", "tcp", ""))
	}
	for _, k := range kinds {
		report(b, figure{Name: k.name + ", latency", Unit: "µs", Peer: "IPoIB", Target: k.targets[0]}, k.samples.latency, peer.latency)
		report(b, figure{Name: k.name + ", bandwidth", Unit: "GB/s", Peer: "IPoIB", Target: k.targets[1]}, k.samples.bandwidth, peer.bandwidth)
		report(b, figure{Name: k.name + ", CPU", Unit: "s/GB", Peer: "IPoIB"}, k.samples.cost, peer.cost)
	}
}
