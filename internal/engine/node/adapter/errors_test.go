package adapter_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

// unmapped returns the key of a region that lies beyond the host's memory.
func (h *host) unmapped() uint32 {
	return must(h.pd.Register(Memory{Space: h.space, Addr: 1 << 40, IOVA: base, Len: 1 << 20, Access: allAccess})).Key()
}

// Each bad request stands between a good read and a good write.
func TestFailedRequests(t *testing.T) {
	type setup func(r *rig, y *end, wr *SendWR)
	for _, c := range []struct {
		op     Op
		n      int
		setup  setup
		status Status
		why    string
		events []EventType
		recv   []Status
	}{
		{OpWrite, 64, func(_ *rig, _ *end, wr *SendWR) { wr.SGEs[0].LKey++ }, LocalProtectionError, "which no region has", nil, nil},
		{OpSend, 64, func(r *rig, _ *end, wr *SendWR) { wr.SGEs = r.a.sge(len(r.a.mem)-60, 64) }, LocalProtectionError, "ends 4 bytes past the end", nil, nil},
		{OpRead, 64, func(r *rig, _ *end, wr *SendWR) { wr.SGEs[0].LKey = r.a.register(0, 64, 0).Key() }, LocalProtectionError, "without LOCAL_WRITE", nil, nil},
		{OpWrite, 64, func(r *rig, _ *end, wr *SendWR) {
			wr.SGEs[0].LKey = must(must(r.a.AllocPD()).Register(r.a.region.Memory())).Key()
		}, LocalProtectionError, "another protection domain", nil, nil},
		{OpWrite, 64, func(r *rig, _ *end, wr *SendWR) { wr.SGEs[0].LKey = r.a.unmapped() }, LocalProtectionError, "no longer mapped", nil, nil},
		{OpRead, 64, func(r *rig, _ *end, wr *SendWR) { wr.SGEs[0].LKey = r.a.unmapped() }, LocalProtectionError, "no longer mapped", nil, nil},
		{OpFetchAdd, 4, func(*rig, *end, *SendWR) {}, LocalLengthError, "exactly 8 bytes", nil, nil},
		{Op(12), 4, func(*rig, *end, *SendWR) {}, LocalQPOperationError, "not possible", nil, nil},
		{OpSend, 4, func(_ *rig, _ *end, wr *SendWR) { wr.Malformed = "99 SGEs" }, LocalQPOperationError, "99 SGEs", nil, nil},
		{OpWrite, 4096, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.register(0, 4000, allAccess).Key() }, RemoteAccessError,
			"b QP 0x11: write of 4096 bytes ends 96 bytes past the end of region", []EventType{EventQPAccessError}, nil},
		{OpWrite, 64, func(_ *rig, _ *end, wr *SendWR) { wr.RKey ^= 1 }, RemoteAccessError, "which no region or window has", []EventType{EventQPAccessError}, nil},
		{OpRead, 64, func(_ *rig, _ *end, wr *SendWR) { wr.RemoteAddr-- }, RemoteAccessError, "starts 1 bytes before", []EventType{EventQPAccessError}, nil},
		{OpRead, 64, func(_ *rig, _ *end, wr *SendWR) { wr.RemoteAddr = 1<<64 - 8 }, RemoteAccessError, "past the end", []EventType{EventQPAccessError}, nil},
		{OpRead, 64, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.register(0, 64, LocalWrite|RemoteWrite).Key() }, RemoteAccessError,
			"does not allow REMOTE_READ", []EventType{EventQPAccessError}, nil},
		{OpWrite, 64, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.register(0, 64, RemoteRead).Key() }, RemoteAccessError,
			"does not allow REMOTE_WRITE", []EventType{EventQPAccessError}, nil},
		{OpWrite, 64, func(r *rig, _ *end, wr *SendWR) {
			wr.RKey = must(must(r.b.AllocPD()).Register(r.b.region.Memory())).Key()
		}, RemoteAccessError, "another protection domain", []EventType{EventQPAccessError}, nil},
		{OpFetchAdd, 8, func(r *rig, y *end, _ *SendWR) { r.ok(y.Modify(&QPAttr{Access: RemoteRead}, AttrAccess)) }, RemoteInvalidRequest,
			"access flags lack REMOTE_ATOMIC", []EventType{EventQPRequestError}, nil},
		{OpWrite, 8, func(r *rig, y *end, _ *SendWR) { r.ok(y.Modify(&QPAttr{Access: RemoteRead}, AttrAccess)) }, RemoteInvalidRequest,
			"access flags lack REMOTE_WRITE", []EventType{EventQPRequestError}, nil},
		{OpFetchAdd, 8, func(_ *rig, _ *end, wr *SendWR) { wr.RemoteAddr += 4 }, RemoteInvalidRequest, "not aligned", []EventType{EventQPRequestError}, nil},
		{OpWrite, 64, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.unmapped() }, RemoteAccessError, "no longer mapped", []EventType{EventQPAccessError}, nil},
		{OpRead, 64, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.unmapped() }, RemoteAccessError, "no longer mapped", []EventType{EventQPAccessError}, nil},
		{OpFetchAdd, 8, func(r *rig, _ *end, wr *SendWR) { wr.RKey = r.b.unmapped() }, RemoteAccessError, "no longer mapped", []EventType{EventQPAccessError}, nil},
		{OpSend, 5000, func(_ *rig, y *end, _ *SendWR) { y.expect(0, 4999); y.expect(0, 8) }, RemoteInvalidRequest, "too short", nil, []Status{LocalLengthError, Flushed}},
		{OpSend, 8, func(_ *rig, y *end, _ *SendWR) { y.receives = recvList{{SGEs: []SGE{{Len: 8}}}} }, RemoteOperationError, "L_Key 0x0", nil, []Status{LocalProtectionError}},
		{OpSend, 8, func(r *rig, y *end, _ *SendWR) {
			y.receives = recvList{{SGEs: []SGE{{Addr: base, Len: 8, LKey: r.b.unmapped()}}}, {}}
		}, RemoteOperationError, "no longer mapped", nil, []Status{LocalProtectionError, Flushed}},
	} {
		t.Run(c.op.String()+" "+c.why, func(t *testing.T) {
			r := virtualRig(t)
			x, y := r.pair(RC)
			bad := r.rdma(c.op, 0, c.n)
			c.setup(r, y, &bad)
			x.post(r.rdma(OpRead, 0, 600_000), bad, r.rdma(OpWrite, 0, 8))
			r.Run()
			r.drain(&x.sent, Success, c.status, Flushed)
			r.drain(&y.received, c.recv...)
			r.explains(c.why)
			r.equal("responder's events", y.events, c.events)
			r.equal("states", []bool{x.State() == Error, y.State() == Error}, []bool{true, c.status >= RemoteInvalidRequest})
			r.equal("slots given back", x.sends.retired, 3)
			r.conserved()
		})
	}
}

