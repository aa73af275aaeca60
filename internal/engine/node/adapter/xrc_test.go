package adapter_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// An xrcRig is one connection from a to b, where two processes have an SRQ each.
type xrcRig struct {
	*rig
	domain           *XRCDomain
	sender, receiver *end
	processes        [2]*xrcProcess
}

// An xrcProcess has its own protection domain, and a region of all b's memory in it.
type xrcProcess struct {
	*SRQ
	region   *Region
	cq       *CQ
	receives recvList
	received completionList
}

func newXRCRig(r *rig, tweaks ...func(*QPAttr)) *xrcRig {
	x := &xrcRig{rig: r, domain: must(r.b.AllocXRCDomain()), sender: r.a.newEnd(QPConfig{Type: XRCSend})}
	x.receiver = &end{QP: must(x.domain.CreateQP()), host: r.b}
	x.receiver.OnEvent = func(e EventType) { x.receiver.events = append(x.receiver.events, e) }
	x.processes = [2]*xrcProcess{x.newProcess(x.domain), x.newProcess(x.domain)}
	r.connect(x.sender, true, r.b, x.receiver.Number(), tweaks...)
	r.connect(x.receiver, true, r.a, x.sender.Number(), tweaks...)
	return x
}

func (x *xrcRig) newProcess(domain *XRCDomain) *xrcProcess {
	p, pd := new(xrcProcess), must(x.b.AllocPD())
	p.region = must(pd.Register(Memory{Space: x.b.space, Addr: base, IOVA: base, Len: uint64(len(x.b.mem)), Access: allAccess}))
	p.cq = must(x.b.CreateCQ(&p.received))
	p.SRQ = must(domain.CreateSRQ(pd, &p.receives, p.cq))
	return p
}

func (p *xrcProcess) expect(offset, n int) {
	p.receives = append(p.receives, RecvWR{ID: uint64(offset), SGEs: []SGE{{Addr: uint64(base + offset), Len: uint32(n), LKey: p.region.Key()}}})
}

func (x *xrcRig) to(p *xrcProcess, op Op, offset, n int) SendWR {
	wr := x.rdma(op, offset, n)
	wr.RKey, wr.RemoteSRQ = p.region.Key(), p.Number()
	return wr
}

func TestXRCDeliversEachRequestOnceUnderFaults(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { xrcUnderFaults(t, seed, false) })
		t.Run(fmt.Sprint(seed, " adaptive"), func(t *testing.T) { xrcUnderFaults(t, seed, true) })
	}
}

// Reads stay outstanding while later requests name the other SRQ, and receives are posted late.
func xrcUnderFaults(t *testing.T, seed uint64, adaptive bool) {
	const requests, slot = 40, 12 << 10
	ops := []Op{OpSend, OpSendImm, OpWrite, OpWriteImm, OpRead, OpRead, OpFetchAdd}
	rng := rand.New(rand.NewPCG(seed, 0))
	x := newXRCRig(newRig(t, fabric.Options{Virtual: true, Timed: seed%3 == 0, MaxTrain: rng.IntN(4)}, requests*slot))
	x.a.scramble(1)
	x.b.scramble(2)
	if adaptive {
		x.shuffle(rng)
	}
	for _, action := range []link.Action{link.Lose, link.Corrupt, link.Duplicate} {
		for _, h := range []*host{x.a, x.b} {
			h.harm(&link.Fault{Action: action, Chance: 0.02, Seed: rng.Uint64()})
		}
	}
	wantA, wantB := slices.Clone(x.a.mem), slices.Clone(x.b.mem)
	var wrs []SendWR
	awaited := map[*xrcProcess][]uint64{}
	for at := 0; at < requests*slot; at += slot {
		p, op, n := x.processes[rng.IntN(2)], ops[rng.IntN(len(ops))], 1+rng.IntN(slot)
		switch op {
		case OpRead:
			copy(wantA[at:at+n], wantB[at:])
		case OpFetchAdd:
			n = copy(wantA[at:at+8], wantB[at:])
			binary.NativeEndian.PutUint64(wantB[at:], binary.NativeEndian.Uint64(wantB[at:])+1)
		default:
			if copy(wantB[at:at+n], wantA[at:]); op != OpWrite {
				awaited[p] = append(awaited[p], uint64(at))
			}
		}
		wr := x.to(p, op, at, n)
		wr.SwapAdd = 1
		wrs = append(wrs, wr)
	}
	x.sender.post(wrs...)
	for _, p := range x.processes {
		x.pass(50 * clock.Millisecond)
		for _, at := range awaited[p] {
			p.expect(int(at), slot)
		}
	}
	x.pass(10 * clock.Second)
	x.drain(&x.sender.sent, make([]Status, requests)...)
	for _, p := range x.processes {
		for i, c := range x.drain(&p.received, make([]Status, len(awaited[p]))...) {
			x.equal("a completion's request, QP and SRQ", []any{c.ID, c.QP.Number(), c.SrcQP}, []any{awaited[p][i], x.receiver.Number(), p.Number()})
		}
	}
	x.same("a's memory", x.a.mem, wantA)
	x.same("b's memory", x.b.mem, wantB)
	x.explains("receiver not ready")
	x.conserved()
}

