//go:build linux

package profile

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/softib/softib/internal/record"
)

// stopPeriod is the time between stops. Each costs a thread tens of microseconds.
const stopPeriod = time.Millisecond

// A stopSampler stops each running thread at intervals.
type stopSampler struct {
	process Process
	// why is the reason that the kernel does not take the samples.
	why  error
	done chan struct{}

	mu      sync.Mutex
	samples []record.Sample
}

func startStops(p Process, why error) *stopSampler {
	s := &stopSampler{process: p, why: why, done: make(chan struct{})}
	go s.run()
	return s
}

func (s *stopSampler) run() {
	ticker := time.NewTicker(stopPeriod)
	defer ticker.Stop()
	var code places
	pid, used := s.process.Pid(), map[int]time.Duration{}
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
			// What a thread has used before it fell asleep may have been softib's work, so that is dropped.
			used[thread] = timeOnCore(pid, thread)
			if earlier, known := before[thread]; known && running && used[thread] > earlier {
				sample := record.Sample{At: record.Now(), Span: used[thread] - earlier, Thread: thread, Place: code.of(pid, pc), PC: pc, State: hashOf(registers)}
				s.mu.Lock()
				s.samples = append(s.samples, sample)
				s.mu.Unlock()
			}
		}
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
	return fmt.Sprintf("compute was sampled only every millisecond or more (%v), so gaps below 10 ms are rough; "+
		"for finer ones, set kernel.perf_event_paranoid to 2, and in Docker add --cap-add PERFMON", s.why)
}
