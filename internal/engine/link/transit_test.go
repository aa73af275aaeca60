package link

import (
	"testing"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/wire"
)

// keepBusy queues a copy that nobody runs, as if the processor were far behind.
func (x *bench) keepBusy() { x.DMA.Submit(new(dma.Channel), new(dma.Op)) }

// A relay sends all that arrives out of one port.
type relay struct{ out *Port }

func (r relay) Receive(_ *Port, t *Train) { r.out.Send(t) }
func (relay) PortChanged(*Port, State)    {}

func (x *bench) sendFor(exchange *Exchange, p *Port, packets int) {
	train := x.write(0, packets)
	train.SetExchange(exchange)
	p.Send(train)
}

func TestWhatIsInTransit(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*bench)
		want    bool
	}{
		"being placed":           {func(*bench) {}, true},
		"behind a slow receiver": {func(x *bench) { x.a.Send(x.write(0, 2)) }, true},
		"lost":                   {func(x *bench) { x.a.AddFault(&Fault{Action: Lose}) }, false},
		"delayed by a fault":     {func(x *bench) { x.a.AddFault(&Fault{Action: Delay, Delay: clock.Second}) }, false},
		"in a lane with no turn": {func(x *bench) { x.a.SetArbitration(Arbitration{Low: [ArbitrationEntries]Weight{{1, 9}}}) }, false},
		"behind a loop of credits": {func(x *bench) {
			x.a.SetOwner(relay{&x.a})
			x.b.SetOwner(relay{&x.b})
			x.a.Send(x.write(0, 2))
			x.b.Send(x.write(0, 4))
		}, false},
	} {
		x, exchange := newBench(false), new(Exchange)
		x.a.BufferBlocks, x.b.BufferBlocks = 2*onePacket+1, 2*onePacket+1
		x.keepBusy()
		c.prepare(x)
		x.sendFor(exchange, &x.a, 2)
		for steps := 0; x.Step(); steps++ {
			if steps > 1000 {
				t.Fatalf("%s: the trains never come to rest", name)
			}
		}
		expect(t, "a train that is "+name+" in transit", x.InTransit(exchange), c.want)
	}
}

func TestLifetimeSparesALaneThatWaitsForTheProcessor(t *testing.T) {
	x := newBench(false)
	x.b.BufferBlocks, x.a.HOQLife = 20, 10
	x.keepBusy()
	x.a.Send(x.write(0, 4))
	x.runUntil(clock.Second)
	expect(t, "discards", x.a.Counters[XmitDiscards], 0)
}

func TestTimeoutLeavesOutAStopOfTheProcess(t *testing.T) {
	x, wall, fired := newBench(false), clock.Time(0), clock.Never
	x.Live = true
	x.Clock.Follow(func() clock.Time { return wall })
	timeout := Timeout{Fire: func() { fired = wall }}
	timeout.Start(x.Env, 1, 2, 400*clock.Millisecond)
	for wall = 60 * clock.Second; fired == clock.Never; wall += clock.Millisecond {
		x.Clock.Expire()
		x.Clock.FireNext(x.Clock.Now())
	}
	if after := fired - 60*clock.Second; after < 299*clock.Millisecond || after > 305*clock.Millisecond {
		t.Errorf("it fired %v after the stop, want three quarters of its span", after)
	}
}

func TestTimeoutWaitsForItsOwnQueuedMAD(t *testing.T) {
	x := newBench(false)
	x.b.BufferBlocks = 20
	x.keepBusy()
	x.a.Send(x.write(0, 2))
	mad := x.write(0, 1)
	mad.DestQP = wire.QP1
	x.a.Send(mad)

	var fired []string
	ours, other := Timeout{Fire: func() { fired = append(fired, "ours") }}, Timeout{Fire: func() { fired = append(fired, "other") }}
	ours.Start(x.Env, mad.DLID, mad.SLID, 100*clock.Millisecond)
	other.Start(x.Env, 7, mad.SLID, 100*clock.Millisecond)
	x.runUntil(clock.Second)
	expect(t, "what fired while the MAD was queued", fired, []string{"other"})
	for x.a.Waiting() != 0 {
		x.got.freeAll()
		x.runUntil(x.Clock.Now())
	}
	x.runUntil(1100 * clock.Millisecond)
	expect(t, "what fired after it had arrived", fired, []string{"other", "ours"})
}
