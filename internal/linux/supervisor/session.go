//go:build linux

package supervisor

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// stuckAfter is how long one call may keep the others of its session waiting.
const stuckAfter = 10 * time.Millisecond

// maxStuckReceivers bounds the threads that watchdogs add. When so many calls are stuck
// at once, they wait for the same thing, and one more thread would only join them.
const maxStuckReceivers = 8

// A session serves one program and all its descendants, which share a listener.
//
// One thread, the receiver, waits for a call, serves it and answers it, with no
// hand-off. More waiting threads would slow every call, so another is started only
// when a call takes long; the old receiver ends with that call.
type session struct {
	host     *Host
	listener listener
	divert   string
	// users counts those who need the listener open: receivers and parked calls.
	users    references
	receiver atomic.Int32 // its thread id
	parked   atomic.Int32 // how many of its calls are parked
	// filter returns the session's filter, for the tracer.
	filter func() *bpf.VM

	// turn goes up by one when the receiver begins to serve a call, and again when it ends, so it is
	// odd during a call. To replace the receiver, another goroutine ends the turn in its place. The
	// old receiver then fails to end it, and so learns that it must leave.
	turn atomic.Uint64
	// watched is set while the watchdog's timer runs. lastTurn is the turn that it last saw.
	watched  atomic.Bool
	lastTurn atomic.Uint64
	// stuck holds the turns whose receiver the watchdog has replaced, until each ends.
	stuck    sync.Map
	watchdog *time.Timer

	// enteredVirtual is set once a relative path may start in a virtual directory.
	enteredVirtual atomic.Bool

	// justClosed is the device last closed. The next look at a virtual file finds it gone.
	justClosed atomic.Pointer[Descriptor]

	// starting holds the program's attributes until it has started, and given is the process that has got them.
	starting atomic.Pointer[Attributes]
	given    atomic.Int32

	threads       threadTable
	listings      listings
	substitutions substitutions
	// placing is held from choosing a number in the window until it is taken.
	placing sync.Mutex
}

func (h *Host) startSession(fd int, w window, cmd *Command) *session {
	s := &session{host: h, listener: listener(fd), divert: cmd.Divert}
	s.starting.Store(cmd.Attributes)
	s.filter = sync.OnceValue(func() *bpf.VM { return interpreterOf(w) })
	s.listener.wakeOnCallersCore()
	s.watchdog = time.AfterFunc(time.Hour, s.checkReceiver)
	s.watchdog.Stop()
	s.users.start()
	h.sup.mu.Lock()
	h.sup.sessions[s] = struct{}{}
	receivers := len(h.sup.sessions)
	h.sup.mu.Unlock()
	reserveProcessors(receivers)
	go s.receive()
	return s
}

func (s *session) release() {
	if !s.users.drop() {
		return
	}
	unix.Close(int(s.listener))
	sup := s.host.sup
	sup.mu.Lock()
	defer sup.mu.Unlock()
	delete(sup.sessions, s)
}

// receive is the receiver. It owns one reference to s.
func (s *session) receive() {
	defer s.release()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.receiver.Store(int32(unix.Gettid()))
	c, tracer := &Call{session: s}, s.host.sup.tracer
	for s.listener.receive(&c.notification) {
		c.Process, c.Thread, c.turn, c.written = nil, int(c.tid), s.beginTurn(), nil
		c.held = tracer.heldFor(c.Thread)
		s.substitutions.afterMapping(c)
		r := handlers[c.nr](c)
		// The turn ends before the answer. After it, the kernel may run the program on this core
		// for a long time, and the watchdog would take us for stuck.
		replaced := !s.endTurn(c.turn)
		if r != later {
			c.answer(r)
		}
		if c.held != nil {
			c.held.sendMarker()
		}
		if replaced || !s.anticipate(c.written) {
			return
		}
	}
}

func (s *session) beginTurn() uint64 {
	turn := s.turn.Add(1)
	if !s.watched.Load() && s.watched.CompareAndSwap(false, true) {
		s.watchdog.Reset(stuckAfter)
	}
	return turn
}

