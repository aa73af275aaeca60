package monitor

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

const (
	// The pause between polls is one second for each portsPerSecond ports. That keeps their cost to a few percent of a core.
	portsPerSecond = 8000
	// idlePolls is how many polls follow the last KeepPolling.
	idlePolls = 120
	// rateSpan is the least time between two readings whose difference is shown as a rate. Over a
	// shorter time, steady traffic looks like a burst or like none.
	rateSpan = time.Second / 4
)

// A Target is a node to poll. An adapter with two ports is two targets.
type Target struct {
	Name string
	// From is the port to ask from, which is nil if there is none. GUID is the end port's.
	From *madport.Port
	GUID wire.GUID
	// LID and the rates of Ports are used only if the subnet has no administrator to ask.
	LID   wire.LID
	BKey  uint64
	Ports []TargetPort
}

// A TargetPort is a port that has a cable.
type TargetPort struct {
	Number int
	Rate   topology.Rate
	// Peer is the other end of the cable.
	Peer PortID
	// Retrainings is how much of LinkDownedCounter is due to changes of rate that a user asked for. No MAD tells it.
	Retrainings uint64
}

// A PortID names a port.
type PortID struct {
	Node   string
	Number int
}

// Config says what a Monitor polls, and how.
type Config struct {
	// Fabric is a live one.
	Fabric *fabric.Fabric
	// Timeout is the wait for each answer.
	Timeout time.Duration
	// Targets is called before each poll, without the fabric's lock.
	Targets func() []Target
}

// A Monitor polls while someone reads it, and costs nothing otherwise. Its methods are called without the fabric's lock.
type Monitor struct {
	Config

	// turn holds a value while a poll is under way. The next three fields belong to that poll.
	turn   chan struct{}
	agents map[*madport.Port]*madport.Agent
	// directories has nil for a port whose administrator did not answer. directoryAge counts the polls since they were read.
	directories  map[*madport.Port]*directory
	directoryAge int

	mu      sync.Mutex
	results Results
	// started counts the polls that have begun. completed is the number of the last that reached its end.
	started, completed int
	// pollsInARow counts those completed since the monitor was last idle.
	pollsInARow, pollsLeft int
	timer                  *time.Timer
	// readAt is when the latest poll began to read counters, and span is how long after the poll before it that was.
	readAt time.Time
	span   time.Duration
}

// Results are what the polls have found.
type Results struct {
	// Ports and Boards are in the order of the latest poll's targets.
	Ports  []*Port
	Boards []*Board

	ports  map[PortID]*Port
	boards map[string]*Board
	events []Event
	// directoriesExpired is set when a LID or a rate may have changed.
	directoriesExpired bool
}

// New returns a monitor that waits for KeepPolling.
func New(c Config) *Monitor {
	m := &Monitor{
		Config: c, turn: make(chan struct{}, 1), agents: map[*madport.Port]*madport.Agent{}, directories: map[*madport.Port]*directory{},
		results: Results{ports: map[PortID]*Port{}, boards: map[string]*Board{}},
	}
	m.timer = time.AfterFunc(time.Hour, func() { _ = m.Poll(context.Background()) }) // it fails only once the fabric is closed
	m.timer.Stop()
	return m
}

// With calls use with the results, which no poll changes meanwhile.
func (m *Monitor) With(use func(*Results)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	use(&m.results)
}

// KeepPolling has polls follow the next one for a while. It reports whether they were running already, and have given rates.
func (m *Monitor) KeepPolling() (hasRates bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pollsLeft == 0 {
		m.pollsInARow = 0
		m.timer.Reset(time.Second) // in case the caller does not poll
	}
	m.pollsLeft = idlePolls
	return m.pollsInARow >= 2 && m.span >= rateSpan
}

// HasPolled reports whether there are any results.
func (m *Monitor) HasPolled() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.completed > 0
}

// Poll returns when the results are those of a poll that began after the call.
func (m *Monitor) Poll(ctx context.Context) error { return m.pollAfter(ctx, 0) }

// PollForRates is Poll, but first waits until the previous poll is old enough to compute rates from.
func (m *Monitor) PollForRates(ctx context.Context) error { return m.pollAfter(ctx, rateSpan) }

// pollAfter polls at least span after the previous poll.
func (m *Monitor) pollAfter(ctx context.Context, span time.Duration) error {
	m.mu.Lock()
	before := m.started
	m.mu.Unlock()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	m.mu.Lock()
	done, wait := m.completed > before && m.span >= span, time.Until(m.readAt.Add(span))
	m.mu.Unlock()
	if done { // by another caller, while this one waited for its turn
		return nil
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return ctx.Err()
	}
	m.beginPoll()
	err := m.poll(ctx)
	m.endPoll(err)
	return err
}

func (m *Monitor) beginPoll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started++
	m.timer.Stop()
}

func (m *Monitor) endPoll(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.completed, m.pollsInARow = m.started, m.pollsInARow+1
		for _, b := range m.results.Boards {
			b.endPoll()
		}
	}
	if m.pollsLeft = max(m.pollsLeft-1, 0); m.pollsLeft > 0 && !errors.Is(err, fabric.ErrClosed) {
		m.timer.Reset(max(time.Second, time.Second*time.Duration(len(m.results.Ports))/portsPerSecond))
	}
}

// follow lists the targets' ports and boards. It drops the others, so that a new host does not
// inherit the history of a removed one with the same name.
func (r *Results) follow(targets []Target) {
	r.Ports, r.Boards = r.Ports[:0], r.Boards[:0]
	listed := make(map[*Board]bool, len(targets))
	for _, t := range targets {
		if b := r.board(t.Name); !listed[b] {
			r.Boards, listed[b], b.answered = append(r.Boards, b), true, false
		}
		for _, p := range t.Ports {
			r.Ports = append(r.Ports, r.port(t.Name, p))
		}
	}
	maps.DeleteFunc(r.boards, func(_ string, b *Board) bool { return !listed[b] })
	if len(r.ports) > len(r.Ports) {
		clear(r.ports)
		for _, p := range r.Ports {
			r.ports[PortID{p.Node, p.Number}] = p
		}
	}
}
