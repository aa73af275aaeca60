package sim

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
)

const (
	// maxSamples is even. When there are so many, every other goes and the interval doubles.
	maxSamples = 64
	// samplesPerSurvey spaces out the costly look at every queue.
	samplesPerSurvey = 8
	// patience is how long a run goes on with nothing arriving, beside its ACK timeouts.
	patience = 30 * clock.Second
)

// An observer looks at a run at intervals.
type observer struct {
	run      *run
	timer    clock.Timer
	interval clock.Time
	// samples[i][t] is the bytes that traffic t had delivered after i+1 intervals.
	samples [][]int
	looks   int
	// packets had been delivered by movedAt, and none since.
	packets int
	movedAt clock.Time

	// before is each port's usage when the measurement began.
	before []link.Usage
	// blame says how long, weighted by buffer space, each port was seen to wait for another.
	blame    map[[2]*link.Port]float64
	deadlock []link.Channel
}

func (o *observer) start(r *run) {
	*o = observer{run: r, interval: clock.Microsecond, movedAt: r.origin, timer: clock.Timer{Fire: o.look}}
	o.begin()
	if r.warmAt() > r.origin {
		r.plan(r.warmAt(), o.begin)
	}
	r.Clock.After(&o.timer, o.interval)
}

// begin starts the measurement afresh.
func (o *observer) begin() {
	r := o.run
	r.harvest()
	o.before, o.blame = o.before[:0], make(map[[2]*link.Port]float64)
	for _, p := range r.ports {
		o.before = append(o.before, p.Usage())
	}
	for _, t := range r.traffic {
		for _, s := range t.senders {
			s.warm = s.bytes
		}
	}
	for _, h := range r.hosts.all {
		h.cpuBusy = 0
	}
}

func (r *run) harvest() {
	for _, c := range r.connections {
		if c != nil {
			c.harvest()
		}
	}
}

func (o *observer) look() {
	r, now := o.run, o.run.Clock.Now()
	r.harvest()
	sample, packets := make([]int, len(r.traffic)), 0
	for i, t := range r.traffic {
		sample[i], packets = t.bytes, packets+t.packets
	}
	moved := packets > o.packets
	if moved {
		o.packets, o.movedAt = packets, now
	}
	if o.looks++; o.looks%samplesPerSurvey == 0 {
		o.survey()
	}
	const timeouts = 32 // more than all of a QP's tries take
	switch {
	case o.deadlock != nil && !moved && r.scenario.Switch.Lifetime == 0 && now > r.plannedUntil:
		r.outcome = Deadlocked
	case now-max(o.movedAt, r.plannedUntil) > patience+timeouts*clock.FromDuration(r.scenario.AckTimeout):
		r.outcome = Incomplete
	}
	if o.samples = append(o.samples, sample); len(o.samples) == maxSamples {
		for i := range maxSamples / 2 {
			o.samples[i] = o.samples[2*i+1]
		}
		o.samples, o.interval = o.samples[:maxSamples/2], 2*o.interval
	}
	r.Clock.After(&o.timer, o.interval)
}

// A debt says that the packets queued on one channel hold the credits of another.
type debt struct {
	holder, lender link.Channel
	blocks         int
}

// survey notes which ports wait for which, and looks for a deadlock.
func (o *observer) survey() {
	var hopeless []debt
	var debts []debt
	var holders []link.Channel
	for _, p := range o.run.ports {
		for vl := range waitingLanes(&p.Port) {
			holders = append(holders, link.Channel{Port: &p.Port, VL: vl})
		}
	}
	const warmedTogether = 32
	for group := range slices.Chunk(holders, warmedTogether) {
		link.WarmQueues(group)
		for _, holder := range group {
			debts = appendDebts(debts[:0], holder)
			for _, d := range debts {
				starved, noHope := d.lender.Starved()
				if starved {
					o.blame[[2]*link.Port{d.lender.Port, holder.Port}] += float64(d.blocks) * float64(o.interval)
				}
				if noHope {
					hopeless = append(hopeless, d)
				}
			}
		}
	}
	if loop := findDeadlock(hopeless); loop != nil || o.run.scenario.Switch.Lifetime == 0 {
		o.deadlock = loop
	}
}
