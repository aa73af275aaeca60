package adapter_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/softib/softib/internal/limitstest"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	. "github.com/softib/softib/internal/engine/node/adapter" //nolint:revive // the tests read as verbs do
	"github.com/softib/softib/internal/engine/wire"
)

func TestEachSizeAtEachMTU(t *testing.T) {
	r := newRig(t, fabric.Options{Virtual: true}, 600_000)
	r.a.scramble(1)
	for mtu := wire.MTU256; mtu <= wire.MTU4096; mtu++ {
		for _, kind := range []QPType{RC, UC} {
			x, y := r.pair(kind, func(a *QPAttr) { a.MTU = mtu })
			m := mtu.Bytes()
			for _, n := range []int{0, 1, m - 1, m, m + 1, 2*m + 1, 550_001} {
				for _, op := range []Op{OpSend, OpSendImm, OpWrite, OpWriteImm, OpRead} {
					if op != OpRead || kind == RC {
						r.transfer(x, y, op, n, max((n+m-1)/m, 1))
					}
				}
			}
		}
	}
	r.conserved()
}

func (r *rig) transfer(x, y *end, op Op, n, packets int) {
	name := fmt.Sprintf("%v %v of %d", x.Type(), op, n)
	from, to := r.a, r.b
	if op == OpRead {
		from, to = to, from
		copy(from.mem[:n+2], to.mem)
	}
	clear(to.mem[:n+2])
	before := to.Ports[1].Counters[link.RcvPackets]
	wr := r.rdma(op, 1, n)
	wr.Imm = 0xA1B2C3D4
	consumes := op != OpWrite && op != OpRead
	if consumes {
		y.expect(1, n)
	}
	x.post(wr)
	r.equal(name+": length", r.drain(&x.sent, Success)[0].Len, n)
	r.same(name, to.mem[:n+2], slices.Concat([]byte{0}, from.mem[1:n+1], []byte{0}))
	r.equal(name+": packets", to.Ports[1].Counters[link.RcvPackets]-before, packets)
	if consumes {
		c := r.drain(&y.received, Success)[0]
		r.equal(name+": received", c.Len, n)
		r.equal(name+": immediate", c.Flags == WithImm && c.Imm == wr.Imm, op != OpSend)
	}
	r.drain(&y.received)
}

func TestScatterGatherAndInline(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(2)
	x, y := r.pair(RC, func(a *QPAttr) { a.MTU = wire.MTU256 })
	pieces := slices.Concat(r.b.sge(9000, 7), r.b.sge(0, 0), r.b.sge(100, 2000))
	y.receives = recvList{{SGEs: pieces}, {SGEs: r.b.sge(20000, 1000)}}
	inline := slices.Clone(r.a.mem[:700])
	x.post(SendWR{Op: OpSend, SGEs: slices.Concat(r.a.sge(500, 300), []SGE{{}}, r.a.sge(5, 1000))}, SendWR{Op: OpSend, Flags: Inline, Data: inline})
	r.drain(&y.received, Success, Success)
	r.same("gathered", slices.Concat(r.b.mem[9000:9007], r.b.mem[100:1393]), slices.Concat(r.a.mem[500:800], r.a.mem[5:1005]))
	r.same("inline", r.b.mem[20000:20700], inline)
}

func TestOnlyAPeersDataCountsAsAnArrival(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC)
	x.post(r.rdma(OpRead, 0, 8))
	r.equal("arrivals after a read", r.a.Arrivals+r.b.Arrivals, 0)
	x.post(r.rdma(OpWrite, 0, 8))
	r.drain(&x.sent, Success, Success)
	r.equal("arrivals at the writer", r.a.Arrivals, 0)
	r.equal("arrivals at its peer", r.b.Arrivals, 1)
}

func TestLargestMessage(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC, func(a *QPAttr) { a.MTU = wire.MTU256 })
	most, vast := uint32(limitstest.Most("Message", "2 GiB")), Memory{Len: 1 << 33, Access: allAccess}
	local, remote := must(r.a.pd.Register(vast)).Key(), must(r.b.pd.Register(vast)).Key()
	for _, op := range []Op{OpWrite, OpRead, OpRead} {
		x.post(SendWR{Op: op, SGEs: []SGE{{Len: most, LKey: local}}, RKey: remote})
	}
	x.post(SendWR{Op: OpWrite, SGEs: []SGE{{Len: most + 1, LKey: local}}, RKey: remote})
	r.drain(&x.sent, Success, Success, Success, LocalLengthError)
	r.equal("packets", r.b.Ports[1].Counters[link.RcvPackets], 1<<23+2)
	r.conserved()
}

