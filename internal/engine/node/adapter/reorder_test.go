package adapter_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// shuffle has both hosts mark their packets as adaptive, and many of those overtake each other.
func (r *rig) shuffle(rng *rand.Rand) {
	for _, h := range []*host{r.a, r.b} {
		h.Ports[1].Adaptive = true
		for range 3 {
			h.harm(&link.Fault{Action: link.Delay, Chance: 0.3, Seed: rng.Uint64(), Delay: clock.Time(1+rng.IntN(30)) * clock.Microsecond})
		}
	}
}

func TestAdaptivePacketsUnderFaults(t *testing.T) { testUnderFaults(t, (*rig).shuffle) }

func TestReorderingAloneSendsNothingAgain(t *testing.T) {
	for seed := range seeds() / 3 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := link.NewRand(seed)
			r := newRig(t, fabric.Options{Virtual: true, Timed: seed%2 == 0}, modelMemory)
			streams := r.plan(rng, 2, 100_000)
			r.shuffle(rng)
			for _, s := range streams {
				for _, wr := range s.consumed {
					s.y.expect(int(wr.ID), int(wr.SGEs[0].Len))
				}
				s.x.post(s.wrs...)
			}
			r.Run()
			for _, s := range streams {
				r.verify(s, false)
			}
			for _, e := range r.Why.Events() {
				if e.Kind == why.Retry || e.Kind == why.NAK {
					t.Fatal(e)
				}
			}
			r.conserved()
		})
	}
}

// holdSecondPacket harms the second packet with a payload that a host sends.
func (h *host) holdSecondPacket(action link.Action) {
	h.rig.a.Ports[1].Adaptive, h.rig.b.Ports[1].Adaptive = true, true
	h.harm(&link.Fault{
		Action: action, Delay: 100 * clock.Microsecond, Skip: 1, Limit: 1,
		Match: func(h *wire.Header, _ []byte) bool { return h.Opcode.Has(wire.HasPayload) },
	})
}

func TestEarlyDataIsPlacedBeforeTheGapFills(t *testing.T) {
	const start, mtu, length = 3, 1024, 4000 // packets end inside a word
	for _, op := range []Op{OpWriteImm, OpRead} {
		r := virtualRig(t)
		from, to := r.a, r.b
		if op == OpRead {
			from, to = to, from
		}
		from.scramble(1)
		from.holdSecondPacket(link.Delay)
		x, y := r.pair(RC)
		y.expect(0, 0)
		x.post(r.rdma(op, start, length))
		r.pass(50 * clock.Microsecond)
		r.same("the packets after the gap", to.mem[start+2*mtu:start+length], from.mem[start+2*mtu:start+length])
		r.same("the gap", to.mem[start+mtu:start+2*mtu], make([]byte, mtu))
		r.drain(&x.sent)
		r.drain(&y.received)
		r.Run()
		r.same("the message", to.mem[start:start+length], from.mem[start:start+length])
		r.drain(&x.sent, Success)
		r.conserved()
	}
}

func TestALaterWriteToTheSamePlaceWins(t *testing.T) {
	const length = 4096
	r := virtualRig(t)
	r.a.holdSecondPacket(link.Delay)
	copy(r.a.mem, append(bytes.Repeat([]byte{1}, length), bytes.Repeat([]byte{2}, length)...))
	x, _ := r.pair(RC)
	second := r.rdma(OpWrite, length, length)
	second.RemoteAddr = base
	x.post(r.rdma(OpWrite, 0, length), second)
	r.Run()
	r.drain(&x.sent, Success, Success)
	r.same("the target", r.b.mem[:length], r.a.mem[length:2*length])
}

// The QPs have no ACK timeout, so only the gap's own timer can find the loss.
func TestAGapThatStaysIsALoss(t *testing.T) {
	for op, counter := range map[Op]node.HWCounter{OpWrite: node.SequenceNAKs, OpRead: node.ImpliedNAKs} {
		r := virtualRig(t)
		from := map[Op]*host{OpWrite: r.a, OpRead: r.b}[op]
		from.scramble(1)
		from.holdSecondPacket(link.Lose)
		x, _ := r.pair(RC, func(a *QPAttr) { a.Path.Timeout = 0 })
		x.post(r.rdma(op, 0, 8000))
		r.Run()
		r.drain(&x.sent, Success)
		r.same("the message", r.a.mem[:8000], r.b.mem[:8000])
		r.equal("NAKs", r.a.Ports[1].HW(counter), 1)
		r.conserved()
	}
}

func TestDestroyingAQPFreesWhatCameEarly(t *testing.T) {
	r := virtualRig(t)
	r.a.holdSecondPacket(link.Lose)
	x, y := r.pair(RC)
	x.post(r.rdma(OpWrite, 0, 8000))
	if r.Trains() == 0 {
		t.Fatal("no packet was kept")
	}
	r.ok(y.Destroy())
	r.conserved()
}
