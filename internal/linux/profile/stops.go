//go:build linux

package profile

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/softib/softib/internal/record"
)

const (
	// stopPeriod is the time between stops. Each costs a thread tens of microseconds.
	stopPeriod = time.Millisecond
	// longestSpan is the most that one sample can stand for. In a longer time a thread may have both computed and waited.
	longestSpan = 20 * time.Millisecond
)

// A stopSampler stops each running thread at intervals.
type stopSampler struct {
	process Process
	// why is the reason that the kernel does not take the samples.
	why  error
	done chan struct{}

	mu      sync.Mutex
	samples []record.Sample
	// missed is set once a thread has run for more than longestSpan with no sample.
	missed bool
}

func startStops(p Process, why error) *stopSampler {
	s := &stopSampler{process: p, why: why, done: make(chan struct{})}
	used := map[int]time.Duration{}
	for thread := range threadsOf(p.Pid()) {
		used[thread] = timeOnCore(p.Pid(), thread)
	}
	go s.run(used)
	return s
}

// run is given the time that each thread has used so far.
func (s *stopSampler) run(used map[int]time.Duration) {
	ticker := time.NewTicker(stopPeriod)
	defer ticker.Stop()
	var code places
	pid := s.process.Pid()
	for {
		select {
		case <-s.done:
			return
		case <-ticker.C:
		}
		before := used
		used = map[int]time.Duration{}
		for thread := range threadsOf(pid) {
			pc, registers, running := s.process.Peek(thread)
			used[thread] = timeOnCore(pid, thread)
			if earlier, known := before[thread]; known && used[thread] > earlier {
				sample := record.Sample{At: record.Now(), Span: used[thread] - earlier, Thread: thread, PC: pc, State: hashOf(registers)}
				if running {
					sample.Place = code.of(pid, pc)
				}
				s.add(sample, running)
			}
		}
	}
}

// add drops the sample of a thread that has fallen asleep, since that time may have been softib's work.
func (s *stopSampler) add(sample record.Sample, running bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missed = s.missed || sample.Span > longestSpan
	if running {
		s.samples = append(s.samples, sample)
	}
}

func timeOnCore(pid, thread int) (used time.Duration) {
	text, _ := os.ReadFile(procPath(pid, fmt.Sprintf("task/%d/schedstat", thread))) // a thread that has ended has used no more
	_, _ = fmt.Sscan(string(text), &used)
	return used
}

// Append implements record.Sampler.
func (s *stopSampler) Append(samples []record.Sample) []record.Sample {
	s.mu.Lock()
	defer s.mu.Unlock()
	samples, s.samples = append(samples, s.samples...), s.samples[:0]
	return samples
}

// Close implements record.Sampler.
func (s *stopSampler) Close() string {
	close(s.done)
	s.mu.Lock()
	defer s.mu.Unlock()
	warning := fmt.Sprintf("compute was sampled only every millisecond or more (%v), so gaps below 10 ms are rough; "+
		"for finer ones, set kernel.perf_event_paranoid to 2, and in Docker add --cap-add PERFMON", s.why)
	if s.missed {
		warning += "; also, " + missedSamples
	}
	return warning
}