// endTurn reports whether the caller is still the receiver.
func (s *session) endTurn(turn uint64) bool {
	if s.turn.CompareAndSwap(turn, turn+1) {
		return true
	}
	s.forgetStuck(turn)
	return false
}

func (s *session) forgetStuck(turn uint64) {
	if _, was := s.stuck.LoadAndDelete(turn); was {
		s.host.sup.stuckReceivers.Add(-1)
	}
}

// anticipate gives a turn to d, if it is a Doorbell, and reports as endTurn does.
func (s *session) anticipate(d *Descriptor) bool {
	if d == nil || d.doorbell == nil || !d.users.hold() {
		return true
	}
	turn := s.beginTurn()
	d.doorbell.Anticipate()
	d.release()
	return s.endTurn(turn)
}

// replaceReceiver starts another receiver, if the present one is still in the given turn.
func (s *session) replaceReceiver(turn uint64) (replaced bool) {
	if turn%2 == 0 || !s.users.hold() {
		return false
	}
	if !s.turn.CompareAndSwap(turn, turn+1) {
		s.release()
		return false
	}
	go s.receive()
	return true
}

// checkReceiver is the watchdog. It runs while calls keep coming, and replaces a receiver that is stuck in one.
func (s *session) checkReceiver() {
	turn, stuck := s.turn.Load(), &s.host.sup.stuckReceivers
	switch {
	case s.lastTurn.Swap(turn) != turn:
	case turn%2 == 0:
		// The session is idle, so the watchdog stops, unless a call has begun just now.
		s.watched.Store(false)
		if s.turn.Load() == turn || !s.watched.CompareAndSwap(false, true) {
			return
		}
	case stuck.Load() < maxStuckReceivers:
		stuck.Add(1)
		if s.stuck.Store(turn, nil); !s.replaceReceiver(turn) {
			s.forgetStuck(turn)
		}
	}
	s.watchdog.Reset(stuckAfter)
}

// IsServing reports whether a program on the named host waits for us. /proc then shows it
// as sleeping, although it is in the middle of its work.
func (s *Supervisor) IsServing(host string) bool {
	return slices.ContainsFunc(s.liveSessions(), func(session *session) bool {
		if session.host.name != host || !session.users.hold() {
			return false
		}
		defer session.release()
		// POLLIN is for a call that we have not received, and POLLOUT for one that we have not answered. Unlike
		// the turn, that covers a call from start to end. But it also covers parked calls, whose callers do sleep.
		events := session.listener.events()
		return events&unix.POLLIN != 0 || events&unix.POLLOUT != 0 && session.parked.Load() == 0 || session.turn.Load()%2 == 1
	})
}

// stopWhenEmpty stops the session when its last process has gone. Before Linux 6.11
// that does not wake the receiver.
func (s *session) stopWhenEmpty() {
	if !s.users.hold() {
		return
	}
	defer s.release()
	fd, err := unix.FcntlInt(uintptr(s.listener), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	if s.host.sup.watcher.once(fd, 0, func() { unix.Close(fd); s.stop() }) != nil {
		unix.Close(fd)
	}
}

// stop ends the receiver. Closing the listener would not wake it, so stop puts another file
// at that number, and sends a signal. The receiver's ioctl then restarts, and fails.
func (s *session) stop() {
	if !s.users.hold() {
		return
	}
	defer s.release()
	if other, err := unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		_ = unix.Dup3(other, int(s.listener), unix.O_CLOEXEC) // both are open
		unix.Close(other)
		_ = unix.Tgkill(unix.Getpid(), int(s.receiver.Load()), unix.SIGURG) // it may have ended
	}
}

// references counts the users of something that cannot be used again once they are gone.
type references struct{ n atomic.Int32 }

func (r *references) start() { r.n.Store(1) }

// hold adds a user, unless it is too late.
func (r *references) hold() bool {
	for n := r.n.Load(); n > 0; n = r.n.Load() {
		if r.n.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// drop removes a user, and reports whether it was the last.
func (r *references) drop() bool { return r.n.Add(-1) == 0 }
