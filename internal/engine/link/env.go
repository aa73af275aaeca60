package link

import (
	"math"
	"math/rand/v2"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/engine/why"
)

// The receive buffer of one lane, in blocks.
const (
	// untimedBlocks lets several of the largest trains be under way at once.
	untimedBlocks = 4 * dma.MaxBuffer / BlockLen
	// timedBlocks is the most that a flow control packet can offer.
	timedBlocks = 2048
)

// An Env is what all the nodes of one fabric share: time, memory and the work to do.
type Env struct {
	Clock   clock.Clock
	Why     why.Log
	DMA     dma.Engine
	Buffers dma.Pool
	Rand    *rand.Rand

	// Live is set if the clock follows the wall clock.
	Live bool
	// Remote is nil unless the fabric runs in parts.
	Remote Remote
	// Timed makes packets take time on links. Otherwise they arrive at once.
	Timed bool
	// MaxTrain is the most packets that a node puts in one train.
	MaxTrain int
	// TimedTrains lets a timed fabric send trains where a connection has its links to itself. See timed_train.go.
	TimedTrains bool
	// BufferBlocks is the receive buffer of each lane, unless its port says otherwise.
	BufferBlocks int
	// SwitchLatency, unless 0, replaces the one that goes with each link's speed.
	SwitchLatency clock.Time
	// CreditLoss is the chance that a flow control packet is lost, beside any bit errors.
	CreditLoss float64
	// Dropped counts the packets that ports have dropped, but for management packets and CNPs.
	Dropped int
	// Strict asks for warnings about what would fail on hardware.
	Strict bool
	// OnFinding, if set, gets each finding of a strict fabric, and reports whether it is known to be suppressed.
	// The fabric is locked, so it must not block.
	OnFinding func(finding.Finding) (suppressed bool)
	// Caller is where a program called the verb that is being served. It is nil unless the fabric is strict.
	Caller *finding.Stack
	// Chaos is nil unless it was asked for.
	Chaos *Chaos
	// Noting, if set, is told of the memory that the engine changes.
	Noting *prefetch.Footprint
	// Adapters is what the fabric's adapters share. The first of them sets it.
	Adapters EndWarmer

	// noisy is set once any cable has had bit errors.
	noisy       bool
	arrivals    queue
	first, last *Work
	spare       *Train
	trains      int
	// transmitters counts the ports that have one.
	transmitters int
	// stalled has each port of an untimed fabric that has a queue, and some that had one.
	stalled []*Port
	survey  queueSurvey
}

// NewEnv returns an Env on a virtual clock.
func NewEnv(seed uint64, timed bool) *Env {
	e := &Env{Rand: NewRand(seed), MaxTrain: math.MaxInt32, BufferBlocks: untimedBlocks}
	if timed {
		e.StartTiming()
	}
	return e
}

// StartTiming makes packets take time from now on. None may be under way, and each port that exists must then get [Port.StartTiming].
func (e *Env) StartTiming() {
	e.Timed, e.MaxTrain, e.BufferBlocks = true, 1, timedBlocks
	e.Clock.ExpectMany()
}

// NewRand returns a generator that always gives the same numbers for a seed.
func NewRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, ^seed)) }

// Work is something to do soon. Its owner embeds it and sets Run once.
type Work struct {
	Run    func()
	next   *Work
	queued bool
	// Urgent is for work that moves programs' messages on. Other work runs only once no train is about to arrive.
	Urgent bool
}

// Schedule has w run from a later Step, once, however often it is scheduled till then.
func (e *Env) Schedule(w *Work) {
	if w.queued {
		return
	}
	w.queued, w.next = true, nil
	if e.first == nil {
		e.first = w
	} else {
		e.last.next = w
	}
	e.last = w
}

// Step delivers one train or runs one piece of work, and reports whether there was any.
func (e *Env) Step() bool {
	if t := e.arrivals.pop(); t != nil {
		if e.Noting != nil {
			t.note(e.Noting)
		}
		t.arrive()
		return true
	}
	w := e.first
	if w == nil {
		return false
	}
	e.first, w.queued = w.next, false
	w.Run()
	return true
}

// RunUrgent runs the urgent work that is scheduled now. Step prefers trains, so it would leave that work
// waiting for as long as one train sets off the next, as in a manager's sweep.
func (e *Env) RunUrgent() {
	rest := e.first
	for e.first = nil; rest != nil; {
		w := rest
		rest, w.queued = w.next, false
		if w.Urgent {
			w.Run()
		} else {
			e.Schedule(w)
		}
	}
}

// Pending reports whether Step has anything to do.
func (e *Env) Pending() bool { return e.arrivals.head != nil || e.first != nil }

// Trains returns the number of trains that have been made and not freed.
func (e *Env) Trains() int { return e.trains }

// Explain records an event at the present time.
func (e *Env) Explain(event why.Event) {
	event.Time = e.Clock.Now()
	e.Why.Add(event)
}

// Report records a program's mistake, as a warning in the log of causes. In a strict fabric it is also a finding.
func (e *Env) Report(f finding.Finding) { e.ReportAs(why.Warning, f) }

// ReportAs is Report for a mistake that the log of causes has as another kind of event, such as a refusal.
func (e *Env) ReportAs(kind why.Kind, f finding.Finding) {
	if suppressed := e.Tell(f); !suppressed || kind != why.Warning && kind != why.Note {
		e.Explain(why.Event{Place: f.Place, Kind: kind, Cause: f.Cause, Finding: f.Kind.Name})
	}
}

// Tell is Report for a mistake that the log of causes has already.
func (e *Env) Tell(f finding.Finding) (suppressed bool) {
	if f.At == nil {
		f.At = e.Caller
	}
	return e.Strict && e.OnFinding != nil && e.OnFinding(f)
}

// A queue is a list of trains, first in, first out.
type queue struct{ head, tail *Train }

func (q *queue) push(t *Train) {
	t.next = nil
	if q.head == nil {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
}

func (q *queue) pop() *Train {
	t := q.head
	if t != nil {
		q.head = t.next
	}
	return t
}
