package monitor

import (
	"fmt"
	"slices"
	"strconv"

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

	peer PortID
	// readAt is when Counters were read, and resetAt when the FaultCounters were last reset.
	readAt, resetAt clock.Time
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
func (r *Results) Port(node string, number int) *Port { return r.ports[PortID{node, number}] }

func (r *Results) port(node string, t TargetPort) *Port {
	p := r.Port(node, t.Number)
	if p == nil {
		p = &Port{Node: node, Number: t.Number, readAt: clock.Never}
		r.ports[PortID{node, t.Number}] = p
	}
	if p.Rate = t.Rate; p.peer != t.Peer {
		p.peer, p.Peer = t.Peer, t.Peer.Node+":"+strconv.Itoa(t.Peer.Number)
	}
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
func (r *Results) NoteDown(node string, number int, now clock.Time) {
	p := r.Port(node, number)
	if p == nil {
		return
	}
	p.Rate = topology.Rate{}
	if p.Latest.XmitGbps+p.Latest.RcvGbps+p.Latest.Waiting > 0 {
		p.addSample(Sample{At: now})
	}
}

// ForgetFaults says that a port's FaultCounters have been reset.
func (r *Results) ForgetFaults(node string, number int, now clock.Time) {
	if p := r.Port(node, number); p != nil {
		zeroFaults(&p.Counters)
		p.Flaps, p.Latest.Errors, p.resetAt = 0, 0, now
	}
}

func zeroFaults(counters *[mad.NumCounters]uint64) {
	for _, c := range FaultCounters {
		counters[c] = 0
	}
}

// markUnanswered is given the ports of one node, from the first that it has not answered for.
func (r *Results) markUnanswered(ports []*Port, now clock.Time) {
	if len(ports) > 0 && ports[0].Answers {
		r.log(now, ports[0].Node, 0, "stopped answering")
		r.ExpireDirectories()
	}
	for _, p := range ports {
		p.Answers = false
		p.addSample(Sample{At: now, Unanswered: true})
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

func (r *Results) record(p *Port, counters *[mad.NumCounters]uint64, retrainings uint64, now clock.Time) {
	if now < p.resetAt { // the answer waited to be recorded
		zeroFaults(counters)
	}
	old, before, oldFlaps := p.Counters, p.Latest, p.Flaps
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
		r.log(now, p.Node, p.Number, "errors are rising: %d since the last poll", s.Errors)
	}
	if rise[mad.LinkDowned] > 0 {
		r.ExpireDirectories()
		if p.Flaps == oldFlaps {
			r.log(now, p.Node, p.Number, "the link was degraded or repaired, and has trained again")
		} else {
			r.log(now, p.Node, p.Number, "the link has gone down: LinkDownedCounter is %d", counters[mad.LinkDowned])
		}
	}
	if s.Waiting >= Congested && before.Waiting < Congested {
		r.log(now, p.Node, p.Number, "congested: it waits for credits %.0f%% of the time", 100*s.Waiting)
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
func (r *Results) Events() []Event { return r.events }

func (r *Results) log(now clock.Time, node string, port int, format string, args ...any) {
	if len(r.events) == maxEvents {
		r.events = slices.Delete(r.events, 0, maxEvents/10)
	}
	r.events = append(r.events, Event{now, node, port, fmt.Sprintf(format, args...)})
}
