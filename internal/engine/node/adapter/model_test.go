package adapter_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

const modelMemory = 2 << 20

// A stream is random requests on one connection, each on memory of its own, but for
// the additions, which share a word.
type stream struct {
	x, y     *end
	wrs      []SendWR
	word     int
	consumed []SendWR
}

func (r *rig) plan(rng *rand.Rand, streams int, longest int) (all []*stream) {
	r.a.scramble(byte(rng.Uint32()))
	r.b.scramble(byte(rng.Uint32()))
	offset := 0
	for range streams {
		mtu, psn, reads := wire.MTU(1+rng.IntN(5)), wire.PSN(wire.PSNMask-rng.IntN(200)), uint8(1+rng.IntN(8))
		s := &stream{word: offset}
		s.x, s.y = r.pair(RC, func(a *QPAttr) { a.MTU, a.SendPSN, a.RecvPSN, a.MaxReads, a.MaxDestReads = mtu, psn, psn, reads, reads })
		clear(r.b.mem[offset : offset+8])
		offset += 8
		for len(s.wrs) < 30 {
			op, n := []Op{OpSend, OpSendImm, OpWrite, OpWriteImm, OpRead, OpFetchAdd}[rng.IntN(6)], rng.IntN(1+longest>>rng.IntN(12))
			if op == OpFetchAdd || offset+n > modelMemory-4096 {
				n = 8
			}
			wr := r.rdma(op, offset, n)
			wr.Imm, wr.Flags = uint32(offset), Fence*SendFlags(rng.IntN(8)/7)
			if op == OpFetchAdd {
				wr.RemoteAddr, wr.SwapAdd = uint64(base+s.word), 1
			} else if op != OpWrite && op != OpRead {
				s.consumed = append(s.consumed, wr)
			}
			s.wrs, offset = append(s.wrs, wr), offset+(n+15)&^7
		}
		all = append(all, s)
	}
	return all
}

// verify checks that the requests ended in order, that a failure is followed only by
// flushes, and that each which succeeded took effect exactly once. It returns how many did.
func (r *rig) verify(s *stream, mayFail bool) (succeeded int) {
	r.Helper()
	if len(s.x.sent.list) != len(s.wrs) {
		r.Fatalf("%d of %d requests completed\n%v", len(s.x.sent.list), len(s.wrs), r.Why.Events())
	}
	additions, consumed := 0, 0
	for i, c := range s.x.sent.list {
		wr, want := s.wrs[i], Success
		if i > succeeded {
			want = Flushed
		} else if mayFail && c.Status != Success {
			want = RetryExceeded
		}
		if c.ID != wr.ID || c.Status != want {
			r.Fatalf("completion %d is %v of %d, want %v of %d\n%v", i, c.Status, c.ID, want, wr.ID, r.Why.Events())
		}
		if c.Status != Success {
			continue
		}
		succeeded++
		from, to := int(wr.ID), int(wr.ID)+int(wr.SGEs[0].Len)
		if wr.Op == OpFetchAdd {
			r.equal("old value", binary.NativeEndian.Uint64(r.a.mem[from:]), additions)
			additions++
			continue
		}
		r.same(wr.Op.String(), r.b.mem[from:to], r.a.mem[from:to])
		if wr.Op != OpWrite && wr.Op != OpRead {
			consumed++
		}
	}
	if got := len(s.y.received.list); got < consumed || got > len(s.consumed) {
		r.Fatalf("%d messages were received, and %d acknowledged", got, consumed)
	}
	for i, c := range s.y.received.list {
		wr := s.consumed[i]
		r.equal("message", []any{c.Status, c.ID, c.Len}, []any{Success, wr.ID, wr.SGEs[0].Len})
	}
	if succeeded == len(s.wrs) {
		r.equal("sum", binary.NativeEndian.Uint64(r.b.mem[s.word:]), additions)
	}
	return succeeded
}

func (r *rig) at(when clock.Time, fn func()) { r.Clock.At(&clock.Timer{Fire: fn}, when) }

