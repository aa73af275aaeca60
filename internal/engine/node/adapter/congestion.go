package adapter

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// Congestion says how an adapter slows down when it hears of congestion. Each flow has an
// index into Table, which a BECN raises and time lowers.
type Congestion struct {
	// Levels has a bit for each SL that takes part.
	Levels uint16
	// ByLevel keeps one index for each SL, and not one for each QP.
	ByLevel bool
	Entries [16]Reaction
	// Table is the congestion control table. An entry has a shift in its top two bits and
	// a multiplier in the rest: the pause after a packet is its time on the link, times the
	// multiplier, shifted right.
	Table []uint16
	// Heard, if set, is given each BECN that is acted on, with the flow's far QP, service and new index.
	Heard func(h *wire.Header, remote wire.QPN, service wire.Opcode, index int)
}

// A Reaction is the settings of one SL.
type Reaction struct {
	// Timer is the time between steps down the table, in units of 1.024 µs. 0 never steps.
	Timer uint16
	// Increase is the steps up for each BECN, and Min the index that a flow rests at.
	Increase, Min uint8
}

const (
	timerUnit      = 1024 * clock.Nanosecond
	multiplierBits = 14
)

type congestion struct {
	Congestion
	levels [16]tableIndex
}

// Congestion returns what SetCongestion last set. Its table must not be changed.
func (a *Adapter) Congestion() Congestion {
	if a.congestion == nil {
		return Congestion{}
	}
	return a.congestion.Congestion
}

// SetCongestion replaces the adapter's settings, and keeps c.Table.
func (a *Adapter) SetCongestion(c Congestion) {
	if a.congestion == nil {
		a.congestion = new(congestion)
	}
	a.congestion.Congestion = c
}

// A tableIndex is a place in the table, as it was at the start of a timer period.
type tableIndex struct {
	value  int
	period int64
}

// at brings the index up to date, so that no timer has to run.
func (x *tableIndex) at(now clock.Time, r Reaction) int {
	if r.Timer != 0 {
		period := int64(now / (clock.Time(r.Timer) * timerUnit))
		x.value -= int(min(max(period-x.period, 0), int64(x.value)))
		x.period = period
	}
	x.value = max(x.value, int(r.Min))
	return x.value
}

// A throttle keeps a QP below its link's rate.
type throttle struct {
	notBefore clock.Time
	timer     clock.Timer
	index     tableIndex
}

func (qp *QP) throttled() *throttle {
	if qp.throttle == nil {
		qp.throttle = &throttle{timer: clock.Timer{Fire: qp.wake}}
	}
	return qp.throttle
}

// isThrottled reports whether the QP must pause before its next packet. It is woken when it may send.
func (qp *QP) isThrottled() bool {
	c, th := &qp.adapter.Env.Clock, qp.throttle
	if th.notBefore <= c.Now() {
		return false
	}
	c.At(&th.timer, th.notBefore)
	return true
}

// pace sets the earliest time for the packet after j's, by static rate and congestion.
func (qp *QP) pace(j *job) {
	rate, c, t := qp.attr.Path.StaticRate, qp.adapter.congestion, j.train
	if r := j.request; r != nil && (r.AH != nil || r.Flags&OwnAddress != 0) {
		rate = r.Address.StaticRate
	}
	if rate == 0 && c == nil {
		return
	}
	now, span := qp.port.Now(), qp.port.Span(t.WireLen())
	gap := span
	if x := qp.tableIndex(t.SL); x != nil {
		entry := c.Table[min(x.at(now, c.Entries[t.SL]), len(c.Table)-1)]
		gap += span * clock.Time(entry&(1<<multiplierBits-1)) >> (entry >> multiplierBits)
	}
	if limit := dataRate(topology.StaticRate(rate), qp.port.Rate); limit > 0 {
		gap = max(gap, clock.Time(float64(span)*qp.port.Rate.Gbps()/limit))
	}
	if gap > span {
		qp.throttled().notBefore = now + gap
		qp.exchange.Disturb()
	}
}

// dataRate converts a static rate. Up to QDR they are named for the rate before 8b/10b coding.
func dataRate(r topology.StaticRate, port topology.Rate) float64 {
	const lastCoded, coding = 10, 0.8
	if r <= lastCoded && port.Speed != topology.FDR10 {
		return r.Gbps() * coding
	}
	return r.Gbps()
}

// tableIndex returns the index that governs the QP's packets on an SL, or nil if none does.
func (qp *QP) tableIndex(sl wire.SL) *tableIndex {
	switch c := qp.adapter.congestion; {
	case c == nil || c.Levels>>sl&1 == 0 || len(c.Table) == 0:
		return nil
	case c.ByLevel:
		return &c.levels[sl]
	}
	return &qp.throttled().index
}

// handleCongestion answers a FECN with a CNP, and acts on a BECN. It reports whether t was a
// CNP, which it has then freed.
func (qp *QP) handleCongestion(p *node.Port, t *link.Train) bool {
	if t.FECN && !t.DLID.IsMulticast() {
		cnp, back := p.Env.NewTrain(), p.Return(&t.Header)
		p.Route(&cnp.Header, &back)
		cnp.BTH = wire.BTH{Opcode: wire.CNP, DestQP: qp.attr.DestQP, PKey: p.PKey(int(qp.attr.Path.PKeyIndex)), BECN: true}
		if t.Opcode.Has(wire.HasDETH) {
			cnp.DestQP = t.SrcQP
		}
		cnp.Load(nil, 0)
		transmit(p, cnp)
	}
	if x := qp.tableIndex(t.SL); x != nil && t.BECN && p == qp.port && qp.pkey().Admits(t.PKey) {
		c := qp.adapter.congestion
		x.value = min(x.at(p.Now(), c.Entries[t.SL])+int(c.Entries[t.SL].Increase), len(c.Table)-1)
		if c.Heard != nil {
			c.Heard(&t.Header, qp.attr.DestQP, qp.transport, x.value)
		}
	}
	if t.Opcode != wire.CNP {
		return false
	}
	t.Free()
	return true
}

// Received returns the data packets and payload bytes of the sends and writes that the QP
// has accepted since it was last reset.
func (qp *QP) Received() (packets, bytes int) { return qp.resp.packets, qp.resp.bytes }
