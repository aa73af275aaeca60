package workload

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/sim/collective"
)

// A Machine is what a workload runs on. It calls each function that it is given later, and never at once.
type Machine interface {
	Now() clock.Time
	After(span clock.Time, f func())
	// Send starts a message. It returns the message's way, and how long it will keep the sender's adapter busy.
	Send(op *Op, delivered func()) (hop collective.Hop, busy clock.Time)
	// Collect starts a collective for which all ranks of a group are ready. Size is as nccl-tests gives it.
	Collect(group int, kind collective.Kind, size int, done func(slowest collective.Hop))
}

// Settings are those of an execution.
type Settings struct {
	// Rounds is how often the graph runs. Each starts when the one before has ended on all ranks.
	Rounds int
	// Overhead is a processor's time for each send and each receive.
	Overhead clock.Time
	// EagerLimit is the longest send that ends without its receive, under the MPI protocol.
	EagerLimit int64
}

// An Execution is a graph while it runs.
type Execution struct {
	graph   *Graph
	machine Machine
	Settings

	// unmet counts what an operation still waits for, if it waited for more.
	unmet map[ID]uint32
	// ready are to start before the present event ends.
	ready []*task
	// started has a bit for each operation of this round. Left have not ended.
	started []uint64
	left    int
	round   int
	err     error

	ranks    []rank
	cpus     map[unit]*resource
	nics     map[unit]*nic
	groups   []resource
	meetings map[meetingKey]*meeting

	// cause ends the chain of steps that led to the present event. Last is that of the latest operation to end.
	cause, last *step
	start       clock.Time
}

// A task is an operation that is ready or running.
type task struct {
	id ID
	node
}

// A unit is a processor or an adapter of a rank.
type unit struct {
	rank   int32
	number uint16
}

type rank struct {
	mailbox
	// computing counts the computes that are running. Computed adds up the time with any, until since.
	computing       int
	since, computed clock.Time
}

// A resource serves one user at a time, in order.
type resource struct {
	taken   bool
	waiting []func()
}

func (r *resource) acquire(use func()) {
	if r.taken {
		r.waiting = append(r.waiting, use)
		return
	}
	r.taken = true
	use()
}

func (r *resource) release() {
	if r.taken = len(r.waiting) > 0; r.taken {
		use := r.waiting[0]
		r.waiting[0], r.waiting = nil, r.waiting[1:]
		use()
	}
}

// Start begins to run a graph. The machine's events then drive it.
func (g *Graph) Start(m Machine, s Settings) *Execution {
	e := &Execution{
		graph: g, machine: m, Settings: s, start: m.Now(), started: make([]uint64, g.Len()/64+1), unmet: make(map[ID]uint32),
		ranks: make([]rank, g.Ranks), cpus: make(map[unit]*resource), nics: make(map[unit]*nic),
		groups: make([]resource, len(g.Groups)), meetings: make(map[meetingKey]*meeting),
	}
	e.cause = &step{end: e.start, summary: new(Path)}
	e.last = e.cause
	e.startRound()
	e.startReady()
	return e
}

func (e *Execution) startRound() {
	clear(e.started)
	e.left = e.graph.Len()
	for id := range ID(e.graph.Len()) {
		if n := e.graph.node(id); n.requires == 0 {
			e.ready = append(e.ready, &task{id, n})
		}
	}
}

// Finished reports whether every operation of every round has ended.
func (e *Execution) Finished() bool { return e.round == e.Rounds }

// Ended returns the number of operations that have ended, in all rounds.
func (e *Execution) Ended() int { return (e.round+1)*e.graph.Len() - e.left }

// Err returns what has stopped the execution, if anything has.
func (e *Execution) Err() error { return cmp.Or(e.graph.failure(), e.err) }

// Computed returns how long the mean rank has had a compute running.
func (e *Execution) Computed() clock.Time {
	sum := 0.0
	for i := range e.ranks {
		r := &e.ranks[i]
		if sum += float64(r.computed); r.computing > 0 {
			sum += float64(e.machine.Now() - r.since)
		}
	}
	return clock.Time(sum / float64(len(e.ranks)))
}

// resume handles an event of the machine. The event ends a step, which began when cause ended.
func (e *Execution) resume(cause *step, id ID, activity Activity, hop collective.Hop, then func()) {
	e.cause = cause.extend(id, activity, hop, e.machine.Now())
	then()
	e.startReady()
}

// wait lets time pass for an operation.
func (e *Execution) wait(span clock.Time, id ID, activity Activity, hop collective.Hop, then func()) {
	cause := e.cause
	e.machine.After(span, func() { e.resume(cause, id, activity, hop, then) })
}

func (e *Execution) startReady() {
	for len(e.ready) > 0 && e.err == nil {
		batch := e.ready
		e.ready = nil
		slices.SortFunc(batch, func(a, b *task) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.id, b.id)) })
		for _, t := range batch {
			switch t.Kind {
			case Send:
				e.send(t)
			case Receive:
				e.receive(t)
			case Collective:
				e.join(t)
			case Compute:
				e.compute(t)
			}
		}
	}
}

func (e *Execution) begin(t *task) {
	e.started[t.id/64] |= 1 << (t.id % 64)
	e.satisfy(t, true)
}

func (e *Execution) hasStarted(id ID) bool { return e.started[id/64]>>(id%64)&1 != 0 }

func (e *Execution) end(t *task) {
	e.satisfy(t, false)
	e.last = e.cause
	if e.left--; e.left > 0 {
		return
	}
	if e.err = cmp.Or(e.err, e.unreceived()); e.err != nil {
		return
	}
	if e.round, e.left = e.round+1, e.graph.Len(); !e.Finished() {
		e.startRound()
	}
}

// satisfy tells the operations that wait for a task that it has started, or ended.
func (e *Execution) satisfy(t *task, onStart bool) {
	for edge := range e.graph.edgesFrom(&t.node) {
		if edge.onStart != onStart {
			continue
		}
		n := e.graph.node(edge.to)
		if unmet := cmp.Or(e.unmet[edge.to], n.requires) - 1; unmet > 0 {
			e.unmet[edge.to] = unmet
		} else {
			delete(e.unmet, edge.to)
			e.ready = append(e.ready, &task{edge.to, n})
		}
	}
}

// onCPU takes a task's processor for a time. It calls first when it has the processor, and then when the time is over.
func (e *Execution) onCPU(t *task, span clock.Time, activity Activity, first, then func()) {
	cpu := entry(e.cpus, unit{t.Rank, t.CPU})
	cpu.acquire(func() {
		first()
		e.wait(span, t.id, activity, collective.Hop{}, func() {
			then()
			cpu.release()
		})
	})
}

func (e *Execution) compute(t *task) {
	r := &e.ranks[t.Rank]
	e.onCPU(t, clock.FromDuration(t.Duration), Computing, func() {
		e.begin(t)
		if r.computing++; r.computing == 1 {
			r.since = e.machine.Now()
		}
	}, func() {
		if r.computing--; r.computing == 0 {
			r.computed += e.machine.Now() - r.since
		}
		e.end(t)
	})
}

// entry returns what a map has for a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	v := m[key]
	if v == nil {
		v = new(V)
		m[key] = v
	}
	return v
}
