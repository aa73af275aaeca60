package adapter_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
)

func TestChaosKeepsTheRulesOfReliableConnections(t *testing.T) {
	var refusals uint64
	for seed := range seeds() / 3 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := link.NewRand(seed)
			r := newRig(t, fabric.Options{Virtual: true, Chaos: &seed, MaxTrain: rng.IntN(4)}, modelMemory)
			if seed%2 == 0 {
				r.b.region = r.b.register(0, modelMemory, allAccess|1<<20) // with relaxed ordering
			}
			streams := r.plan(rng, 3, 40_000)
			if seed%3 == 0 {
				r.plantFaults(rng, false)
			}
			for _, s := range streams {
				s.x.EnableChaos(Spared{})
				s.y.EnableChaos(Spared{})
				for _, wr := range s.consumed {
					s.y.expect(int(wr.ID), int(wr.SGEs[0].Len))
				}
				s.x.sent.onPush = func(c *Completion) {
					if wr := s.wrs[len(s.x.sent.list)-1]; wr.Op != OpFetchAdd {
						from, to := int(c.ID), int(c.ID)+int(wr.SGEs[0].Len)
						r.same("at its completion, "+wr.Op.String(), r.b.mem[from:to], r.a.mem[from:to])
					}
				}
				s.x.post(s.wrs...)
			}
			r.Run()
			for _, s := range streams {
				r.verify(s, false)
			}
			r.conserved()
			r.equal("what chaos still holds", r.Chaos.Held, 0)
			refusals += r.a.Ports[1].HW(node.RNRNAKs)
		})
	}
	if refusals == 0 {
		t.Error("no receiver ever claimed not to be ready")
	}
}

// lostDatagrams sends datagrams with a pause between them, and returns those that did not arrive.
func lostDatagrams(t *testing.T, chaos *uint64, pause clock.Time, lossless bool) (lost []uint32) {
	r := newRig(t, fabric.Options{Virtual: true, Chaos: chaos}, 1<<20)
	x, y := r.a.datagramEnd(UD), r.b.datagramEnd(UD)
	x.EnableChaos(Spared{Lossless: lossless})
	y.EnableChaos(Spared{Lossless: lossless})
	for i := range uint32(200) {
		y.expect(0, 100)
		x.post(SendWR{Op: OpSendImm, Imm: i, Flags: OwnAddress, Address: node.Address{DLID: r.b.Ports[1].LID}, RemoteQPN: y.Number(), RemoteQKey: testQKey})
		r.pass(pause)
		lost = append(lost, i)
	}
	r.Run()
	r.conserved()
	return slices.DeleteFunc(lost, func(i uint32) bool {
		return slices.ContainsFunc(y.received.list, func(c Completion) bool { return c.Imm == i })
	})
}

func TestChaosChoosesByItsSeedAndNotByTiming(t *testing.T) {
	one, two := uint64(1), uint64(2)
	lost := lostDatagrams(t, &one, 0, false)
	if again := lostDatagrams(t, &one, 300*clock.Microsecond, false); len(lost) == 0 || !slices.Equal(lost, again) {
		t.Errorf("one seed lost %v, and at another pace %v", lost, again)
	}
	if slices.Equal(lost, lostDatagrams(t, &two, 0, false)) {
		t.Errorf("two seeds both lost %v", lost)
	}
	if lost := slices.Concat(lostDatagrams(t, nil, 0, false), lostDatagrams(t, &one, 0, true)); len(lost) > 0 {
		t.Errorf("with no chaos, or none of that kind, %v were lost", lost)
	}
}

func TestChaosKeepsWritesInOrderWithoutRelaxedOrdering(t *testing.T) {
	for seed := range uint64(5) {
		r := newRig(t, fabric.Options{Virtual: true, Chaos: &seed}, 1<<20)
		x, y := r.pair(RC)
		y.EnableChaos(Spared{})
		const writes, size = 100, 256
		for i := range writes * size {
			r.a.mem[i] = 1
		}
		for i := range writes {
			x.post(r.rdma(OpWrite, i*size, size))
		}
		endFirst := false
		r.RunUntil(clock.Never, func() bool {
			hole, end := slices.Index(r.b.mem, 0), writes*size
			for end > 0 && r.b.mem[end-1] == 0 {
				end--
			}
			if endFirst = endFirst || end > hole; end > hole/size*size+size {
				t.Fatalf("seed %d: byte %d was placed before byte %d, of an earlier write", seed, end-1, hole)
			}
			return false
		})
		if !endFirst {
			t.Errorf("seed %d: no write had its end placed first", seed)
		}
	}
}
