package monitor

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// The thresholds.
const (
	// Congested is the share of its time from which a port that waits for credits is congested.
	Congested = 0.1
	// Flapping is how often a link must have gone down to be flapping.
	Flapping = 3
)

const (
	historyLen = 120
	maxEvents  = 1000
	// bitsPerWord is the unit of the data counters.
	bitsPerWord = 32
)

// ErrorCounters count damage on a link.
var ErrorCounters = []mad.Counter{
	mad.SymbolErrors, mad.LinkErrorRecoveries, mad.RcvErrors, mad.RcvRemotePhysicalErrors, mad.LocalLinkIntegrityErrors, mad.ExcessiveBufferOverruns,
}

// FaultCounters are all the counters of things that went wrong: the ErrorCounters, lost links and dropped packets.
var FaultCounters = append([]mad.Counter{
	mad.LinkDowned, mad.RcvSwitchRelayErrors, mad.XmitDiscards, mad.XmitConstraintErrors, mad.RcvConstraintErrors, mad.VL15Dropped,
}, ErrorCounters...)

// A Sample is what happened at a port between two polls.
type Sample struct {
	At                clock.Time
	XmitGbps, RcvGbps float32
	// Waiting is the share of the time in which the port had data and no credits.
	Waiting float32
	Errors  uint32
	// Unanswered is set if the poll did not reach the port. The other fields are then zero.
	Unanswered bool
}

// A Port is what is known of one port.
type Port struct {
	Node   string
	Number int
	// Rate is zero while the link is down.
	Rate topology.Rate `json:",omitzero"`
	// Peer names the other end of the cable, as NODE:PORT.
	Peer string
	// Answers says whether the latest poll reached it. Counters are from the last that did.
	Answers  bool
	Counters [mad.NumCounters]uint64
	// Flaps is how often the link has gone down, other than to change its rate at a user's request.
	Flaps  uint64
	Latest Sample
	// History is oldest first.
	History []Sample

	readAt clock.Time
}

// Utilisation returns the share of the link's rate at which the port sends.
func (p *Port) Utilisation() float64 { return float64(p.Latest.XmitGbps) / max(p.Rate.Gbps(), 1) }

// Errors returns the sum of the ErrorCounters.
func (p *Port) Errors() (n uint64) {
	for _, c := range ErrorCounters {
		n += p.Counters[c]
	}
	return n
}

// Port returns a port that has been polled, or nil.
func (m *Monitor) Port(node string, number int) *Port { return m.ports[portKey{node, number}] }

func (m *Monitor) port(node string, t TargetPort) *Port {
	p := m.Port(node, t.Number)
	if p == nil {
		p = &Port{Node: node, Number: t.Number, readAt: clock.Never}
		m.ports[portKey{node, t.Number}] = p
	}
	p.Rate, p.Peer = t.Rate, t.Peer
	return p
}

func (p *Port) addSample(s Sample) {
	if len(p.History) == historyLen {
		p.History = slices.Delete(p.History, 0, 1)
	}
	p.Latest, p.History = s, append(p.History, s)
}

// NoteDown says that a port's link is down now, and so has no rate. If the latest sample has traffic
// from before that, a sample with none is added, so that a reader does not take it for the present load.
func (m *Monitor) NoteDown(node string, number int) {
	p := m.Port(node, number)
	if p == nil {
		return
	}
	p.Rate = topology.Rate{}
	if p.Latest.XmitGbps+p.Latest.RcvGbps+p.Latest.Waiting > 0 {
		p.addSample(Sample{At: m.Clock.Now()})
	}
}

// ForgetFaults says that a port's FaultCounters have been reset.
func (m *Monitor) ForgetFaults(node string, number int) {
	if p := m.Port(node, number); p != nil {
		for _, c := range FaultCounters {
			p.Counters[c] = 0
		}
		p.Flaps, p.Latest.Errors = 0, 0
	}
}

// Rise returns how much each counter has grown between two readings.
func Rise(before, after *[mad.NumCounters]uint64) *[mad.NumCounters]uint64 {
	rise := *after
	for i, v := range before {
		if v <= rise[i] { // otherwise someone has reset it
			rise[i] -= v
		}
	}
	return &rise
}

// SampleOf returns the rates of a port whose counters have risen so much in so many seconds.
func SampleOf(rise *[mad.NumCounters]uint64, seconds float64, rate topology.Rate) Sample {
	gbps := func(c mad.Counter, bits float64) float64 { return bits * float64(rise[c]) / 1e9 / seconds }
	s := Sample{XmitGbps: float32(gbps(mad.XmitData, bitsPerWord)), RcvGbps: float32(gbps(mad.RcvData, bitsPerWord))}
	// A tick of PortXmitWait is the time of one byte on each physical lane.
	s.Waiting = float32(min(gbps(mad.XmitWait, 8*float64(rate.Width))/max(rate.Gbps(), 1), 1))
	for _, c := range ErrorCounters {
		s.Errors += uint32(rise[c])
	}
	return s
}

func (m *Monitor) record(p *Port, counters *[mad.NumCounters]uint64, retrainings uint64) {
	now, old, before, oldFlaps := m.Clock.Now(), p.Counters, p.Latest, p.Flaps
	seconds := (now - p.readAt).Seconds()
	p.Answers, p.Counters, p.readAt = true, *counters, now
	p.Flaps = counters[mad.LinkDowned] - min(retrainings, counters[mad.LinkDowned])
	if seconds <= 0 {
		return
	}
	rise := Rise(&old, counters)
	s := SampleOf(rise, seconds, p.Rate)
	s.At = now
	p.addSample(s)

	if s.Errors > 0 && before.Errors == 0 {
		m.log(p.Node, p.Number, "errors are rising: %d since the last poll", s.Errors)
	}
	if rise[mad.LinkDowned] > 0 {
		m.ExpireDirectories()
		if p.Flaps == oldFlaps {
			m.log(p.Node, p.Number, "the link was degraded or repaired, and has trained again")
		} else {
			m.log(p.Node, p.Number, "the link has gone down: LinkDownedCounter is %d", counters[mad.LinkDowned])
		}
	}
	if s.Waiting >= Congested && before.Waiting < Congested {
		m.log(p.Node, p.Number, "congested: it waits for credits %.0f%% of the time", 100*s.Waiting)
	}
}

// An Event is a threshold that was crossed. Port is 0 if it concerns the whole node.
type Event struct {
	At   clock.Time
	Node string
	Port int
	Text string
}

// Events returns the latest events, oldest first. The caller must not keep the list.
func (m *Monitor) Events() []Event { return m.events }

func (m *Monitor) log(node string, port int, format string, args ...any) {
	if len(m.events) == maxEvents {
		m.events = slices.Delete(m.events, 0, maxEvents/10)
	}
	m.events = append(m.events, Event{m.Clock.Now(), node, port, fmt.Sprintf(format, args...)})
}