func TestXRCRequestsThatFail(t *testing.T) {
	for cause, c := range map[string]struct {
		spoil func(*xrcRig, *SendWR)
		want  Status
	}{
		"which does not exist":    {func(x *xrcRig, _ *SendWR) { x.ok(x.processes[0].Destroy()) }, RemoteInvalidRequest},
		"which is not an XRC SRQ": {func(x *xrcRig, wr *SendWR) { wr.RemoteSRQ = must(x.b.pd.CreateSRQ(nil)).Number() }, RemoteInvalidRequest},
		"in another XRC domain": {
			func(x *xrcRig, wr *SendWR) { *wr = x.to(x.newProcess(must(x.b.AllocXRCDomain())), OpWrite, 0, 8) }, RemoteInvalidRequest,
		},
		"in another protection domain": {func(x *xrcRig, wr *SendWR) { wr.RemoteSRQ = x.processes[1].Number() }, RemoteAccessError},
	} {
		t.Run(cause, func(t *testing.T) {
			x := newXRCRig(virtualRig(t))
			x.a.scramble(1)
			other := x.processes[1]
			other.expect(64, 8)
			other.expect(128, 8)
			bad := x.to(x.processes[0], OpWrite, 0, 8)
			c.spoil(x, &bad)
			x.sender.post(x.to(other, OpSend, 64, 8), bad, x.to(other, OpSend, 128, 8))
			x.drain(&x.sender.sent, Success, c.want, Flushed)
			x.drain(&other.received, Success)
			x.equal("the requests left in the SRQ", len(other.receives), 1)
			x.equal("the events", x.receiver.events, []EventType{EventQPAccessError, EventLastWQE})
			x.same("the target", x.b.mem[:8], make([]byte, 8))
			x.explains(cause)
		})
	}
}

func TestXRCReceiveErrorsGoToTheSRQsCQ(t *testing.T) {
	x := newXRCRig(virtualRig(t))
	p := x.processes[1]
	p.expect(0, 4)
	x.sender.post(x.to(p, OpSend, 0, 8))
	x.drain(&x.sender.sent, RemoteInvalidRequest)
	x.equal("the completion's SRQ", x.drain(&p.received, LocalLengthError)[0].SRQ == p.SRQ, true)

	x = newXRCRig(virtualRig(t), finite)
	x.sender.post(x.to(x.processes[0], OpSend, 0, 8))
	x.pass(clock.Second)
	x.drain(&x.sender.sent, RNRRetryExceeded)
}

func TestXRCSRQEndsInTheMiddleOfAMessage(t *testing.T) {
	x := newXRCRig(virtualRig(t))
	p := x.processes[0]
	p.expect(0, 4096)
	x.a.harm(&link.Fault{Action: link.Lose, Skip: 3, Limit: 1})
	x.sender.post(x.to(p, OpSend, 0, 4096))
	x.ok(errors.Join(p.Destroy(), p.cq.Destroy()))
	x.pass(clock.Second)
	x.drain(&x.sender.sent, RemoteInvalidRequest)
	x.drain(&p.received)
	x.conserved()
}

func TestXRCQPsTalkOnlyToTheirOtherHalf(t *testing.T) {
	for kind, cause := range map[QPType]string{RC: "XRC Send Only arrived at a RC QP", XRCSend: "arrived at an XRC send QP"} {
		r := virtualRig(t)
		from, to := r.a.newEnd(QPConfig{Type: XRCSend}), r.b.newEnd(QPConfig{Type: kind})
		r.connect(from, true, r.b, to.Number())
		r.connect(to, true, r.a, from.Number())
		from.post(SendWR{Op: OpSend})
		r.pass(clock.Second)
		r.drain(&from.sent, RetryExceeded)
		r.explains(cause)
	}
}

func TestXRCQPsNeedOnlyTheAttributesOfTheirHalf(t *testing.T) {
	r := virtualRig(t)
	const path = AttrAddress | AttrMTU | AttrDestQP | AttrRecvPSN
	for qp, masks := range map[*QP][2]AttrMask{
		r.a.newEnd(QPConfig{Type: XRCSend}).QP:      {path, AttrSendPSN | AttrTimeout | AttrRetryCount | AttrRNRRetry | AttrMaxReads},
		must(must(r.a.AllocXRCDomain()).CreateQP()): {path | AttrMaxDestReads | AttrMinRNRTimer, AttrSendPSN | AttrTimeout},
	} {
		attr := QPAttr{MTU: wire.MTU1024, Path: Path{Port: 1}}
		r.ok(qp.Advance(Init, attr, 0))
		for i, mask := range masks {
			attr.State = RTR + State(i)
			for bit := AttrState; bit <= AttrDestQP; bit <<= 1 {
				if mask&bit != 0 && qp.Modify(&attr, AttrState|mask&^bit) == nil {
					t.Errorf("an %v QP reached %v without %v", qp.Type(), attr.State, bit)
				}
			}
			r.ok(qp.Modify(&attr, AttrState|mask))
		}
	}
}

func TestXRCObjectsEndInOrder(t *testing.T) {
	x := newXRCRig(virtualRig(t))
	x.sender.post(x.to(x.processes[0], OpWrite, 0, 8))
	x.equal("ending an SRQ's CQ", errors.Is(x.processes[0].cq.Destroy(), ErrBusy), true)
	for _, destroy := range []func() error{x.processes[0].Destroy, x.receiver.Destroy, x.processes[1].Destroy} {
		x.equal("ending the domain", errors.Is(x.domain.Dealloc(), ErrBusy), true)
		x.ok(destroy())
	}
	x.ok(errors.Join(x.domain.Dealloc(), x.processes[0].cq.Destroy()))
	x.equal("the QPs and SRQs left", x.b.Used()[QPs]+x.b.Used()[SRQs], 0)
}
