package agent

import (
	"math"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A sampler counts one port's traffic over an interval. A node has one.
type sampler struct {
	control mad.PortSamplesControl
	result  mad.PortSamplesResult
	port    *node.Port
	before  [mad.SampleCounters]uint64
	timer   clock.Timer
}

func (a *Agent) sampler() *sampler {
	if a.samples == nil {
		a.samples = new(sampler)
		a.samples.timer.Fire = a.samples.step
	}
	return a.samples
}

// samplesControl starts a sample on a Set, unless one is under way.
func (a *Agent) samplesControl(in *node.Port, m mad.MAD) mad.Status {
	var want mad.PortSamplesControl
	mad.Decode(m.Data(), &want)
	s, p := a.sampler(), a.named(in, uint32(want.PortSelect))
	if p == nil {
		return mad.StatusBadValue
	}
	if isSet(m) && s.result.Status == mad.SampleDone {
		s.control = mad.PortSamplesControl{
			PortSelect: want.PortSelect, Start: want.Start, Interval: want.Interval, Tag: want.Tag, CounterSelect: want.CounterSelect,
		}
		s.port, s.result = p, mad.PortSamplesResult{Tag: want.Tag, Status: mad.SampleStarting}
		s.wait(want.Start)
	}
	s.control.CounterWidth, s.control.Status = mad.SampleWidth32, s.result.Status
	mad.Encode(blank(m), &s.control)
	return mad.StatusOK
}

// wait lets ticks pass. A tick is the time of one byte on one physical lane.
func (s *sampler) wait(ticks uint32) {
	lane := training(s.port).Rate
	lane.Width = 1
	s.port.Env.Clock.After(&s.timer, clock.Time(float64(ticks)*8*float64(clock.Nanosecond)/lane.Gbps()))
}

func (s *sampler) step() {
	var now [mad.SampleCounters]uint64
	for i, selection := range s.control.CounterSelect {
		if c, ok := mad.SampleSelections[selection]; ok {
			now[i] = Counter(s.port, c)
		}
	}
	if s.result.Status == mad.SampleStarting {
		s.before, s.result.Status = now, mad.SampleRunning
		s.wait(s.control.Interval)
		return
	}
	for i := range now {
		s.result.Counters[i] = uint32(min(now[i]-min(s.before[i], now[i]), math.MaxUint32))
	}
	s.result.Status = mad.SampleDone
}
