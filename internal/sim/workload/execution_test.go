package workload

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
)

// testMachine takes a nanosecond for each byte, and 100 more to deliver a message.
type testMachine struct {
	clock.Clock
	ports [4]collective.Port
}

func (m *testMachine) After(span clock.Time, f func()) { m.Clock.After(&clock.Timer{Fire: f}, span) }

func (m *testMachine) Send(op *Op, delivered func()) (collective.Hop, clock.Time) {
	busy := clock.Time(op.Size) * clock.Nanosecond
	m.After(busy+100*clock.Nanosecond, delivered)
	return collective.Hop{From: &m.ports[op.Rank], To: &m.ports[op.Peer]}, busy
}

func (m *testMachine) Collect(_ int, _ collective.Kind, size int, done func(collective.Hop)) {
	m.After(clock.Time(size)*clock.Nanosecond, func() { done(collective.Hop{}) })
}

// A sketch builds a graph of four ranks.
type sketch struct {
	*Builder
	t *testing.T
}

func newSketch(t *testing.T, protocol Protocol) sketch {
	b, err := NewBuilder(t.Context(), protocol, 4)
	if err != nil {
		t.Fatal(err)
	}
	return sketch{b, t}
}

func (s sketch) add(op Op, after ...ID) ID {
	id, err := s.Add("", op)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, before := range after {
		s.Require(id, before, false)
	}
	return id
}

func (s sketch) compute(rank int32, ns time.Duration, after ...ID) ID {
	return s.add(Op{Kind: Compute, Rank: rank, Duration: ns}, after...)
}

func (s sketch) send(rank, to int32, size, tag int64, after ...ID) ID {
	return s.add(Op{Kind: Send, Rank: rank, Peer: to, Size: size, Tag: tag}, after...)
}

func (s sketch) receive(rank, from int32, tag int64, after ...ID) ID {
	return s.add(Op{Kind: Receive, Rank: rank, Peer: from, Tag: tag}, after...)
}

func (s sketch) collect(rank int32, kind collective.Kind, size int64, after ...ID) ID {
	return s.add(Op{Kind: Collective, Rank: rank, Collective: kind, Size: size, Group: s.Group("")}, after...)
}

// run has a send of more than 1,000 bytes wait for its receive.
func (s sketch) run(rounds int, overhead clock.Time) (*Execution, error) {
	g, err := s.Graph()
	if err != nil {
		return nil, err
	}
	m := new(testMachine)
	e := g.Start(m, Settings{Rounds: rounds, Overhead: overhead * clock.Nanosecond, EagerLimit: 1000})
	for m.FireNext(clock.Never - 1) {
	}
	return e, e.Diagnose()
}

func TestTimes(t *testing.T) {
	// The sender computes for 7 µs after its send, and the receiver is 5 µs late.
	lateReceiver := func(size int64) func(sketch) {
		return func(s sketch) {
			s.compute(0, 7000, s.send(0, 1, size, 0))
			s.receive(1, 0, 0, s.compute(1, 5000))
		}
	}
	twoSends := func(nic uint16) func(sketch) {
		return func(s sketch) {
			s.send(0, 1, 500, 0)
			s.add(Op{Kind: Send, Peer: 2, Size: 500, NIC: nic})
			s.receive(1, 0, 0)
			s.receive(2, 0, 0)
		}
	}
	for name, c := range map[string]struct {
		protocol       Protocol
		overhead, want clock.Time
		build          func(sketch)
	}{
		"one processor":  {MPI, 0, 30, func(s sketch) { s.compute(0, 10); s.compute(0, 20) }},
		"two processors": {MPI, 0, 20, func(s sketch) { s.compute(0, 10); s.add(Op{Kind: Compute, Duration: 20, CPU: 1}) }},
		"after a start": {MPI, 0, 25, func(s sketch) {
			s.Require(s.add(Op{Kind: Compute, Duration: 20, CPU: 1}), s.compute(0, 10, s.compute(0, 5)), true)
		}},
		"overhead at both ends": {MPI, 30, 30 + 110 + 30, func(s sketch) { s.send(0, 1, 10, 0); s.receive(1, 0, 0) }},
		"a short send":          {MPI, 0, 7000, lateReceiver(1000)},
		"a long send":           {MPI, 0, 12000, lateReceiver(1001)},
		"an RDMA send":          {RDMA, 0, 1101 + 7000, lateReceiver(1001)},
		"one adapter":           {MPI, 0, 1100, twoSends(0)},
		"two adapters":          {MPI, 0, 600, twoSends(1)},
		"tags out of order": {MPI, 0, 1100 + 50, func(s sketch) {
			s.send(0, 1, 500, 2, s.send(0, 1, 500, 1))
			s.receive(1, 0, 1, s.compute(1, 50, s.receive(1, 0, 2)))
		}},
		"a wildcard takes the oldest": {MPI, 0, 1000, func(s sketch) {
			s.send(2, 0, 20, 9)
			s.send(1, 0, 10, 8)
			s.receive(0, 2, 9, s.receive(0, Any, Any, s.compute(0, 1000)))
		}},
		"a collective waits for all": {RDMA, 0, 700 + 2*50, func(s sketch) {
			s.collect(0, collective.AllGather, 50)
			s.collect(3, collective.AllGather, 50, s.compute(3, 700))
		}},
		"a group does one collective at a time": {RDMA, 0, 110, func(s sketch) {
			for rank := range int32(2) {
				s.collect(rank, collective.AllReduce, 50)
				s.collect(rank, collective.Broadcast, 60)
			}
		}},
	} {
		for rounds := 1; rounds <= 2; rounds++ {
			s := newSketch(t, c.protocol)
			c.build(s)
			e, err := s.run(rounds, c.overhead)
			if err != nil {
				t.Fatal(name, err)
			}
			path, end := e.CriticalPath()
			if end != clock.Time(rounds)*c.want*clock.Nanosecond || path.Time[Computing]+path.Time[OnNetwork]+path.Time[InHost] != end {
				t.Errorf("%s: %d rounds end at %v, want %d ns each; the path has %v", name, rounds, end, c.want, path.Time)
			}
		}
	}
}

