package monitor

import (
	"maps"
	"time"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

const (
	// window is the number of nodes that are asked at once.
	window = 16
	// The pause between polls is one second for each portsPerSecond ports. That keeps their cost to a few percent of a core.
	portsPerSecond = 8000
	// idlePolls is how many polls follow the last KeepPolling.
	idlePolls = 120
	// inventoryUnknown marks a node whose inventory has not been read.
	inventoryUnknown = ""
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
	// Peer names the other end of the cable, as NODE:PORT.
	Peer string
	// Retrainings is how much of LinkDownedCounter is due to changes of rate that a user asked for. No MAD tells it.
	Retrainings uint64
}

// Config says what a Monitor polls, and how.
type Config struct {
	Clock *clock.Clock
	// Second is the fabric's time in a real second, and Timeout the wait for each answer.
	Second  clock.Time
	Timeout time.Duration
	// Targets is called before each poll, and Polled after it.
	Targets func() []Target
	Polled  func()
}

// A Monitor polls while someone reads it, and costs nothing otherwise.
type Monitor struct {
	Config
	// Polls counts the polls that have ended.
	Polls int
	// Ports and Boards are in the order of the latest poll's targets.
	Ports  []*Port
	Boards []*Board

	ports  map[portKey]*Port
	boards map[string]*Board
	agents map[*madport.Port]*madport.Agent
	events []Event
	// directories has nil for a port whose administrator did not answer. They are read again when Polls reaches directoriesExpire.
	directories       map[*madport.Port]*directory
	directoriesExpire int

	timer     clock.Timer
	pollsLeft int
	queue     []Target
	running   int
}

type portKey struct {
	node   string
	number int
}

// New returns a monitor that waits for KeepPolling.
func New(c Config) *Monitor {
	m := &Monitor{Config: c, ports: map[portKey]*Port{}, boards: map[string]*Board{}, agents: map[*madport.Port]*madport.Agent{}}
	m.timer.Fire, m.directories = m.Poll, map[*madport.Port]*directory{}
	return m
}

// KeepPolling keeps the monitor polling for a while, and reports whether it already was.
func (m *Monitor) KeepPolling() (wasPolling bool) {
	wasPolling, m.pollsLeft = m.Polling() || m.timer.IsSet(), idlePolls
	return wasPolling
}

// Polling reports whether a poll is under way.
func (m *Monitor) Polling() bool { return m.running > 0 }

// Poll starts a poll now, unless one is under way.
func (m *Monitor) Poll() {
	if m.Polling() {
		return
	}
	m.Clock.Stop(&m.timer)
	m.queue, m.running = m.Targets(), window
	m.updateDirectories(m.startWorkers)
}

func (m *Monitor) startWorkers() {
	m.Ports, m.Boards = nil, nil
	listed := map[*Board]bool{}
	for i := range m.queue {
		t := &m.queue[i]
		m.address(t)
		if b := m.board(t.Name); !listed[b] {
			m.Boards, listed[b] = append(m.Boards, b), true
		}
		for _, p := range t.Ports {
			m.Ports = append(m.Ports, m.port(t.Name, p))
		}
	}
	m.forgetRemoved(listed)
	for range window {
		w := &worker{Monitor: m, request: make(mad.MAD, mad.Size)}
		w.call.Done = w.answered
		w.nextTarget()
	}
}

// forgetRemoved drops the nodes and ports that are no longer targets, so that a new host does not
// inherit the history of a removed one with the same name.
func (m *Monitor) forgetRemoved(listed map[*Board]bool) {
	maps.DeleteFunc(m.boards, func(_ string, b *Board) bool { return !listed[b] })
	if len(m.ports) > len(m.Ports) {
		clear(m.ports)
		for _, p := range m.Ports {
			m.ports[portKey{p.Node, p.Number}] = p
		}
	}
}

func (m *Monitor) workerEnded() {
	if m.running--; m.running > 0 {
		return
	}
	m.Polls++
	for _, b := range m.Boards {
		b.endPoll()
	}
	if m.pollsLeft--; m.pollsLeft > 0 {
		m.Clock.After(&m.timer, m.Interval())
	}
	m.Polled()
}

// Interval returns the pause between polls.
func (m *Monitor) Interval() clock.Time {
	return max(m.Second, m.Second*clock.Time(len(m.Ports))/portsPerSecond)
}

func (m *Monitor) agent(p *madport.Port) *madport.Agent {
	if m.agents[p] == nil {
		m.agents[p], _ = p.Register(madport.Registration{}) // a pure client is never refused
	}
	return m.agents[p]
}

// A worker asks one node after another: each port's counters, and then its baseboard.
type worker struct {
	*Monitor
	target  Target
	step    int
	request mad.MAD
	call    madport.Call
}

func (w *worker) nextTarget() {
	for len(w.queue) > 0 {
		w.target, w.queue, w.step = w.queue[0], w.queue[1:], 0
		if w.target.From != nil && w.target.LID != 0 {
			w.ask()
			return
		}
		w.markUnanswered()
	}
	w.workerEnded()
}

func (w *worker) ask() {
	t := &w.target
	switch {
	case w.step < len(t.Ports):
		copy(w.request, mad.New(mad.ClassPerformance, mad.MethodGet, mad.AttrPortCountersExtended, 0))
		mad.Encode(w.request.Data(), &mad.Counters{Attr: mad.AttrPortCountersExtended, PortSelect: uint8(t.Ports[w.step].Number)})
	case w.step == len(t.Ports):
		copy(w.request, mad.New(mad.ClassBaseboard, mad.MethodGet, mad.AttrSensors, 0))
		w.request.SetKey(t.BKey)
	case w.step == len(t.Ports)+1 && w.board(t.Name).Model == inventoryUnknown:
		copy(w.request, mad.New(mad.ClassBaseboard, mad.MethodGet, mad.AttrInventory, 0))
		w.request.SetKey(t.BKey)
	default:
		w.nextTarget()
		return
	}
	w.call.To, w.call.MAD, w.call.Timeout, w.call.Retries = t.From.Manager(), w.request, w.Timeout, 1
	w.call.To.LID = t.LID
	_ = w.agent(t.From).Start(&w.call) // a whole MAD that is routed by LID is never refused
}

func (w *worker) answered(_ *madport.Call, answer *madport.Message) {
	t := &w.target
	switch {
	case answer == nil:
		w.markUnanswered()
		w.nextTarget()
		return
	case answer.MAD.Status() != mad.StatusOK:
	case w.step < len(t.Ports):
		counters := mad.Counters{Attr: mad.AttrPortCountersExtended}
		mad.Decode(answer.MAD.Data(), &counters)
		w.record(w.ports[portKey{t.Name, t.Ports[w.step].Number}], &counters.Values, t.Ports[w.step].Retrainings)
	default:
		w.recordBoard(w.board(t.Name), answer.MAD)
	}
	w.step++
	w.ask()
}

// markUnanswered marks the ports that the target has not answered for.
func (w *worker) markUnanswered() {
	for _, tp := range w.target.Ports[min(w.step, len(w.target.Ports)):] {
		p := w.ports[portKey{w.target.Name, tp.Number}]
		if p.Answers && tp == w.target.Ports[w.step] {
			w.log(p.Node, 0, "stopped answering")
			w.ExpireDirectories()
		}
		p.Answers = false
		p.addSample(Sample{At: w.Clock.Now(), Unanswered: true})
	}
}
