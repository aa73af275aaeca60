package record

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"
)

const (
	// batchPeriod is also how exactly the time of a poll is known.
	batchPeriod = time.Millisecond
	// maxEvents bounds the memory of a recorder whose disk has stalled.
	maxEvents = 1 << 21
)

// A Fabric is the engine's lock.
type Fabric interface {
	Enter()
	Leave()
	// ExpectDoorbell keeps the poller from sleeping long.
	ExpectDoorbell()
}

// A Recorder records all programs of one fabric.
type Recorder struct {
	fabric Fabric
	// now is Now, except in tests.
	now func() time.Duration

	// These are guarded by the fabric's lock.
	events   []event
	programs []*Program
	// err, once set, has ended the recording.
	err error
	// ended is set by Stop. Programs that are still running then add nothing.
	ended bool

	stop, stopped chan struct{}
	graph
	// notes are the samplers' warnings.
	notes []string
}

type eventKind uint8

const (
	// posted is for a request that the adapter has taken from its queue.
	posted eventKind = iota
	// arrived is for a request that has reached the program's adapter.
	arrived
	// These say that the program may now know of a message that it got, or of the end of its own request.
	sawMessage
	sawCompletion
	exited
)

type event struct {
	at      time.Duration
	program *Program
	message *message
	kind    eventKind
	// wakes is set for a completion that a program may have slept for.
	wakes bool
}

// Identity says which process a program is.
type Identity struct {
	Host, Name string
	// MPIRank is -1 if no MPI launcher has given it one.
	MPIRank int
}

// A Program is a process that has opened an adapter.
type Program struct {
	Identity
	recorder *Recorder
	// cqs are those that may hold completions which it has not polled. The fabric's lock guards the list.
	cqs []*CQ

	// sampler is nil after the program's exit. Samples are those taken from it and not yet used.
	sampler Sampler
	samples []Sample
	compute computeMeter
	// rank is nil until its first message.
	rank *rank
}

// Start begins a recording.
func Start(f Fabric) *Recorder {
	r := &Recorder{fabric: f, now: Now, stop: make(chan struct{}), stopped: make(chan struct{})}
	go r.run()
	return r
}

// Join adds a program, and takes over its sampler. It is called with the lock.
func (r *Recorder) Join(id Identity, s Sampler) *Program {
	p := &Program{Identity: id, recorder: r, sampler: s}
	r.programs = append(r.programs, p)
	return p
}

// Exit says that the process has ended. It is called with the lock.
func (p *Program) Exit() {
	p.look(p.recorder.now())
	p.note(exited, nil)
}

func (p *Program) note(kind eventKind, m *message) {
	p.recorder.add(event{at: p.recorder.now(), program: p, message: m, kind: kind})
}

func (r *Recorder) add(e event) {
	if len(r.events) == maxEvents {
		r.events, r.err = nil, errors.New("messages came faster than they could be written to the temporary file; set TMPDIR to a faster disk")
	}
	if r.err == nil && !r.ended {
		r.events = append(r.events, e)
	}
}

func (r *Recorder) run() {
	defer close(r.stopped)
	ticker := time.NewTicker(batchPeriod)
	defer ticker.Stop()
	var batch []event
	for {
		select {
		case <-ticker.C:
			batch = r.takeBatch(batch)
			r.fabric.ExpectDoorbell() // a post that is noticed late would seem to follow compute that it came before
		case <-r.stop:
			return
		}
	}
}

// takeBatch handles all that has happened since the last batch. It is given an empty list, and returns one.
func (r *Recorder) takeBatch(spare []event) []event {
	r.fabric.Enter()
	r.programs = slices.DeleteFunc(r.programs, func(p *Program) bool { return p.sampler == nil })
	programs, until := slices.Clone(r.programs), r.now()
	for _, p := range programs {
		p.look(until)
	}
	batch := r.events
	r.events, r.err = spare, cmp.Or(r.err, r.spool.err)
	r.fabric.Leave()

	for _, p := range programs {
		p.samples = p.sampler.Append(p.samples)
		slices.SortStableFunc(p.samples, func(a, b Sample) int { return cmp.Compare(a.At, b.At) })
	}
	slices.SortStableFunc(batch, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range batch {
		r.useSamples(e.program, e.at)
		r.handle(e)
	}
	for _, p := range programs {
		r.useSamples(p, until)
	}
	clear(batch)
	return batch[:0]
}

func (r *Recorder) useSamples(p *Program, until time.Duration) {
	for ; len(p.samples) > 0 && p.samples[0].At <= until; p.samples = p.samples[1:] {
		switch waits := p.compute.add(&p.samples[0]); {
		case p.rank == nil:
		case !waits && p.compute.isComputing():
			r.addCompute(p.rank, 0, p.rank.beforeCompute()...)
		case waits:
			if len(p.rank.seen) > 0 || p.compute.hasLong() {
				r.advance(p)
			}
			p.rank.sawWaiting()
		}
	}
}

func (r *Recorder) handle(e event) {
	switch p := e.program; e.kind {
	case posted:
		r.post(p, e.message)
	case arrived:
		r.deliver(e.message, p)
	case sawMessage, sawCompletion:
		r.see(e)
	case exited:
		r.finish(p)
	}
}

// finish adds a program's last compute, and leaves its rank to the next program on its host.
func (r *Recorder) finish(p *Program) {
	if p.sampler == nil {
		return
	}
	if note := p.sampler.Close(); note != "" && p.rank != nil && !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
	if p.sampler, p.samples = nil, nil; p.rank != nil {
		r.advance(p)
		r.addCompute(p.rank, p.compute.brief, p.rank.takeHeld(math.MaxInt64)...)
		r.vacant = append(r.vacant, p.rank)
	}
}

// Stop ends the recording. It is called without the lock.
func (r *Recorder) Stop() {
	close(r.stop)
	<-r.stopped
	r.end()
}

func (r *Recorder) end() {
	r.fabric.Enter()
	programs := slices.Clone(r.programs)
	for _, p := range programs {
		for _, cq := range p.cqs {
			cq.Close()
		}
		p.Exit()
	}
	r.ended = true
	r.fabric.Leave()
	r.takeBatch(nil)
	for _, p := range programs {
		r.finish(p) // after an error, there are no events to do this
	}
}
