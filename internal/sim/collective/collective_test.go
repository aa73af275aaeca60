package collective

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
)

// testNetwork carries a byte each nanosecond, and notes what it carried.
type testNetwork struct {
	clock.Clock
	sent, received map[*Port]int
	total          int
	offRail        bool
	// slow is a port whose messages come late.
	slow *Port
	// congestion delays every message.
	congestion clock.Time
}

func (n *testNetwork) After(span clock.Time, f func()) { n.Clock.After(&clock.Timer{Fire: f}, span) }

func (*testNetwork) Span(_ *Port, size int) clock.Time { return clock.Time(size) * clock.Nanosecond }

func (n *testNetwork) Send(hop Hop, size int, delay clock.Time, delivered func()) {
	n.sent[hop.From] += size
	n.received[hop.To] += size
	n.total += size
	n.offRail = n.offRail || hop.From.Rail != hop.To.Rail
	if hop.From == n.slow {
		delay += clock.Microsecond
	}
	n.After(delay+n.congestion+n.Span(hop.From, size), delivered)
}

// newHosts returns the GPUs of hosts that each have so many, with so many ports.
func newHosts(hosts, gpus, ports int) (all []*GPU) {
	for host := range hosts {
		var own []*Port
		for rail := range ports {
			own = append(own, &Port{Rail: fmt.Sprint(rail)})
		}
		for i := range gpus {
			all = append(all, &GPU{Host: host, Ports: own[i*ports/gpus : max((i+1)*ports/gpus, i*ports/gpus+1)]})
		}
	}
	return all
}

func run(t *testing.T, n *testNetwork, link NVLink, gpus []*GPU, kind Kind, algorithm Algorithm, size int) (slowest Hop) {
	t.Helper()
	n.sent, n.received = map[*Port]int{}, map[*Port]int{}
	ends, end := 0, clock.Time(0)
	NewGroup(n, link, gpus).Start(kind, algorithm, size, func(hop Hop) { ends, end, slowest = ends+1, n.Now(), hop })
	for n.FireNext(clock.Never - 1) {
	}
	if ends != 1 || end != n.Now() {
		t.Fatalf("%v of %d bytes on %d GPUs ended %d times, at %v; its last event was at %v", kind, size, len(gpus), ends, end, n.Now())
	}
	return slowest
}

func near(got, want, share float64) bool { return math.Abs(got-want) <= share*want }

// With 4 hosts of 4 GPUs and 2 ports, what each collective sends, and how long that takes, follow from arithmetic.
func TestVolumesAndTimes(t *testing.T) {
	const size = 256 << 20
	for _, c := range []struct {
		kind      Kind
		algorithm Algorithm
		// These are multiples of the size: all that crosses the network, and what crosses the busiest port one way.
		total, busiest float64
	}{
		{AllReduce, Ring, 4 * 2 * 15.0 / 16, 15.0 / 16}, {AllReduce, Auto, 4 * 2 * 15.0 / 16, 15.0 / 16}, {AllReduce, Tree, 2 * 3, 1},
		{AllGather, Auto, 4 * 15.0 / 16, 15.0 / 32}, {ReduceScatter, Auto, 4 * 15.0 / 16, 15.0 / 32},
		{Broadcast, Auto, 3, 0.5}, {Reduce, Auto, 3, 0.5}, {AllToAll, Auto, 12, 1.5}, {Scatter, Auto, 0.75, 0.375},
	} {
		n := new(testNetwork)
		run(t, n, NVLink{}, newHosts(4, 4, 2), c.kind, c.algorithm, size)
		busiest := 0
		for p, bytes := range n.sent {
			busiest = max(busiest, bytes, n.received[p])
		}
		if !near(float64(n.total)/size, c.total, 1e-3) || !near(float64(busiest)/size, c.busiest, 1e-3) || n.offRail {
			t.Errorf("%v by %s: %g sizes in all, %g on one port; off its rail: %t", c.kind, c.algorithm, float64(n.total)/size, float64(busiest)/size, n.offRail)
		}
		if least := c.busiest * size / efficiency / 1e9; !near(n.Now().Seconds(), least, 0.15) {
			t.Errorf("%v by %s took %v, and its busiest port needs %g s", c.kind, c.algorithm, n.Now(), least)
		}
	}
}

