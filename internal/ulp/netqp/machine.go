package netqp

import (
	"sync"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
)

// maxShare bounds the packets of one station that wait for its machine.
const maxShare = 4096

// Tasks runs work that the engine sets off, outside the fabric's lock. A *deferred.Queue is one.
type Tasks interface {
	Hold()
	Schedule(*deferred.Task)
	Release()
}

// A Machine runs the network protocols of one host, or of the LAN and its gateways, outside the
// fabric's lock. It has a lock and timers of its own, and a queue to the engine and one from it.
type Machine struct {
	// Clock shows the fabric's time. Its timers fire with the machine's lock.
	Clock clock.Clock

	fabric *fabric.Fabric
	tasks  Tasks

	mu sync.Mutex
	// outbox is run with the fabric's lock, before mu is released.
	outbox []job
	// alarm is on the fabric's clock. It has been set for alarmAt, or else that is Never.
	alarm   clock.Timer
	alarmAt clock.Time
	// taken is the last batch from the inbox, whose memory becomes the next inbox.
	taken []job

	// inboxMu may be taken under any other lock.
	inboxMu sync.Mutex
	inbox   []job
	// emptied counts the times that the inbox has been.
	emptied uint64
	receive deferred.Task
}

// A job is a call that is made later. It needs no closure for each packet.
type job struct {
	do     func(*Packet)
	packet *Packet
}

// NewMachine returns a machine with nothing on it.
func NewMachine(f *fabric.Fabric, tasks Tasks) *Machine {
	m := &Machine{fabric: f, tasks: tasks, alarmAt: clock.Never}
	m.Clock.Follow(f.ReadClock)
	m.alarm.Fire = func() { m.Notify(m.fireTimers) }
	m.receive.Run = func() {
		m.lock()
		m.unlock()
	}
	return m
}

// Do calls fn with the machine's lock. It then runs what fn has set off, in the engine and
// on other machines. The caller must have neither that lock of any machine, nor the fabric's.
func (m *Machine) Do(fn func()) {
	m.tasks.Hold()
	defer m.tasks.Release()
	m.lock()
	defer m.unlock()
	fn()
}

// lock also empties the inbox, so that the holder knows all that the engine has said so far.
func (m *Machine) lock() {
	m.mu.Lock()
	m.Clock.Expire()
	m.inboxMu.Lock()
	m.taken, m.inbox = m.inbox, m.taken
	m.emptied++
	m.inboxMu.Unlock()
	m.taken = runJobs(m.taken)
}

// unlock enters the fabric before it releases mu, which keeps the machine's packets in order.
// The engine then runs without mu, so that another thread can handle what comes in meanwhile.
func (m *Machine) unlock() {
	next := m.Clock.Next()
	if len(m.outbox) == 0 && next >= m.alarmAt {
		m.mu.Unlock()
		return
	}
	m.fabric.Enter()
	defer m.fabric.Leave()
	defer m.mu.Unlock()
	if next < m.alarmAt {
		m.alarmAt = next
		m.fabric.Clock.At(&m.alarm, next)
	}
	m.outbox = runJobs(m.outbox)
}

// runJobs returns the list, emptied.
func runJobs(list []job) []job {
	for _, j := range list {
		j.do(j.packet)
	}
	clear(list)
	return list[:0]
}

func (m *Machine) fireTimers() {
	m.alarmAt = clock.Never
	for now := m.Clock.Now(); m.Clock.FireNext(now); {
		continue
	}
}

// Send has send called with p, soon and with the fabric's lock. It needs the machine's lock.
func (m *Machine) Send(send func(*Packet), p *Packet) { m.outbox = append(m.outbox, job{send, p}) }

// InFabric calls fn with the fabric's lock, after all that Send was given. It needs the machine's lock,
// and fn must not read the machine's Clock.
func (m *Machine) InFabric(fn func()) {
	m.fabric.Do(func() {
		m.outbox = runJobs(m.outbox)
		fn()
	})
}

// Notify has fn called soon with the machine's lock, after the packets that have arrived. It needs the fabric's lock.
func (m *Machine) Notify(fn func()) {
	m.inboxMu.Lock()
	defer m.inboxMu.Unlock()
	m.post(job{do: func(*Packet) { fn() }})
}

// A share counts one station's packets in the inbox, so that a flood on one network costs the others nothing.
type share struct {
	packets int
	// emptied is the machine's, as of that count.
	emptied uint64
}

// offer reports false if the share is full.
func (m *Machine) offer(s *share, j job) bool {
	m.inboxMu.Lock()
	defer m.inboxMu.Unlock()
	if s.emptied != m.emptied {
		*s = share{emptied: m.emptied}
	}
	if s.packets == maxShare {
		return false
	}
	s.packets++
	m.post(j)
	return true
}

// post is called with inboxMu.
func (m *Machine) post(j job) {
	if m.inbox = append(m.inbox, j); len(m.inbox) == 1 {
		m.tasks.Schedule(&m.receive)
	}
}