func TestAtomicsRunOnceThoughAResponseIsLost(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC)
	binary.NativeEndian.PutUint64(r.b.mem, 40)
	lost := r.b.harm(&link.Fault{Action: link.Lose, Limit: 2})
	add, swap, miss := r.rdma(OpFetchAdd, 0, 8), r.rdma(OpCompareSwap, 0, 8), r.rdma(OpCompareSwap, 0, 8)
	add.SwapAdd = 2
	swap.SGEs, swap.Compare, swap.SwapAdd = r.a.sge(8, 8), 42, 7
	miss.SGEs, miss.Compare, miss.SwapAdd = r.a.sge(16, 8), 42, 9
	x.post(add, swap, miss)
	r.Run()
	r.drain(&x.sent, Success, Success, Success)
	word := binary.NativeEndian.Uint64
	r.equal("old values, new value, losses", []uint64{word(r.a.mem), word(r.a.mem[8:]), word(r.a.mem[16:]), word(r.b.mem), uint64(lost.Hits)}, []int{40, 42, 7, 7, 2})
}

func TestAtomicWriteAndFlush(t *testing.T) {
	r := virtualRig(t)
	x, _ := r.pair(RC)
	write := SendWR{Op: OpAtomicWrite, RemoteAddr: base + 8, RKey: r.b.region.Key(), SwapAdd: 0x0102030405060708}
	flush := SendWR{Op: OpFlush, RemoteAddr: base, RKey: write.RKey, FlushLen: 64, Placement: 1}
	barred := flush
	barred.RKey = r.b.register(0, 64, LocalWrite|RemoteWrite).Key()
	x.post(write, flush, barred)
	done := r.drain(&x.sent, Success, Success, RemoteAccessError)
	r.equal("opcodes", []CompletionOp{done[0].Op, done[1].Op}, []CompletionOp{DidAtomicWrite, DidFlush})
	r.equal("word", binary.NativeEndian.Uint64(r.b.mem[8:]), write.SwapAdd)
}

func TestFenceWaitsForRead(t *testing.T) {
	r := virtualRig(t)
	r.b.scramble(3)
	x, _ := r.pair(RC)
	back := r.rdma(OpWrite, 0, 5000)
	back.RemoteAddr, back.Flags = base+10000, Fence
	x.post(r.rdma(OpRead, 0, 5000), back)
	r.drain(&x.sent, Success, Success)
	r.same("written back", r.b.mem[10000:15000], r.b.mem[:5000])
}

func TestLoopbackStaysInsideTheAdapter(t *testing.T) {
	r := virtualRig(t)
	r.a.scramble(4)
	x, y := r.a.newEnd(QPConfig{Type: RC}), r.a.newEnd(QPConfig{Type: RC})
	r.connect(x, true, r.a, y.Number())
	r.connect(y, true, r.a, x.Number())
	y.expect(500_000, 400_000)
	x.post(r.rdma(OpSend, 0, 400_000))
	r.drain(&x.sent, Success)
	r.same("message", r.a.mem[500_000:900_000], r.a.mem[:400_000])
	r.equal("packets on the cable", r.a.Ports[1].Counters[link.XmitPackets], 0)
}

func TestEachLIDOfTheRangeIsAccepted(t *testing.T) {
	r := virtualRig(t)
	for bits := range uint8(4) {
		x, y := r.pair(RC, func(a *QPAttr) { a.Path.DLID, a.Path.PathBits = a.Path.DLID+wire.LID(bits), bits })
		y.expect(0, 8)
		x.post(r.rdma(OpSend, 0, 8))
		c := r.drain(&y.received, Success)[0]
		r.equal("SLID and path bits", []int{int(c.SLID), int(c.PathBits)}, []uint8{4 + bits, bits})
	}
}

func (e *end) repeat(wrs []SendWR) {
	r := e.host.rig
	r.Enter()
	e.sends, e.sent.list = sendList{list: wrs}, e.sent.list[:0]
	e.Doorbell()
	r.Leave()
	if wrs[0].SGEs[0].Len > 8 {
		r.Quiesce() // a long transfer may end on the second core
	}
}

func TestMessagesAllocateNothing(t *testing.T) {
	r := newRig(t, fabric.Options{}, 1<<20)
	x, y := r.pair(RC, func(a *QPAttr) { a.Path.Timeout = 20 })
	wrs := []SendWR{r.rdma(OpWrite, 0, 1<<20), r.rdma(OpRead, 0, 9000), r.rdma(OpFetchAdd, 0, 8), {Op: OpSend, Flags: Inline, Data: []byte{1}}}
	receives := recvList{{SGEs: r.b.sge(0, 8)}}
	allocations := testing.AllocsPerRun(50, func() {
		y.receives, y.received.list = receives, y.received.list[:0]
		x.repeat(wrs)
	})
	r.drain(&x.sent, Success, Success, Success, Success)
	r.equal("allocations", allocations, 0)
}

// BenchmarkWrite measures the engine alone: a write and its ACK across three switches.
func BenchmarkWrite(b *testing.B) {
	for _, n := range []int{8, 64 << 10, 1 << 20} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := newRig(b, fabric.Options{}, 1<<20)
			x, _ := r.pair(RC, func(a *QPAttr) { a.MTU, a.Path.Timeout = wire.MTU4096, 20 })
			wrs := []SendWR{r.rdma(OpWrite, 0, n)}
			b.SetBytes(int64(n))
			b.ReportAllocs()
			for b.Loop() {
				x.repeat(wrs)
			}
			r.Quiesce()
			r.drain(&x.sent, Success)
		})
	}
}