func TestGatherEndsAtTheRoot(t *testing.T) {
	n, gpus := new(testNetwork), newHosts(4, 2, 2)
	run(t, n, NVLink{}, gpus, Gather, Auto, 8<<20)
	if got := n.received[gpus[0].Ports[0]]; got != 6<<20 || n.total != got {
		t.Errorf("the root received %d of %d bytes", got, n.total)
	}
}

func TestNVLinkCanBeTheLimit(t *testing.T) {
	const size, rate = 64 << 20, 1e8
	for hosts, want := range map[int]float64{1: 2 * 3.0 / 4, 2: 2 * 7.0 / 8 * 3 / 4} {
		n := new(testNetwork)
		if run(t, n, NVLink{Rate: rate}, newHosts(hosts, 4, 4), AllReduce, Ring, size); !near(n.Now().Seconds(), want*size/rate, 0.05) {
			t.Errorf("%d hosts took %v, want %g s", hosts, n.Now(), want*size/rate)
		}
	}
}

func TestSmallAllReducesTakeTheTree(t *testing.T) {
	auto, ring := new(testNetwork), new(testNetwork)
	run(t, auto, NVLink{}, newHosts(64, 1, 1), AllReduce, Auto, 8)
	if run(t, ring, NVLink{}, newHosts(64, 1, 1), AllReduce, Ring, 8); auto.Now() > ring.Now()/5 {
		t.Errorf("it took %v, and a ring %v", auto.Now(), ring.Now())
	}
}

func TestChannelsAvoidAMissingRail(t *testing.T) {
	n, gpus := new(testNetwork), newHosts(3, 1, 4)
	gpus[1].Ports = append(gpus[1].Ports[:1], gpus[1].Ports[2:]...)
	if run(t, n, NVLink{}, gpus, AllReduce, Ring, 1<<20); n.offRail || len(n.sent) != 9 {
		t.Errorf("%d ports sent; off their rails: %t", len(n.sent), n.offRail)
	}
}

func TestTheSlowestHopIsNamed(t *testing.T) {
	gpus := newHosts(5, 2, 2)
	n := &testNetwork{slow: gpus[7].Ports[0]}
	if got := run(t, n, NVLink{}, gpus, AllReduce, Ring, 1<<20); got != (Hop{n.slow, gpus[9].Ports[0]}) {
		t.Errorf("got %v", got)
	}
}

func TestDoubleTree(t *testing.T) {
	for hosts := 2; hosts < 70; hosts++ {
		trees := doubleTree(hosts)
		for i := range hosts {
			for _, tree := range trees {
				depth := 0
				for at := i; at >= 0 && depth <= hosts; at = tree.parent[at] {
					depth++
				}
				if float64(depth) > math.Log2(float64(hosts))+2 || len(tree.children[i]) > 2 {
					t.Fatalf("host %d of %d is %d deep, with children %v", i, hosts, depth, tree.children[i])
				}
			}
			if len(trees[0].children[i]) == 2 && len(trees[1].children[i]) == 2 {
				t.Fatalf("host %d of %d has two children in both trees", i, hosts)
			}
		}
	}
}

func TestAnyGroupEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		gpus := newHosts(1+random.IntN(6), 1+random.IntN(5), 1+random.IntN(4))
		random.Shuffle(len(gpus), func(i, j int) { gpus[i], gpus[j] = gpus[j], gpus[i] })
		kind, algorithm := Kind(random.IntN(int(Barrier)+1)), []Algorithm{Ring, Tree}[random.IntN(2)]
		run(t, new(testNetwork), NVLink{Rate: 1e9, Latency: 100}, gpus[:1+random.IntN(len(gpus))], kind, algorithm, random.IntN(1<<random.IntN(25)))
	}
}