func TestAQPWithoutTheRightFindsTheRequestInvalid(t *testing.T) {
	for op, right := range map[Op]Access{OpRead: RemoteRead, OpCompareSwap: RemoteAtomic, OpAtomicWrite: RemoteWrite, OpWriteImm: RemoteWrite} {
		r := virtualRig(t)
		x, y := r.pair(RC, func(a *QPAttr) { a.Access &^= right })
		x.post(r.rdma(op, 0, 8))
		r.drain(&x.sent, RemoteInvalidRequest)
		r.equal("events", y.events, []EventType{EventQPRequestError})
		r.explains("the QP's access flags lack " + right.String())
	}
}

func TestAKeyIsCheckedOnlyIfBytesGoThroughIt(t *testing.T) {
	r := virtualRig(t)
	x, y := r.pair(RC)
	bad, empty := SGE{Len: 64, LKey: 1}, SGE{LKey: 1}
	y.receives = recvList{{SGEs: []SGE{bad}}, {SGEs: []SGE{bad}}, {SGEs: []SGE{empty, r.b.sge(0, 8)[0], bad}}}
	x.post(SendWR{Op: OpSend}, SendWR{Op: OpWriteImm, RKey: 1}, SendWR{Op: OpSend, SGEs: append(r.a.sge(0, 8), empty)},
		SendWR{Op: OpWrite, SGEs: []SGE{empty}, RKey: 1}, SendWR{Op: OpRead, SGEs: []SGE{empty}, RKey: 1})
	r.drain(&x.sent, Success, Success, Success, Success, Success)
	r.drain(&y.received, Success, Success, Success)

	from, to := r.a.datagramEnd(UD), r.b.datagramEnd(UD)
	to.receives = recvList{{SGEs: []SGE{bad}}, {SGEs: []SGE{bad}}}
	wr := SendWR{Op: OpSend, AH: must(r.a.pd.CreateAH(1, node.Address{DLID: r.b.Ports[1].LID})), RemoteQPN: to.Number(), RemoteQKey: testQKey}
	from.post(wr)
	wr.SGEs = r.a.sge(0, 1)
	from.post(wr)
	r.drain(&to.received, Success, LocalProtectionError)
}

func TestPulledCableEndsInRetryExceeded(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC, func(a *QPAttr) { a.RetryCount = 3 })
	x.expect(0, 8)
	r.b.Ports[1].Cable().SetCut(true)
	x.post(r.rdma(OpWrite, 0, 8), r.rdma(OpWrite, 0, 8))
	r.Run()
	r.drain(&x.sent, RetryExceeded, Flushed)
	r.drain(&x.received, Flushed)
	r.equal("packets sent", r.a.Ports[1].Counters[link.XmitPackets], 2*4)
	r.equal("time, in timeouts", r.Clock.Now()/clock.Exponential(10), clock.Time(1+2+4+4))
	r.explains("s3 port 2: the link is down")

	x.expect(0, 8)
	x.post(r.rdma(OpWrite, 0, 8))
	r.drain(&x.sent, Flushed)
	r.drain(&x.received, Flushed)
}