func TestCollectivesThatCannotMeet(t *testing.T) {
	for want, build := range map[string]func(sketch){
		"rank 0's all-reduce of 8 bytes among 2 ranks is collective 2 of its group, but rank 1 has only 1": func(s sketch) {
			s.collect(0, collective.AllReduce, 8, s.collect(0, collective.AllReduce, 8))
			s.collect(1, collective.AllReduce, 8)
		},
		"rank 1's broadcast of 8 bytes among 2 ranks meets rank 0's all-reduce": func(s sketch) {
			s.collect(0, collective.AllReduce, 8)
			s.collect(1, collective.Broadcast, 8)
		},
		"is in a cycle": func(s sketch) {
			s.send(0, 1, 8, 0, s.collect(0, collective.AllReduce, 8))
			s.collect(1, collective.AllReduce, 8, s.receive(1, 0, 0))
		},
	} {
		s := newSketch(t, RDMA)
		build(s)
		if _, err := s.run(1, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Two ranks play ping-pong, while a third computes off the critical path.
func TestALongPathIsSummedUpInLittleMemory(t *testing.T) {
	const volleys = 100_000
	s := newSketch(t, MPI)
	last := []ID{s.compute(0, 0), s.compute(1, 0)}
	for i := range int32(volleys) {
		from, to, think := i%2, 1-i%2, time.Duration(40)
		if i == volleys/2 {
			think = 1040
		}
		last[from] = s.send(from, to, 10, 0, s.compute(from, think, last[from]))
		last[to] = s.receive(to, from, 0, last[to])
	}
	s.compute(2, 1e6)
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	e, err := s.run(1, 0)
	if grown := heap() - before; err != nil || grown > 1<<20 {
		t.Fatalf("%v; the execution holds %d bytes", err, grown)
	}
	path, _ := e.CriticalPath()
	if path.Steps != 2*volleys || path.Time[Computing] != (40*volleys+1000)*clock.Nanosecond || path.Time[OnNetwork] != 110*volleys*clock.Nanosecond || len(path.Hops) != 2 {
		t.Errorf("the path is %+v", path)
	}
	if longest := path.Longest[longestSteps-1]; longest.End-longest.Start != 1040*clock.Nanosecond {
		t.Errorf("the longest steps are %v", path.Longest)
	}
	if want := (path.Time[Computing] + clock.Millisecond) / 4; e.Computed() != want {
		t.Errorf("the mean rank computed for %v, want %v", e.Computed(), want)
	}
}

func TestLabelsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	labels, want, number := newSketch(t, MPI).NewLabels(), map[Label]ID{}, uint64(0)
	for id := range ID(5000) {
		number += uint64(random.IntN(3))
		label := Label{[]string{"l", "l", "l", "s"}[random.IntN(4)], number}
		if random.IntN(20) == 0 {
			label.Number = random.Uint64N(number + 1)
		}
		_, taken := want[label]
		if labels.Define(label, id) == taken {
			t.Fatalf("%v was taken: %t", label, taken)
		} else if !taken {
			want[label] = id
		}
	}
	for n := range number + 5 {
		wantID, wantOK := want[Label{"l", n}]
		if id, ok := labels.find(Label{"l", n}); id != wantID || ok != wantOK {
			t.Fatalf("l%d is %d, want %d", n, id, wantID)
		}
	}
}
