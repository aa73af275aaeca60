package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/scenario"
)

const (
	// maxLatencies is how many a traffic keeps. Beyond it, it keeps a random sample.
	maxLatencies = 1 << 21
	// maxPackets is about a day's work for one core.
	maxPackets = 5e10
)

// A traffic is one item of a scenario's traffic, as it runs.
type traffic struct {
	*scenario.Traffic
	run   *run
	rand  *rand.Rand
	start clock.Time
	size  int

	// job is set if the traffic has ranks. Otherwise ranks counts its hosts.
	job   *job
	ranks int
	// planned is the packets that it will send, with a job's operations, as a measure of progress.
	planned float64

	senders []*sender
	byHost  map[*host]*sender

	packets, bytes, messages int
	// latencies is a sample of so many timed ones.
	latencies []clock.Time
	timed     int
}

// A sender is one host's part in a traffic.
type sender struct {
	traffic *traffic
	host    *host
	// target, if set, gives the receiver of each of total messages, which fill sends.
	target      func(n int) *host
	sent, total int
	// due is when the next is wanted, under a load.
	due   clock.Time
	timer clock.Timer

	unacknowledged, undelivered int
	// bytes have been received, and warm of them before the warm-up ended.
	bytes, warm int
	last        clock.Time
}

func (r *run) addTraffic(ctx context.Context, i int) error {
	item := &r.scenario.Traffic[i]
	t := &traffic{
		Traffic: item, run: r, rand: rand.New(rand.NewPCG(r.scenario.Seed, uint64(i))), size: int(*item.Size),
		start: r.origin + clock.FromDuration(item.Start), byHost: make(map[*host]*sender),
	}
	r.traffic = append(r.traffic, t)
	hosts, err := r.selectHosts(t.Hosts)
	to, err2 := r.selectHosts(t.To)
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	if hosts == nil {
		hosts = r.hosts.usual
	}
	if t.isJob(hosts) {
		return t.arrangeJob(ctx, hosts)
	}
	if hosts = working(hosts); len(hosts) == 0 || len(working(to)) < len(to) {
		return errors.New("the traffic's senders, or one of its receivers, are down")
	}
	if *t.Size > scenario.MaxMessage && t.Pattern != scenario.RingAllReduce || t.size > len(hosts)*int(scenario.MaxMessage) {
		return fmt.Errorf("%s would send messages of more than the limit of %v: use a smaller size, or the all-reduce pattern", t.Pattern, scenario.MaxMessage)
	}
	t.ranks = len(hosts)
	for _, group := range [][]*host{hosts, to} {
		for _, h := range group {
			if err := hosts[0].reaches(h); err != nil {
				return err
			}
		}
	}
	return t.arrange(hosts, to)
}

// afford refuses a number of messages that would take too long.
func (t *traffic) afford(messages float64, size int) error {
	return t.expect(messages * t.packetsIn(float64(size)))
}

func (t *traffic) packetsIn(bytes float64) float64 {
	return max(math.Ceil(bytes/float64(t.run.mtu.Bytes())), 1)
}

// expect notes about how many packets each round has, and refuses more than can be simulated.
func (t *traffic) expect(packets float64) error {
	if t.planned = packets * float64(t.Count); t.planned > maxPackets && t.run.scenario.Duration == 0 {
		return fmt.Errorf("the traffic has %.0f billion packets, and the limit is %.0f billion: use fewer hosts or bytes, or set a duration", t.planned/1e9, maxPackets/1e9)
	}
	return nil
}

func (t *traffic) hasUndelivered() bool {
	return slices.ContainsFunc(t.senders, func(s *sender) bool { return s.undelivered > 0 })
}

func (t *traffic) sender(h *host) *sender {
	s := t.byHost[h]
	if s == nil {
		s = &sender{traffic: t, host: h}
		t.byHost[h], t.senders = s, append(t.senders, s)
	}
	return s
}

// repeat has a host send so many messages in each of the traffic's rounds.
func (t *traffic) repeat(h *host, each int, target func(n int) *host) {
	s := t.sender(h)
	s.target, s.total = target, min(t.Count, scenario.Endless/each)*each
	s.timer.Fire = func() {
		s.fill()
		t.run.open--
	}
	s.due = t.start + s.pause()
	s.sleep()
}

func (s *sender) sleep() {
	r := s.host.run
	r.open++
	r.plannedUntil = max(r.plannedUntil, s.due)
	r.Clock.At(&s.timer, s.due)
}

// pause returns the time between two messages of a Poisson process, if there is a load.
func (s *sender) pause() clock.Time {
	t := s.traffic
	if t.Load == 0 {
		return 0
	}
	return clock.Time(t.rand.ExpFloat64() * float64(s.host.port.Span(max(t.size, 1))) / t.Load)
}

// fill sends what is due, as far as the window allows.
func (s *sender) fill() {
	t, now := s.traffic, s.host.run.Clock.Now()
	for s.sent < s.total && s.unacknowledged < t.Window && !s.timer.IsSet() && t.run.err == nil {
		if t.Load == 0 {
			s.due = now
		} else if s.due > now {
			s.sleep()
			return
		}
		s.send(s.target(s.sent), t.size, nil, s.due, nil)
		s.sent++
		s.due += s.pause()
	}
}

func (s *sender) delivered(born clock.Time) {
	t := s.traffic
	s.last = t.run.Clock.Now()
	s.undelivered--
	t.messages++
	if s.last < t.run.warmAt() {
		return
	}
	if t.timed++; len(t.latencies) < maxLatencies {
		t.latencies = append(t.latencies, s.last-born)
	} else if i := t.rand.IntN(t.timed); i < maxLatencies {
		t.latencies[i] = s.last - born
	}
}

func (r *run) warmAt() clock.Time { return r.origin + clock.FromDuration(r.scenario.Warmup) }
