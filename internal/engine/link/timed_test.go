package link

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// onePacket is the credits that a single write takes.
const onePacket = 17

func (x *bench) runUntil(when clock.Time) {
	for more := true; more; {
		more = x.Step() || x.Clock.FireNext(when)
	}
	x.Clock.Advance(when)
}

func TestXmitWaitCountsSymbolTimes(t *testing.T) {
	x := newBench(true)
	x.b.BufferBlocks, x.a.cable.Delay = onePacket, 500*clock.Nanosecond
	first := x.write(0, 1)
	sent := x.a.Span(first.WireLen())
	x.a.Send(first)
	x.a.Send(x.write(0, 1))
	x.a.Send(x.write(wire.VL15, 1))
	x.runUntil(10 * clock.Microsecond)
	expect(t, "what passed a lane without credits", []wire.VL{x.got.trains[0].VL, x.got.trains[1].VL}, []wire.VL{0, wire.VL15})
	x.got.freeAll()
	x.run()
	// The credits take 2 ns to send and 500 to cross, and a symbol of QDR takes 1.
	waited := 10502*clock.Nanosecond - 2*sent
	expect(t, "the time stalled", x.a.Usage().Stalled, waited)
	expect(t, "PortXmitWait", x.a.Counters[XmitWait], int(waited/clock.Nanosecond))
	expect(t, "the packets that came after", len(x.got.trains), 1)
}

func TestSwitchLifetimeDiscardsWhatWaitedTooLong(t *testing.T) {
	for wait, want := range map[clock.Time]int{3700 * clock.Nanosecond: 0, 3900 * clock.Nanosecond: 1} {
		x := newBench(true)
		x.b.SwitchLife = 0 // 4.096 µs
		x.a.Send(x.write(0, 1))
		x.run()
		relayed := x.got.trains[0]
		x.got.trains = nil
		x.runUntil(x.Clock.Now() + wait)
		x.b.Send(x.write(0, 1))
		x.b.Send(relayed)
		x.runUntil(x.Clock.Now() + clock.Microsecond)
		// It also waits 0.27 µs for the packet ahead.
		expect(t, "discards after "+wait.String(), *x.b.Counter(SwitchLifetimeDiscards), want)
	}
}

func TestOnlyARootOfCongestionMarks(t *testing.T) {
	for _, c := range []struct {
		marking Marking
		buffer  int
		want    int
	}{
		{Marking{Threshold: 15}, 64, 14}, // the first leaves before there is a queue, and the last five leave a short one
		{Marking{Threshold: 15, Rate: 1}, 64, 7},
		{Marking{Threshold: 15, PacketSize: onePacket + 1}, 64, 0},
		{Marking{Threshold: 8}, 64, 0},
		{Marking{}, 64, 0},
		{Marking{Threshold: 15}, 1, 0},
		{Marking{Threshold: 15, Victim: true}, 1, 14},
	} {
		x := newBench(true)
		x.a.BufferBlocks, x.b.BufferBlocks = 64*onePacket, c.buffer*onePacket
		x.a.SetMarking(c.marking)
		for range 20 {
			x.a.Send(x.write(0, 1))
		}
		marked := 0
		for x.run(); len(x.got.trains) > 0; x.run() {
			for _, train := range x.got.trains {
				if train.FECN {
					marked++
				}
			}
			x.got.freeAll()
		}
		if marked != c.want || x.a.Usage().Marked != marked {
			t.Errorf("%+v, with a buffer of %d packets: %d marked, want %d", c.marking, c.buffer, marked, c.want)
		}
	}
}
