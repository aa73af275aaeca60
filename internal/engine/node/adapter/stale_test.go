package adapter_test

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// echo has the host's next packet arrive a second time, a millisecond late.
func (h *host) echo() {
	h.harm(&link.Fault{Action: link.Duplicate, Limit: 1})
	h.harm(&link.Fault{Action: link.Delay, Delay: clock.Millisecond, Limit: 1})
}

func TestAFailedSendTakesNoEarlierOneWithIt(t *testing.T) {
	r := virtualRig(t)
	x, y := r.pair(UC)
	u, v := r.a.datagramEnd(UD), r.b.datagramEnd(UD)
	for _, ends := range [][2]*end{{x, y}, {u, v}} {
		for _, key := range []uint32{0, r.a.unmapped()} {
			good, bad := r.datagram(v.Number(), node.Address{DLID: 8}, 8), r.datagram(v.Number(), node.Address{DLID: 8}, 8)
			bad.SGEs[0].LKey = key
			ends[1].expect(0, 100)
			ends[1].expect(0, 100)
			ends[0].post(good, bad, good)
			r.drain(&ends[0].sent, Success, LocalProtectionError, Flushed)
			r.drain(&ends[1].received, Success)
			ends[0].setState(RTS)
		}
	}
	r.conserved()
}

func TestARepeatedReadDoesNotCountAgainstTheLimit(t *testing.T) {
	r := newRig(t, fabric.Options{Virtual: true, Timed: true}, 1<<20)
	x, _ := r.pair(RC, func(a *QPAttr) { a.MaxReads, a.MaxDestReads = 1, 1 })
	r.a.echo()
	x.post(r.rdma(OpRead, 0, 200_000))
	r.pass(clock.Millisecond + 10*clock.Microsecond)
	x.post(r.rdma(OpRead, 0, 8))
	r.Run()
	r.drain(&x.sent, Success, Success)
}

func TestALateReadWithoutRightsIsIgnored(t *testing.T) {
	for name, revoke := range map[string]func(*end, *Region) error{
		"key":          func(_ *end, region *Region) error { return region.Deregister() },
		"access flags": func(y *end, _ *Region) error { return y.Modify(&QPAttr{Access: RemoteWrite}, AttrAccess) },
	} {
		r := virtualRig(t)
		x, y := r.pair(RC)
		region, read := r.b.register(0, 64, RemoteRead), r.rdma(OpRead, 0, 64)
		read.RKey = region.Key()
		r.a.echo()
		x.post(read)
		r.drain(&x.sent, Success)
		r.ok(revoke(y, region))
		r.Run()
		r.equal("without the "+name+", responses and state", []any{r.b.Ports[1].Counters[link.XmitPackets], y.State()}, []any{1, RTS})
	}
}

func TestAContextGivesBackTheReceiveOfAStoppedQP(t *testing.T) {
	for _, state := range []State{Reset, Error} {
		r := virtualRig(t)
		r.a.scramble(11)
		x, y := r.a.datagramEnd(RD), r.b.datagramEnd(RD)
		r.a.harm(&link.Fault{Action: link.Delay, Delay: clock.Millisecond, Skip: 1, Limit: 1})
		y.expect(0, 2000)
		y.expect(2000, 8)
		x.post(SendWR{Op: OpSend, SGEs: r.a.sge(0, 2000), EEC: r.contexts(), RemoteQPN: y.Number(), RemoteQKey: testQKey})
		if y.setState(state); state == Error {
			r.equal("first flushed", r.drain(&y.received, Flushed, Flushed)[0].ID, 0)
			y.setState(Reset)
		}
		y.start()
		r.Run()
		r.drain(&x.sent, RemoteInvalidRequest)
		r.drain(&y.received)
		r.same("the rest of the old buffer", r.b.mem[1024:2000], make([]byte, 976))
	}
}

func TestType2WindowOfAnRDQueuePair(t *testing.T) {
	r := virtualRig(t)
	x, y, other := r.a.datagramEnd(RD), r.b.datagramEnd(RD), r.b.datagramEnd(RD)
	w := must(r.b.pd.AllocWindow(WindowType2))
	y.post(bindWR(r.b, w, 1))
	write := r.rdma(OpWrite, 100, 50)
	write.EEC, write.RKey, write.RemoteQKey = r.contexts(), w.Key(), testQKey
	for _, write.RemoteQPN = range []wire.QPN{y.Number(), other.Number()} {
		x.post(write)
	}
	r.drain(&x.sent, Success, RemoteAccessError)
}

func TestResetVoidsWhatWaitsForACopy(t *testing.T) {
	r := virtualRig(t)
	x, y := r.a.datagramEnd(UD), r.b.datagramEnd(UD)
	y.expect(0, 100)
	x.sends.list = []SendWR{r.datagram(y.Number(), node.Address{DLID: 8}, 8)}
	for x.Doorbell(); !r.a.Copying(); {
		r.Step()
	}
	r.ok(x.Modify(&QPAttr{}, AttrState))
	x.start()
	r.settle()
	r.drain(&x.sent)
	r.drain(&y.received)
	r.conserved()
}

func TestAReceiverWhosePSNIsAheadLosesDataAndSaysSo(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(5)
	x, _ := r.pair(RC, func(a *QPAttr) { a.SendPSN, a.RecvPSN = 100, 500 })
	x.post(r.rdma(OpWrite, 0, 8))
	r.drain(&x.sent, Success)
	r.same("the target", r.b.mem[:8], make([]byte, 8))
	r.explains("rq_psn 0x1f4 is ahead")
}
