package link

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ib"
)

// A sink keeps what arrives, and so keeps its buffer space too.
type sink struct{ trains []*Train }

func (s *sink) Receive(_ *Port, t *Train) { s.trains = append(s.trains, t) }
func (*sink) PortChanged(*Port, State)    {}

func (s *sink) freeAll() {
	for _, t := range s.trains {
		t.Free()
	}
	s.trains = nil
}

type bench struct {
	*Env
	a, b Port
	got  sink
}

func newBench(timed bool) *bench {
	x := &bench{Env: NewEnv(1, timed)}
	for _, p := range []*Port{&x.a, &x.b} {
		p.Init(x.Env, &x.got, &why.Place{Node: "n"}, 1)
		p.Support(ib.Rate{Width: 4, Speed: ib.QDR})
	}
	Connect(&x.a, &x.b, 0)
	x.activate()
	return x
}

func (x *bench) activate() {
	for _, p := range []*Port{&x.a, &x.b} {
		p.Advance(Armed)
		p.Advance(Active)
	}
}

func (x *bench) run() {
	for more := true; more; {
		more = x.Step() || x.Clock.FireNext(clock.Never)
	}
}

// write returns a whole message of count packets, of 1024 bytes but for the last.
func (x *bench) write(vl wire.VL, count int) *Train {
	t := x.NewTrain()
	t.LRH = wire.LRH{VL: vl, DLID: 2, SLID: 1, Next: wire.NextBTH}
	t.BTH = wire.BTH{Opcode: wire.WriteFirst, PSN: wire.PSNMask - 1, AckReq: true}
	last := wire.WriteLastImm
	if count == 1 {
		t.Opcode, last = wire.WriteOnlyImm, wire.WriteOnlyImm
	}
	buf := x.Buffers.Get(1024*count - 3)
	for i := range buf.Data {
		buf.Data[i] = byte(i / 7)
	}
	t.LoadMany(buf, len(buf.Data), 1024, count, last)
	return t
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func packetsOf(trains ...*Train) (all []byte) {
	for _, t := range trains {
		for i := range t.Count {
			all = t.AppendPacket(all, i)
		}
	}
	return all
}

func TestSplitKeepsThePackets(t *testing.T) {
	x := newBench(false)
	for count := 2; count < 6; count++ {
		for n := 1; n < count; n++ {
			train := x.write(0, count)
			want, blocks := packetsOf(train), train.blocks
			expect(t, "length", train.WireLen(), len(want))
			head := train.Split(n)
			if !bytes.Equal(packetsOf(head, train), want) {
				t.Errorf("splitting %d packets at %d changed them", count, n)
			}
			train.measure()
			expect(t, "blocks", head.blocks+train.blocks, blocks)
		}
	}
}

func TestEachPartOfASplitTrainRepaysItsCredits(t *testing.T) {
	x := newBench(false)
	x.a.Send(x.write(0, 5))
	x.run()
	rest := x.got.trains[0]
	rest.Split(2).Free()
	expect(t, "owed for the rest", x.a.Owed(0), rest.blocks)
	rest.Free()
	expect(t, "owed", x.a.Owed(0), 0)
}

func TestCreditsHoldTheSenderBack(t *testing.T) {
	x := newBench(false)
	x.b.BufferBlocks = 40 // two packets of 17 blocks
	x.a.Send(x.write(0, 5))
	x.a.Send(x.write(1, 1))
	x.a.Send(x.write(wire.VL15, 1))
	for _, want := range []int{4, 6, 7} {
		x.run()
		expect(t, "packets", x.b.Counters[RcvPackets], want)
		x.got.freeAll()
	}
	expect(t, "owed, trains, discards", []int{x.a.Owed(0), x.Trains(), int(x.a.Counters[XmitDiscards])}, []int{0, 0, 0})
	expect(t, "words", x.a.Counters[XmitData], (7*(1024+24)+3*(16+4))/4)
}

func TestBlockedLaneIsDiscardedAfterItsLifetime(t *testing.T) {
	x := newBench(false)
	x.b.BufferBlocks, x.a.HOQLife = 20, 10
	x.a.Send(x.write(0, 4))
	x.run()
	expect(t, "discards and time", []any{x.a.Counters[XmitDiscards], x.Clock.Now()}, []any{3, clock.Exponential(10)})
}

func TestCreditsFromBeforeALinkFellAreVoid(t *testing.T) {
	x := newBench(false)
	x.b.BufferBlocks = 20
	x.a.Send(x.write(0, 3))
	x.run()
	x.a.Bounce()
	expect(t, "state, downs, discards", []any{x.b.State, x.b.Counters[LinkDowned], x.a.Counters[XmitDiscards]}, []any{Init, 1, 2})
	x.activate()
	x.got.freeAll()
	x.a.Send(x.write(0, 3))
	x.run()
	expect(t, "packets", x.b.Counters[RcvPackets], 2)
}

func TestStatesGateData(t *testing.T) {
	x := newBench(false)
	x.a.Bounce()
	expect(t, "Init to Active", x.a.Advance(Active), false)
	for _, c := range []struct {
		step func()
		want int
	}{{func() {}, 1}, {func() { x.a.Advance(Armed); x.a.Advance(Active) }, 2}, {func() { x.b.Advance(Armed) }, 4}} {
		c.step()
		x.a.Send(x.write(0, 1))
		x.a.Send(x.write(wire.VL15, 1))
		x.run()
		expect(t, "arrivals", len(x.got.trains), c.want)
	}
}

func TestTraining(t *testing.T) {
	x := newBench(false)
	cable := x.a.Cable()
	x.b.Support(ib.Rate{Width: 12, Speed: ib.DDR})
	x.a.Bounce()
	expect(t, "best common rate", x.a.Rate, "4xDDR")
	cable.SetLimit(ib.Rate{Width: 2})
	expect(t, "limited rate", x.b.Rate, "1xDDR")
	x.a.SetPhysical(Disabled)
	cable.SetCut(true)
	cable.SetCut(false)
	expect(t, "disabled", []any{x.a.Physical, x.b.Physical, x.b.State}, []any{Disabled, Polling, Down})
	x.a.Enabled.Speeds = 1 << ib.QDR
	x.a.SetPhysical(Polling)
	expect(t, "with no common speed", x.a.State, Down)
}

func TestLanesShareByWeight(t *testing.T) {
	for _, c := range []struct {
		tables Arbitration
		want   float64
	}{
		{Arbitration{Low: [ArbitrationEntries]Weight{{0, 153}, {1, 51}}}, 3},
		{Arbitration{High: [ArbitrationEntries]Weight{{0, 255}}, Low: [ArbitrationEntries]Weight{{1, 255}}}, 1},
		{Arbitration{High: [ArbitrationEntries]Weight{{0, 255}}, Low: [ArbitrationEntries]Weight{{1, 255}}, HighLimit: 1}, 4},
	} {
		x := newBench(true)
		x.b.BufferBlocks = 1 << 20
		x.a.SetArbitration(c.tables)
		x.a.Send(x.write(0, 250))
		x.a.Send(x.write(1, 250))
		x.run()
		var packets [2]float64
		for _, train := range x.got.trains[1:241] {
			packets[train.VL]++
		}
		if got := packets[0] / packets[1]; math.Abs(got/c.want-1) > 0.05 {
			t.Errorf("%v gave %.2f to 1, want %v", c.tables, got, c.want)
		}
	}
}

func TestEachCRCCatchesItsFlips(t *testing.T) {
	for _, c := range []struct {
		action   Action
		forwards bool
		arrive   int
		why      string
	}{{Corrupt, true, 0, "bad VCRC"}, {CorruptInside, false, 0, "bad ICRC"}, {CorruptInside, true, 200, ""}} {
		x := newBench(false)
		x.b.Forwards = c.forwards
		good := 0
		x.b.AddTap(&Tap{See: func(_ clock.Time, _ Direction, packet []byte) {
			if wire.CheckVCRC(packet) && wire.CheckICRC(packet) {
				good++
			}
		}})
		x.a.AddFault(&Fault{Action: c.action})
		x.a.Send(x.write(0, 200))
		x.run()
		expect(t, "arrived, errors, seen whole", []int{len(x.got.trains), int(x.b.Counters[RcvErrors]), good}, []int{c.arrive, 200 - c.arrive, 0})
		expect(t, "explained", strings.Contains(fmt.Sprint(x.Why.Events()), c.why), true)
	}
}

func TestBitErrorRate(t *testing.T) {
	x := newBench(false)
	x.a.Cable().SetBitErrorRate(1e-5)
	for range 20 {
		x.a.Send(x.write(0, 250))
		x.run()
		x.got.freeAll()
	}
	// 5,000 packets of 8,400 bits: 403 are hit on average.
	if n := x.b.Counters[RcvErrors]; n < 340 || n > 470 {
		t.Errorf("%d packets were hit", n)
	}
}
