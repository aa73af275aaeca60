package link

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ib"
)

// A drain frees all that arrives.
type drain struct{}

func (drain) Receive(_ *Port, t *Train) { t.Free() }
func (drain) PortChanged(*Port, State)  {}

// An outcome is what must not depend on whether links take time.
type outcome struct {
	// packets has the bytes that reached the last port, for each virtual lane. The order among lanes is a matter of timing.
	packets  [wire.VL15 + 1][]byte
	counters [4]Counters
}

// transmitRandomly sends a seed's traffic across two links with a relay between them: a, b, c, d.
func transmitRandomly(t *testing.T, seed uint64, timed bool) (got outcome) {
	x, random := newBench(timed), NewRand(seed)
	var c, d Port
	for _, p := range []*Port{&c, &d} {
		p.Init(x.Env, drain{}, &why.Place{Node: "n"}, 1)
		p.Support(ib.Rate{Width: 4, Speed: []ib.Speed{ib.SDR, ib.QDR, ib.EDR}[seed%3]})
	}
	Connect(&c, &d, 50*clock.Nanosecond)
	x.b.SetOwner(relay{&c})
	x.b.Forwards, c.Forwards = true, true
	ports := [...]*Port{&x.a, &x.b, &c, &d}
	for _, p := range ports {
		p.Advance(Armed)
		p.Advance(Active)
		p.BufferBlocks = (onePacket + 1) << random.IntN(8)
	}
	if random.IntN(2) == 0 {
		c.SetArbitration(Arbitration{High: [ArbitrationEntries]Weight{{0, 40}}, Low: [ArbitrationEntries]Weight{{1, 200}, {2, 9}, {3, 64}}, HighLimit: 1})
	}
	c.OperationalVLs = uint8(3 + random.IntN(2)) // with 3, it discards VL3
	if random.IntN(2) == 0 {
		// The fault draws a number for each packet that it matches. Within one lane, their order is fixed.
		c.AddFault(&Fault{Action: Action(random.IntN(int(Delay))), Chance: 0.2, Seed: seed, Match: func(h *wire.Header, _ []byte) bool { return h.VL == 1 }})
	}
	d.AddTap(&Tap{See: func(_ clock.Time, _ Direction, packet []byte) {
		vl := laneOf(packet)
		got.packets[vl] = append(got.packets[vl], packet...)
	}})

	for i := range 60 {
		vl, packets := wire.VL(random.IntN(4)), 1+random.IntN(12)
		if random.IntN(8) == 0 {
			vl, packets = wire.VL15, 1
		}
		train := x.write(vl, packets)
		if train.PSN = wire.PSN(100 * i); vl != wire.VL15 && random.IntN(8) == 0 {
			train.DLID = wire.MinMulticastLID
		}
		if x.a.Send(train); random.IntN(10) == 0 {
			x.run()
		}
	}
	x.run()
	expect(t, "trains left", x.Trains(), 0)
	for i, p := range ports {
		got.counters[i] = p.Counters
		got.counters[i][XmitWait] = 0 // it counts time, or else stalls
		for vl := range wire.VL15 {
			expect(t, "credits owed", p.Owed(vl), 0)
		}
	}
	return got
}

// laneOf returns a packet's virtual lane. A packet with a flipped bit is of the fault's lane.
func laneOf(packet []byte) wire.VL {
	if !wire.CheckVCRC(packet) {
		return 1
	}
	return wire.VL(packet[0] >> 4)
}

func TestTimedAndUntimedPortsAgree(t *testing.T) {
	for seed := range uint64(100) {
		timed, untimed := transmitRandomly(t, seed, true), transmitRandomly(t, seed, false)
		expect(t, fmt.Sprintf("seed %d: the timed counters", seed), timed.counters, untimed.counters)
		for vl := range timed.packets {
			if !bytes.Equal(timed.packets[vl], untimed.packets[vl]) {
				t.Errorf("seed %d: VL%d carried different packets", seed, vl)
			}
		}
		if len(timed.packets[0]) == 0 {
			t.Errorf("seed %d: nothing arrived", seed)
		}
	}
}

func TestALaneWithNoWeightSendsNothing(t *testing.T) {
	for _, timed := range []bool{true, false} {
		x := newBench(timed)
		x.a.SetArbitration(Arbitration{Low: [ArbitrationEntries]Weight{{0, 0}, {1, 64}}})
		x.a.Send(x.write(0, 2))
		x.a.Send(x.write(1, 1))
		x.run()
		expect(t, fmt.Sprintf("with timed=%v, the packets that arrived", timed), x.b.Counters[RcvPackets], 1)
		expect(t, "the explanation", x.Why.Events(), "[n port 1: packets wait on VL0, which has no weight in the port's arbitration tables]")
	}
}
