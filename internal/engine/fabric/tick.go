package fabric

import "time"

// tickPeriod is the least time between two ticks.
const tickPeriod = 10 * time.Microsecond

// Ticking doorbells need the time, for example to show their program a clock. The poller tells it to them
// whenever it is awake, and never wakes for that alone.
type Ticking interface {
	Doorbells
	// Tick is called without the fabric's lock, and not after StopPolling.
	Tick(now time.Time)
}

func (p *poller) tick(now time.Time) {
	if now.Sub(p.ticked) < tickPeriod {
		return
	}
	p.ticked = now
	p.looks.Add(1)
	for _, d := range p.list() {
		if t, is := d.(Ticking); is {
			t.Tick(now)
		}
	}
	p.looks.Add(1)
}
