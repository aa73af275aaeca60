package adapter_test

import (
	"testing"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

func (r *rig) datagram(to wire.QPN, address node.Address, n int) SendWR {
	return SendWR{Op: OpSend, SGEs: r.a.sge(0, n), AH: must(r.a.pd.CreateAH(1, address)), RemoteQPN: to, RemoteQKey: testQKey}
}

func TestUnreliableDatagrams(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(7)
	x, y := r.a.datagramEnd(UD), r.b.datagramEnd(UD)
	local := node.Address{DLID: 8, SL: 3}
	global := node.Address{DLID: 8, Global: true, DGID: r.b.Ports[1].GID(0), FlowLabel: 77}
	wrongKey := r.datagram(y.Number(), local, 8)
	wrongKey.RemoteQKey++
	y.expect(0, 4136)
	y.expect(5000, 140)
	x.post(wrongKey, r.datagram(y.Number(), local, 4096), r.datagram(y.Number(), global, 100), r.datagram(y.Number(), local, 8))
	r.drain(&x.sent, Success, Success, Success, Success)
	got := r.drain(&y.received, Success, Success)
	r.equal("first", []any{got[0].Len, got[0].SrcQP, got[0].SLID, got[0].SL, got[0].Flags, got[1].Flags}, []any{4136, x.Number(), 4, 3, 0, WithGRH})
	r.same("payload", r.b.mem[40:4136], r.a.mem[:4096])
	var grh wire.GRH
	grh.Parse(r.b.mem[5000:])
	r.equal("GRH", grh, wire.GRH{SGID: r.a.Ports[1].GID(0), DGID: global.DGID, FlowLabel: 77})
	r.equal("violations", r.b.Ports[1].QKeyViolations, 1)
	r.explains("no receive request was posted")

	x.post(r.datagram(y.Number(), local, 4097), r.datagram(y.Number(), local, 8))
	r.drain(&x.sent, LocalLengthError, Flushed)
	r.equal("state", x.State(), SQE)
	x.setState(RTS)
	y.expect(0, 47)
	x.post(r.datagram(y.Number(), local, 8))
	r.drain(&x.sent, Success)
	r.drain(&y.received, LocalLengthError)
	r.conserved()
}

func TestMulticastReachesEachMemberOnce(t *testing.T) {
	r := virtualRig(t)
	gid := wire.GID{0xFF, 0x12, 15: 1}
	ends := []*end{r.a.datagramEnd(UD), r.b.datagramEnd(UD), r.b.datagramEnd(UD), r.b.datagramEnd(UD)}
	for _, e := range ends {
		r.ok(e.Attach(gid, groupLID))
		r.ok(e.Attach(gid, groupLID))
		e.expect(0, 100)
		e.expect(0, 100)
	}
	r.ok(ends[3].Detach(gid))
	ends[0].post(r.datagram(wire.MulticastQPN, node.Address{DLID: groupLID, Global: true, DGID: gid}, 8))
	for _, e := range ends[:3] {
		r.drain(&e.received, Success)
	}
	r.drain(&ends[3].received)
	r.equal("counted", r.b.Ports[1].Counters[link.MulticastRcvPackets], 1)
	r.conserved()
}

func TestUnreliableConnectionLosesWholeMessages(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(8)
	x, y := r.pair(UC)
	r.a.harm(&link.Fault{Action: link.Lose, Skip: 1, Limit: 1})
	y.expect(0, 3000)
	y.expect(3000, 3000)
	x.post(r.rdma(OpSend, 0, 3000), r.rdma(OpSend, 4000, 2500))
	r.drain(&x.sent, Success, Success)
	c := r.drain(&y.received, Success)[0]
	r.equal("request and length", []any{c.ID, c.Len}, []int{0, 2500})
	r.same("message", r.b.mem[:2500], r.a.mem[4000:6500])
}

func TestRawDatagrams(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(9)
	for _, kind := range []QPType{RawIPv6, RawEthertype} {
		x, y := r.a.datagramEnd(kind), r.b.datagramEnd(kind)
		wr := r.datagram(0, node.Address{DLID: 8}, 62)
		wr.Ethertype = 0x0806
		y.expect(0, 64)
		x.post(wr)
		c := r.drain(&y.received, Success)[0]
		r.equal("length, Ethertype", []any{c.Len, c.Ethertype == 0x0806}, []any{64, kind == RawEthertype})
		r.same("payload", r.b.mem[:64], append(r.a.mem[:62:62], 0, 0))
	}
	r.conserved()
}

// contexts returns a's end of a connected pair of contexts.
func (r *rig) contexts() *EEC {
	near, far := must(r.a.CreateEEC(0)), must(r.b.CreateEEC(0))
	r.connect(near, true, r.b, wire.QPN(far.Number()), func(a *QPAttr) { a.RNRRetry = 1 })
	r.connect(far, true, r.a, wire.QPN(near.Number()))
	return near
}

func TestReliableDatagrams(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(10)
	eec := r.contexts()
	x1, x2, y1, y2 := r.a.datagramEnd(RD), r.a.datagramEnd(RD), r.b.datagramEnd(RD), r.b.datagramEnd(RD)
	to := func(y *end, op Op, offset, n int) SendWR {
		wr := r.rdma(op, offset, n)
		wr.EEC, wr.RemoteQPN, wr.RemoteQKey = eec, y.Number(), testQKey
		return wr
	}
	r.a.harm(&link.Fault{Action: link.Lose, Chance: 0.1, Seed: 1})
	r.b.harm(&link.Fault{Action: link.Lose, Chance: 0.1, Seed: 2})
	y1.expect(0, 10_000)
	y2.expect(10_000, 10_000)
	x1.post(to(y1, OpSend, 0, 10_000), to(y2, OpWrite, 20_000, 10_000), to(y1, OpRead, 0, 5000))
	x2.post(to(y2, OpSend, 10_000, 10_000), to(y2, OpFetchAdd, 40_000, 8))
	r.Run()
	r.drain(&x1.sent, Success, Success, Success)
	r.drain(&x2.sent, Success, Success)
	r.equal("senders", []wire.QPN{r.drain(&y1.received, Success)[0].SrcQP, r.drain(&y2.received, Success)[0].SrcQP}, []wire.QPN{x1.Number(), x2.Number()})
	r.same("messages", r.b.mem[:30_000], r.a.mem[:30_000])

	// Each failure stops its own QP, and the context goes on.
	wrongQKey, wrongRKey, noContext := to(y1, OpSend, 0, 5000), to(y1, OpWrite, 0, 5000), to(y1, OpWrite, 0, 8)
	wrongQKey.RemoteQKey, wrongRKey.RKey, noContext.EEC = 1, 1, nil
	for want, wr := range map[Status]SendWR{
		RemoteInvalidRDRequest: wrongQKey, RemoteAccessError: wrongRKey, RNRRetryExceeded: to(y1, OpSend, 0, 5000), InvalidEECNumber: noContext,
	} {
		x1.post(wr, to(y1, OpWrite, 0, 8))
		x2.post(to(y1, OpWrite, 0, 5000))
		r.Run()
		r.drain(&x1.sent, want, Flushed)
		r.drain(&x2.sent, Success)
		x1.setState(RTS)
	}

	r.b.Ports[1].Cable().SetCut(true)
	x1.post(to(y1, OpWrite, 0, 8))
	x2.post(to(y1, OpWrite, 0, 8))
	r.Run()
	r.drain(&x1.sent, RetryExceeded)
	r.drain(&x2.sent, InvalidEECState)
	r.conserved()
}
