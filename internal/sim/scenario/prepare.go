package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Limits of a scenario.
const (
	// MaxMessage is the architecture's.
	MaxMessage    = 2 * GiB
	maxCollective = 64 * GiB
	maxTime       = time.Hour
	maxWindow     = 1 << 14
	maxCount      = 1 << 30
	maxSL         = 15
)

// Endless is the Count of traffic that goes on until the scenario's Duration.
const Endless = math.MaxInt

// A bound is one value and the range that it must be in.
type bound struct {
	key string
	ok  bool
	why string
}

func within[T cmp.Ordered](key string, value, least, most T) bound {
	return bound{key, least <= value && value <= most, fmt.Sprintf("%s must be from %v to %v, not %v", key, least, most, value)}
}

func (s source) checkBounds(at []any, bounds ...bound) error {
	for _, b := range bounds {
		if !b.ok {
			return s.Blame(errors.New(b.why), append(at, b.key)...)
		}
	}
	return nil
}

// prepare fills in the defaults and checks all that can be checked without the fabric.
func (s *Scenario) prepare() (err error) {
	s.Host.NVLink = cmp.Or(s.nvlink, s.Host.NVLink)
	if s.Host, err = s.Host.resolved(); err != nil {
		return s.Blame(err, "host", "profile")
	}
	s.fillDefaults()
	c, sw := &s.Congestion, &s.Switch
	err = cmp.Or(
		s.checkBounds(nil,
			bound{"mtu", slices.Contains([]Size{0, 256, 512, KiB, 2 * KiB, 4 * KiB}, s.MTU), fmt.Sprintf("mtu must be 256, 512, 1024, 2048 or 4096, not %d", s.MTU)},
			within("duration", s.Duration, 0, maxTime), within("ack-timeout", s.AckTimeout, 1, time.Minute),
			bound{"warmup", s.Warmup == 0 || 0 < s.Warmup && s.Warmup < s.Duration, "warmup needs a duration that is longer"}),
		s.checkBounds([]any{"host"}, bound{"bus", s.Host.Bus == 0 || 1 <= s.Host.Bus && s.Host.Bus <= 1e7, "bus must be from 1 to 10000000 MB/s"},
			within("overhead", s.Host.Overhead, 0, time.Second), within("latency", s.Host.Latency, 0, time.Second),
			bound{"nvlink", s.Host.NVLink == 0 || 100 <= s.Host.NVLink && s.Host.NVLink <= 1e8, "nvlink must be from 100 to 100000000 MB/s"},
			within("nvlink-latency", s.Host.NVLinkLatency, 0, time.Second)),
		s.checkBounds([]any{"switch"}, within("latency", sw.Latency, 0, time.Second), within("buffer", sw.Buffer, 5*KiB, GiB),
			within("lifetime", sw.Lifetime, 0, 2*time.Second), within("credit-loss", sw.CreditLoss, 0, 1)),
		s.checkBounds([]any{"congestion-control"}, within("threshold", c.Threshold, 1, 15), within("marking-rate", *cmp.Or(c.MarkingRate, new(0)), 0, math.MaxUint16),
			within("increase", c.Increase, 1, math.MaxUint8), within("timer", cmp.Or(c.Timer, time.Microsecond), time.Microsecond, 67*time.Millisecond),
			within("limit", c.Limit, 1, 4095), within("slowest", c.Slowest, 2, 2048)),
	)
	for i := 0; i < len(s.Traffic) && err == nil; i++ {
		err = cmp.Or(s.prepareTraffic(i), s.prepareJob(i))
	}
	for i := 0; i < len(s.Faults) && err == nil; i++ {
		err = s.checkFault(i)
	}
	return err
}

func (s *Scenario) fillDefaults() {
	// Without faults nothing is lost, and a short timeout would only mistake a queue for a loss.
	timeout := 4 * time.Second
	if len(s.Faults) > 0 || s.Switch.Lifetime != 0 {
		timeout = 67 * time.Millisecond
	}
	s.AckTimeout = cmp.Or(s.AckTimeout, timeout)
	s.Switch.Buffer = cmp.Or(s.Switch.Buffer, 64*KiB)
	c := &s.Congestion
	c.Threshold, c.Increase, c.Limit = cmp.Or(c.Threshold, 8), cmp.Or(c.Increase, 1), cmp.Or(c.Limit, 1023)
	c.Slowest = cmp.Or(c.Slowest, 128)
}

func (s *Scenario) prepareTraffic(i int) error {
	t, at := &s.Traffic[i], []any{"traffic", i}
	t.Pattern, t.Transport = cmp.Or(t.Pattern, t.impliedPattern()), cmp.Or(t.Transport, RC)
	t.Name = cmp.Or(t.Name, string(t.Pattern))
	t.Given = map[string]bool{
		"window": t.Window != 0, "algorithm": t.Algorithm != "", "eager-limit": t.EagerLimit != nil, "tflops": t.TFLOPS != 0, "dimensions": t.Dimensions != nil,
	}
	if s.Duration != 0 && t.Pattern != Flows && t.Pattern != Workload {
		t.Count = cmp.Or(t.Count, Endless)
	}
	for _, p := range patterns {
		if p.name == t.Pattern {
			t.Size, t.Count, t.Window = cmp.Or(t.Size, &p.size), cmp.Or(t.Count, p.count), cmp.Or(t.Window, p.window)
		}
	}
	paced := slices.Contains([]Pattern{Stream, Permutation, Shift, Uniform, Incast, AllToAll}, t.Pattern)
	largest := MaxMessage
	if _, ok := t.Pattern.Collective(); ok {
		largest = maxCollective
	}
	return s.checkBounds(at,
		within("size", *t.Size, 0, largest), within("window", t.Window, 1, maxWindow), within("load", t.Load, 0, 1),
		bound{"load", t.Load == 0 || t.Load >= 1e-6 && paced, fmt.Sprintf("%s cannot have a load of %v", t.Pattern, t.Load)},
		bound{"count", t.Count == Endless && s.Duration != 0 || 0 < t.Count && t.Count <= maxCount, fmt.Sprintf("count must be from 1 to %d, not %d", maxCount, t.Count)},
		within("start", t.Start, 0, maxTime), within("sl", *cmp.Or(t.SL, new(uint8)), 0, maxSL),
		bound{"start", s.Duration == 0 || t.Start < s.Duration, "the traffic starts after the run has ended"},
		bound{"to", t.To == nil || t.Pattern == Stream || t.Pattern == Incast || t.Pattern == PingPong, `only pingpong, stream and incast take "to"`},
		bound{"shift", t.Shift == 0 || t.Pattern == Shift, `only the shift pattern takes "shift"`},
		bound{"file", (t.File != "") == (t.Pattern == Flows), "the flows pattern, and no other, takes a CSV file: give one with --flows or \"file\""},
	)
}

func (s *Scenario) checkFault(i int) error {
	f := &s.Faults[i]
	degrades := f.Rate.Valid() || f.BitErrorRate != 0
	return s.checkBounds([]any{"faults", i},
		within("at", f.At, 0, maxTime), within("bit-error-rate", f.BitErrorRate, 0, 1),
		bound{"down", f.Target() != "" && f.Target() == cmp.Or(f.Down, f.Up, f.Degrade), `a fault needs exactly one of "down", "up" and "degrade"`},
		bound{"degrade", degrades == (f.Degrade != ""), `"degrade", and nothing else, takes a rate or a bit-error-rate`},
	)
}
