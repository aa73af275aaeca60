package record

import (
	"slices"
	"time"
)

// A Sampler says where the threads of one process run.
type Sampler interface {
	// Append adds the samples that have been taken since the last call.
	Append([]Sample) []Sample
	// Close returns a warning if the samples were worse than they should be.
	Close() (warning string)
}

// A Place is a kind of code.
type Place uint8

// The places.
const (
	// Own is the program, and its libraries other than those below.
	Own Place = iota
	// System is the C library, which serves all the others.
	System
	// Verbs is libibverbs with its providers, and the locks that they poll under.
	Verbs
	// Middleware is MPI, UCX and the like. They do the waiting for the program that uses them.
	Middleware
)

// A Sample stands for the processor time that a thread has used since its last one.
type Sample struct {
	At, Span time.Duration
	Thread   int
	Place    Place
	// PC is the instruction's address, and State a hash of the general registers.
	PC, State uint64
}

// These count samples.
const (
	// longRun is so many in a row outside the libraries that no polling loop would give them.
	longRun = 4
	// longSystemRun is the same for a run that is all in the C library, such as a large copy.
	longSystemRun = 8
	// stalledRun is how many in a row must repeat an earlier state to show a loop that makes no progress.
	stalledRun = 3
)

const (
	// briefShare is the number of gaps over which brief compute is spread.
	briefShare = 16
	// shortestGap keeps the last of the pool from adding an operation to every message.
	shortestGap = 100 * time.Nanosecond
	// maxPolling bounds the instructions that are remembered as parts of polling loops.
	maxPolling = 4096
)

// A computeMeter tells a program's compute from its waiting.
//
// Compute is a run of samples outside the communication libraries. A short run is doubtful,
// because a program that calls ibv_poll_cq in a loop spends some of its waiting in its own code.
// And a short run is a poor measure: a gap of a tenth of the sampling period is hit once in ten
// times, and then looks ten times too long. So short runs are pooled, and paid out over the next gaps.
type computeMeter struct {
	// threads are those that have run since the last gap was taken, or in the gap before.
	threads map[int]*thread
	// brief is the pool.
	brief time.Duration
	// usesMiddleware is set once a sample has been there. The program's own code then does not poll.
	usesMiddleware bool
	// waited is set if a thread has waited since the last message.
	waited bool
	// polling has the program's own instructions that have been found between two samples of waiting.
	polling map[uint64]bool
}

type thread struct {
	// computed is the time in long runs since the last gap was taken.
	computed time.Duration
	run      run
	// states are those of its latest samples. Stalled counts the samples in a row that have repeated one, and stalledFor is their time.
	states     [4]uint64
	stalled    int
	stalledFor time.Duration
	sampled    bool
}

// A run is a thread's latest samples outside the libraries.
type run struct {
	samples int
	span    time.Duration
	// ownPC is that of its last sample in the program's own code, or 0.
	ownPC uint64
	// afterWait is set if it began while the program was waiting.
	afterWait bool
}

func (r *run) isLong() bool {
	return r.samples >= longSystemRun || r.samples >= longRun && r.ownPC != 0
}

// add takes a sample, and reports whether the thread was waiting.
func (c *computeMeter) add(s *Sample) (waits bool) {
	if c.threads == nil {
		c.threads, c.polling = map[int]*thread{}, map[uint64]bool{}
	}
	t := c.threads[s.Thread]
	if t == nil {
		t = new(thread)
		c.threads[s.Thread] = t
	}
	t.sampled = true
	c.usesMiddleware = c.usesMiddleware || s.Place == Middleware
	if !t.isStalled(s) && s.Place < Verbs {
		if t.run.samples == 0 {
			t.run.afterWait = c.waited
		}
		t.run.samples, t.run.span = t.run.samples+1, t.run.span+s.Span
		if s.Place == Own {
			t.run.ownPC = s.PC
		}
		return false
	}
	if t.run.afterWait && !t.run.isLong() && len(c.polling) < maxPolling {
		c.polling[t.run.ownPC] = true
	}
	c.endRun(t)
	c.waited = true
	return true
}

// isStalled reports whether the thread spins in the program's own code, as it does when it watches
// memory for an RDMA write. Once that is clear, the earlier samples of the loop are taken out of the run.
func (t *thread) isStalled(s *Sample) bool {
	repeats := s.Place == Own && slices.Contains(t.states[:], s.State)
	copy(t.states[1:], t.states[:])
	if t.states[0] = s.State; !repeats {
		t.stalled, t.stalledFor = 0, 0
		return false
	}
	if t.stalled++; t.stalled < stalledRun {
		t.stalledFor += s.Span
		return false
	}
	if t.stalled == stalledRun { // the first sample of the loop repeated nothing
		t.run.samples, t.run.span = max(t.run.samples-stalledRun, 0), max(t.run.span-t.stalledFor-s.Span, 0)
	}
	return true
}

func (c *computeMeter) endRun(t *thread) {
	switch r := &t.run; {
	case r.isLong():
		t.computed += r.span
	case r.ownPC == 0:
	case c.usesMiddleware || !r.afterWait && !c.polling[r.ownPC]:
		c.brief += r.span
	}
	t.run = run{}
}

// isComputing reports whether the program is clearly in the middle of compute.
func (c *computeMeter) isComputing() bool {
	for _, t := range c.threads {
		if t.run.isLong() {
			return true
		}
	}
	return false
}

// hasLong reports whether a long run has ended since the last gap was taken.
func (c *computeMeter) hasLong() bool {
	for _, t := range c.threads {
		if t.computed > 0 {
			return true
		}
	}
	return false
}

// takeGap returns the compute since the last call: that of the busiest thread, and a share of the pool.
func (c *computeMeter) takeGap() (long, brief time.Duration) {
	for id, t := range c.threads {
		c.endRun(t)
		if long = max(long, t.computed); !t.sampled && t.stalled == 0 && len(c.threads) > 1 {
			delete(c.threads, id)
		}
		t.computed, t.sampled = 0, false
	}
	brief = (c.brief / briefShare).Truncate(shortestGap)
	c.brief, c.waited = c.brief-brief, false
	return long, brief
}