func TestRNRDelayOutlastsTheACKTimeout(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC, func(a *QPAttr) { a.Path.Timeout, a.MinRNRTimer, a.RNRRetry = 1, 20, 2 })
	x.post(r.rdma(OpSend, 0, 8))
	delay := 10240 * clock.Microsecond
	r.pass(delay - 1)
	r.equal("packets before the delay ends", r.a.Ports[1].Counters[link.XmitPackets], 1)
	r.Run()
	r.drain(&x.sent, RNRRetryExceeded)
	r.equal("packets", r.a.Ports[1].Counters[link.XmitPackets], 3)
	r.equal("time", r.Clock.Now(), 2*delay)
}

func TestEndlessRNRIsCheapAndEnds(t *testing.T) {
	for _, op := range []Op{OpSend, OpWriteImm} {
		r := virtualRig(t)
		r.a.scramble(5)
		x, y := r.pair(RC, func(a *QPAttr) { a.MinRNRTimer = 1 })
		x.post(r.rdma(op, 0, 3000), r.rdma(op, 0, 8))
		r.pass(10 * clock.Second)
		if n := r.b.Ports[1].Counters[link.XmitPackets]; n > 600 {
			t.Errorf("%d NAKs in 10 s", n)
		}
		y.expect(0, 3000)
		r.pass(clock.Second)
		r.drain(&x.sent, Success)
		r.same("message", r.b.mem[:3000], r.a.mem[:3000])
		r.ok(x.Destroy())
		r.Run()
		r.drain(&x.sent)
		r.conserved()
	}
}

func TestWithoutCreditsOnePacketIsRisked(t *testing.T) {
	r := virtualRig(t)
	x, y := r.pair(RC)
	y.expect(0, 8)
	x.post(r.rdma(OpSend, 0, 8))
	x.post(r.rdma(OpSend, 0, 100_000), r.rdma(OpSend, 0, 100_000))
	r.equal("packets", r.a.Ports[1].Counters[link.XmitPackets], 2)
}

func TestTooManyReadsAreRefused(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC, func(a *QPAttr) { a.MaxReads, a.MaxDestReads = 3, 2 })
	read := r.rdma(OpRead, 0, 5000)
	x.post(read, read, read)
	r.drain(&x.sent, Success, Success, RemoteInvalidRequest)
	r.explains("max_dest_rd_atomic")

	x, _ = r.pair(RC, func(a *QPAttr) { a.MaxReads, a.MaxDestReads = 2, 2 })
	x.post(read, read, read)
	r.drain(&x.sent, Success, Success, Success)
}

func TestUnequalMTUsAreExplained(t *testing.T) {
	r := virtualRig(t)
	x, y := r.a.newEnd(QPConfig{Type: RC}), r.b.newEnd(QPConfig{Type: RC})
	r.connect(x, true, r.b, y.Number())
	r.connect(y, true, r.a, x.Number(), func(a *QPAttr) { a.MTU = wire.MTU2048 })
	x.post(r.rdma(OpWrite, 0, 5000))
	r.drain(&x.sent, RemoteInvalidRequest)
	r.explains("the path MTU is 2048")
}

func TestPartitions(t *testing.T) {
	r := virtualRig(t)
	r.a.Ports[1].SetPKeys(1, []wire.PKey{0x8001, 0x0002, 0x8003})
	r.b.Ports[1].SetPKeys(1, []wire.PKey{0x0001, 0x0002, 0x8004})
	for index, want := range []Status{Success, Success, RetryExceeded, RetryExceeded} {
		x, _ := r.pair(RC, func(a *QPAttr) { a.Path.PKeyIndex, a.RetryCount = uint16(index), 0 })
		x.post(r.rdma(OpWrite, 0, 8))
		r.Run()
		r.drain(&x.sent, want)
	}
	r.equal("violations", r.b.Ports[1].PKeyViolations, 2)
	r.explains("both are limited members")
	r.explains("different partitions")
}

func TestRefusedModifySaysWhy(t *testing.T) {
	r := virtualRig(t)
	e := r.a.newEnd(QPConfig{Type: RC})
	toInit := AttrState | AttrPKeyIndex | AttrPort | AttrAccess
	for _, c := range []struct {
		attr QPAttr
		mask AttrMask
		why  string
	}{
		{QPAttr{State: RTS}, AttrState, "from RESET to RTS: there is no such transition"},
		{QPAttr{State: Error}, AttrState, "from RESET to ERR: there is no such transition"},
		{QPAttr{State: Init}, toInit &^ AttrAccess, "lacks IBV_QP_ACCESS_FLAGS"},
		{QPAttr{State: Init}, toInit | AttrQKey, "has IBV_QP_QKEY"},
		{QPAttr{State: Init, Path: Path{Port: 3}}, toInit, "no port 3"},
		{QPAttr{State: Init, Path: Path{Port: 1, PKeyIndex: 128}}, toInit, "P_Key index 128"},
		{QPAttr{State: 99}, AttrState, "no such transition"},
	} {
		if err := e.Modify(&c.attr, c.mask); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), c.why) {
			t.Errorf("got %v, want %q", err, c.why)
		}
		r.explains(c.why)
		r.equal("state", e.State(), Reset)
	}
}
