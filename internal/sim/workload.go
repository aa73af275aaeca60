package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/scenario"
)

const (
	// maxLatencies is how many a workload keeps. Beyond it, it keeps a random sample.
	maxLatencies = 1 << 21
	// maxPackets is about a day's work for one core.
	maxPackets = 5e10
)

// A workload is one item of a scenario's traffic, as it runs.
type workload struct {
	*scenario.Traffic
	run   *run
	rand  *rand.Rand
	start clock.Time
	size  int

	senders []*sender
	byHost  map[*host]*sender

	packets, bytes, messages int
	// latencies is a sample of so many timed ones.
	latencies []clock.Time
	timed     int
}

// A sender is one host's part in a workload.
type sender struct {
	workload *workload
	host     *host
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

func (r *run) addWorkload(i int) error {
	t := &r.scenario.Traffic[i]
	w := &workload{
		Traffic: t, run: r, rand: rand.New(rand.NewPCG(r.scenario.Seed, uint64(i))), size: int(*t.Size),
		start: r.origin + clock.FromDuration(t.Start), byHost: make(map[*host]*sender),
	}
	r.workloads = append(r.workloads, w)
	hosts, err := r.selectHosts(t.Hosts)
	to, err2 := r.selectHosts(t.To)
	if err := errors.Join(err, err2); err != nil {
		return err
	}
	if hosts == nil {
		hosts = r.hosts.usual
	}
	for _, group := range [][]*host{hosts, to} {
		for _, h := range group {
			if err := hosts[0].reaches(h); err != nil {
				return err
			}
		}
	}
	return w.arrange(hosts, to)
}

// afford refuses a number of messages that would take too long.
func (w *workload) afford(messages float64, size int) error {
	if packets := messages * float64(w.Count) * float64(size/w.run.mtu.Bytes()+1); packets > maxPackets && w.run.scenario.Duration == 0 {
		return fmt.Errorf("the traffic has %.0f billion packets, and the limit is %.0f billion: use fewer hosts or bytes, or set a duration", packets/1e9, maxPackets/1e9)
	}
	return nil
}

func (w *workload) sender(h *host) *sender {
	s := w.byHost[h]
	if s == nil {
		s = &sender{workload: w, host: h}
		w.byHost[h], w.senders = s, append(w.senders, s)
	}
	return s
}

// repeat has a host send so many messages in each of the workload's rounds.
func (w *workload) repeat(h *host, each int, target func(n int) *host) {
	s := w.sender(h)
	s.target, s.total = target, min(w.Count, scenario.Endless/each)*each
	s.timer.Fire = func() {
		s.fill()
		w.run.open--
	}
	s.due = w.start + s.pause()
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
	w := s.workload
	if w.Load == 0 {
		return 0
	}
	return clock.Time(w.rand.ExpFloat64() * float64(s.host.port.Span(max(w.size, 1))) / w.Load)
}

// fill sends what is due, as far as the window allows.
func (s *sender) fill() {
	w, now := s.workload, s.host.run.Clock.Now()
	for s.sent < s.total && s.unacknowledged < w.Window && !s.timer.IsSet() && w.run.err == nil {
		if w.Load == 0 {
			s.due = now
		} else if s.due > now {
			s.sleep()
			return
		}
		s.send(s.target(s.sent), w.size, nil, s.due, nil)
		s.sent++
		s.due += s.pause()
	}
}

func (s *sender) delivered(born clock.Time) {
	w := s.workload
	s.last = w.run.Clock.Now()
	s.undelivered--
	w.messages++
	if s.last < w.run.warmAt() {
		return
	}
	if w.timed++; len(w.latencies) < maxLatencies {
		w.latencies = append(w.latencies, s.last-born)
	} else if i := w.rand.IntN(w.timed); i < maxLatencies {
		w.latencies[i] = s.last - born
	}
}

func (r *run) warmAt() clock.Time { return r.origin + clock.FromDuration(r.scenario.Warmup) }
