package netqp

import (
	"sync"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/deferred"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
)

// MaxWaiting bounds the received packets that wait in one place: those of one station for its stack,
// or those of one interface for the kernel.
const MaxWaiting = 4096

// Tasks runs work that the engine sets off, outside the fabric's lock. A *deferred.Queue is one.
type Tasks interface {
	Hold()
	Schedule(*deferred.Task)
	Release()
}

// A Stack is the network stack of one host, or of the LAN and its gateways. It runs outside the
// fabric's lock. It has a lock and timers of its own, and a queue to the engine and one from it.
type Stack struct {
	// Clock shows the fabric's time. Its timers fire with the stack's lock.
	Clock clock.Clock

	fabric *fabric.Fabric
	tasks  Tasks

	mu sync.Mutex
	// outbox is run with the fabric's lock, before mu is released.
	outbox []job
	// alarm is a timer of the fabric's clock, which fires the stack's timers. alarmAt is when, or Never if it is not set.
	alarm   clock.Timer
	alarmAt clock.Time
	// taken is the last batch from the inbox, whose memory becomes the next inbox.
	taken []job

	// inboxMu may be taken under any other lock.
	inboxMu sync.Mutex
	inbox   []job
	// emptied counts how often the inbox has been emptied.
	emptied uint64
	receive deferred.Task
}

// A job is a call that is made later. It needs no closure for each packet.
type job struct {
	do     func(*Packet)
	packet *Packet
}

// NewStack returns a stack with nothing on it.
func NewStack(f *fabric.Fabric, tasks Tasks) *Stack {
	s := &Stack{fabric: f, tasks: tasks, alarmAt: clock.Never}
	s.Clock.Follow(f.ReadClock)
	s.alarm.Fire = func() { s.Notify(s.fireTimers) }
	s.receive.Run = func() { // taking the lock empties the inbox
		s.lock()
		s.unlock()
	}
	return s
}

// Do calls fn with the stack's lock. It then runs what fn has set off, in the engine and
// on other stacks. The caller must have no stack's lock, and not the fabric's.
func (s *Stack) Do(fn func()) {
	s.tasks.Hold()
	defer s.tasks.Release()
	s.lock()
	defer s.unlock()
	fn()
}

// lock also empties the inbox, so that the holder knows all that the engine has said so far.
func (s *Stack) lock() {
	s.mu.Lock()
	s.Clock.Expire()
	s.inboxMu.Lock()
	s.taken, s.inbox = s.inbox, s.taken
	s.emptied++
	s.inboxMu.Unlock()
	s.taken = runJobs(s.taken)
}

// unlock enters the fabric before it releases mu, which keeps the stack's packets in order.
// The engine then runs without mu, so that another thread can handle what comes in meanwhile.
func (s *Stack) unlock() {
	next := s.Clock.Next()
	if len(s.outbox) == 0 && next >= s.alarmAt {
		s.mu.Unlock()
		return
	}
	s.fabric.Enter()
	defer s.fabric.Leave()
	defer s.mu.Unlock()
	if next < s.alarmAt {
		s.alarmAt = next
		s.fabric.Clock.At(&s.alarm, next)
	}
	s.outbox = runJobs(s.outbox)
}

// runJobs returns the list, emptied.
func runJobs(list []job) []job {
	for _, j := range list {
		j.do(j.packet)
	}
	clear(list)
	return list[:0]
}

func (s *Stack) fireTimers() {
	s.alarmAt = clock.Never
	for now := s.Clock.Now(); s.Clock.FireNext(now); {
		continue
	}
}

// Send has send called with p, soon and with the fabric's lock. It needs the stack's lock.
func (s *Stack) Send(send func(*Packet), p *Packet) { s.outbox = append(s.outbox, job{send, p}) }

// Discard frees a packet, and records why. It needs the stack's lock.
func (s *Stack) Discard(p *Packet, place why.Place, cause string) {
	s.Send(func(p *Packet) { drop(s.fabric.Env, p, place, cause) }, p)
}

// drop needs the fabric's lock.
func drop(env *link.Env, p *Packet, place why.Place, cause string) {
	env.Explain(why.Event{Place: place, Kind: why.Drop, Reason: why.UpperLayer, Cause: cause})
	p.Free()
}

// InFabric calls fn with the fabric's lock, after all that Send was given. It needs the stack's lock,
// and fn must not read the stack's Clock.
func (s *Stack) InFabric(fn func()) {
	s.fabric.Do(func() {
		s.outbox = runJobs(s.outbox)
		fn()
	})
}

// Notify has fn called soon with the stack's lock, after the packets that have arrived. It needs the fabric's lock.
func (s *Stack) Notify(fn func()) {
	s.inboxMu.Lock()
	defer s.inboxMu.Unlock()
	s.post(job{do: func(*Packet) { fn() }})
}

// A share counts one station's packets in the inbox, so that a flood on one network costs the others nothing.
type share struct {
	packets int
	// emptied is what Stack.emptied was when they were counted. If that has grown, they are gone.
	emptied uint64
}

// offer reports false if the share is full.
func (s *Stack) offer(own *share, j job) bool {
	s.inboxMu.Lock()
	defer s.inboxMu.Unlock()
	if own.emptied != s.emptied {
		*own = share{emptied: s.emptied}
	}
	if own.packets == MaxWaiting {
		return false
	}
	own.packets++
	s.post(j)
	return true
}

// post is called with inboxMu.
func (s *Stack) post(j job) {
	if s.inbox = append(s.inbox, j); len(s.inbox) == 1 {
		s.tasks.Schedule(&s.receive)
	}
}