func seeds() uint64 {
	if os.Getenv("SOFTIB_LONG") != "" {
		return 10_000
	}
	return 150
}

func (r *rig) plantFaults(rng *rand.Rand, flap bool) {
	for _, action := range []link.Action{link.Lose, link.Corrupt, link.CorruptInside, link.Duplicate, link.Delay} {
		for _, h := range []*host{r.a, r.b} {
			if rng.IntN(2) == 0 {
				h.harm(&link.Fault{Action: action, Chance: 0.001 + rng.Float64()/25, Seed: rng.Uint64(), Delay: clock.Time(rng.IntN(9000)) * clock.Microsecond})
			}
		}
	}
	if cable := r.Cables[rng.IntN(len(r.Cables))]; flap {
		down := clock.Time(rng.IntN(5000)) * clock.Microsecond
		r.at(down, func() { cable.SetCut(true) })
		r.at(down+clock.Time(rng.IntN(250))*clock.Millisecond, func() { cable.SetCut(false); r.activate() })
	}
}

func TestReliableConnectionUnderFaults(t *testing.T) { testUnderFaults(t, func(*rig, *rand.Rand) {}) }

// testUnderFaults runs random requests under random faults, on rigs that prepare has seen.
func testUnderFaults(t *testing.T, prepare func(*rig, *rand.Rand)) {
	whole, broken := 0, 0
	for seed := range seeds() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := link.NewRand(seed)
			r := newRig(t, fabric.Options{Virtual: true, Seed: seed, Timed: seed%4 == 0, MaxTrain: rng.IntN(4)}, modelMemory)
			streams := r.plan(rng, 3, 40_000)
			r.plantFaults(rng, seed%3 == 0)
			prepare(r, rng)
			for _, s := range streams {
				late := clock.Time(0)
				for _, wr := range s.consumed {
					late += clock.Time(rng.IntN(500)) * clock.Microsecond
					r.at(late, func() { s.y.expect(int(wr.ID), int(wr.SGEs[0].Len)) })
				}
				s.x.post(s.wrs...)
			}
			r.Run()
			for _, s := range streams {
				if r.verify(s, seed%3 == 0) == len(s.wrs) {
					whole++
				} else {
					broken++
				}
			}
			r.conserved()
		})
	}
	if whole == 0 || broken == 0 {
		t.Errorf("%d streams ended whole and %d broken; the faults should give both", whole, broken)
	}
}

// Trains are only a way to go faster: their length must show in nothing.
func TestTrainLengthChangesNothing(t *testing.T) {
	outcome := func(seed uint64, maxTrain int) (facts []string, memory []byte) {
		r := newRig(t, fabric.Options{Virtual: true, MaxTrain: maxTrain}, modelMemory)
		streams := r.plan(link.NewRand(seed), 2, 600_000)
		for _, s := range streams {
			for _, wr := range s.consumed {
				s.y.expect(int(wr.ID), int(wr.SGEs[0].Len))
			}
			for range 100 {
				s.y.expect(0, 0)
			}
			s.x.post(s.wrs...)
		}
		for _, s := range streams {
			r.verify(s, false)
			for _, c := range slices.Concat(s.x.sent.list, s.y.received.list) {
				c.QP = nil
				facts = append(facts, fmt.Sprint(c))
			}
		}
		for _, c := range r.Cables {
			c.A.Counters[link.XmitWait], c.B.Counters[link.XmitWait] = 0, 0
			facts = append(facts, fmt.Sprint(c.A.Counters, c.B.Counters))
		}
		r.conserved()
		return facts, slices.Concat(r.a.mem, r.b.mem)
	}
	for seed := range seeds() / 15 {
		single, singleMemory := outcome(seed, 1)
		long, longMemory := outcome(seed, 0)
		for i := range single {
			if single[i] != long[i] {
				t.Fatalf("seed %d: single packets gave %v, and trains %v", seed, single[i], long[i])
			}
		}
		if !slices.Equal(singleMemory, longMemory) {
			t.Fatalf("seed %d: the memory differs", seed)
		}
	}
}
