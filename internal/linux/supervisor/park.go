//go:build linux

package supervisor

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/deferred"
)

// A parked call looks for a signal at intervals that grow from the first to the last.
const (
	firstSignalCheck = 2 * time.Millisecond
	lastSignalCheck  = 32 * time.Millisecond
)

// A waitList holds the calls that wait for one event. They have no goroutine: one is started for
// each attempt, unless the thread that causes the event offers to make it (see Device.Retries).
type waitList struct {
	retries *deferred.Queue
	// wakes counts the events, so that a call can tell whether one came during its first attempt.
	wakes atomic.Uint64

	mu    sync.Mutex
	calls []*parkedCall
	// timer is set for checkAt, which is zero if it is not set. It stays set when calls end, because
	// setting a timer for each call would wake one of Go's threads each time.
	timer   *time.Timer
	checkAt time.Time
}

// A parkedCall is on a waitList, whose lock guards the fields from attemptDue on.
type parkedCall struct {
	call    *Call
	list    *waitList
	attempt func(*Call) (int, error)
	done    func()
	task    deferred.Task

	// running is set while a thread does what is due.
	attemptDue, checkDue, running bool
	// checkAt is when to look for a signal next, and interval the wait before that.
	checkAt  time.Time
	interval time.Duration
}

// spareCalls has the Calls of parked calls that have ended. Each has room for a path.
var spareCalls = sync.Pool{New: func() any { return new(Call) }}

// park lets the caller wait, and the receiver go on. It makes the attempt after each wake, until that gives other
// than ErrWait, and then calls done. wakes is what the list had counted before the attempt that has just failed.
func (c *Call) park(l *waitList, wakes uint64, attempt func(*Call) (int, error), done func()) reply {
	if c.held != nil { // a signal has come already
		done()
		return fail(erestartsys)
	}
	now := time.Now()
	p := &parkedCall{call: spareCalls.Get().(*Call), list: l, attempt: attempt, done: done, checkAt: now.Add(firstSignalCheck), interval: firstSignalCheck}
	*p.call = Call{Process: c.Process, Thread: c.Thread, notification: c.notification, session: c.session, parkedAt: now}
	p.task.Run = p.run
	c.session.users.hold()
	c.session.parked.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, p)
	l.checkBy(p.checkAt)
	if p.attemptDue = l.wakes.Load() != wakes; p.attemptDue {
		p.start()
	}
	return later
}

// Parked returns how long the call has waited.
func (c *Call) Parked() time.Duration {
	if c.parkedAt.IsZero() {
		return 0
	}
	return time.Since(c.parkedAt)
}

// wake has each call attempted again. It runs nothing itself, so any lock may be held.
func (l *waitList) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakes.Add(1)
	for _, p := range l.calls {
		p.attemptDue = true
		p.start()
	}
}

// checkBy is called with l.mu.
func (l *waitList) checkBy(at time.Time) {
	if !l.checkAt.IsZero() && !at.Before(l.checkAt) {
		return
	}
	if l.checkAt = at; l.timer == nil {
		l.timer = time.AfterFunc(time.Until(at), l.onTimer)
	} else {
		l.timer.Reset(time.Until(at))
	}
}

func (l *waitList) onTimer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.checkAt = time.Time{}
	for _, p := range l.calls {
		// A check that is nearly due is made now, so that many calls share few firings of the timer.
		if p.checkAt.Sub(now) < p.interval/4 {
			p.interval = min(2*p.interval, lastSignalCheck)
			p.checkAt, p.checkDue = now.Add(p.interval), true
			p.start()
		}
		l.checkBy(p.checkAt)
	}
}

// start is called with the list's lock.
func (p *parkedCall) start() {
	if p.running {
		return
	}
	if p.running = true; p.list.retries != nil && p.list.retries.Held() {
		p.list.retries.Schedule(&p.task)
	} else {
		go p.run()
	}
}

// run does what is due, and answers the call if its wait is over.
func (p *parkedCall) run() {
	for l := p.list; ; {
		l.mu.Lock()
		attempt, check := p.attemptDue, p.checkDue
		p.attemptDue, p.checkDue, p.running = false, false, attempt || check
		if l.mu.Unlock(); !attempt && !check {
			return
		}
		if r := p.try(attempt, check); r != later {
			p.end(r)
			return
		}
	}
}

func (p *parkedCall) try(attempt, check bool) reply {
	c := p.call
	if !c.stillWaits() {
		return fail(unix.ESRCH)
	}
	if attempt {
		if n, err := p.attempt(c); !errors.Is(err, ErrWait) {
			return result(n, err)
		}
	}
	if check && c.wasSignalled() {
		c.session.host.sup.tracer.noteInterruptedWait(c.Thread)
		return fail(erestartsys)
	}
	return later
}

func (p *parkedCall) end(r reply) {
	l, c := p.list, p.call
	l.mu.Lock()
	l.calls = slices.DeleteFunc(l.calls, func(other *parkedCall) bool { return other == p })
	l.mu.Unlock()
	p.done()
	c.answer(r)
	c.session.parked.Add(-1)
	c.session.release()
	spareCalls.Put(c)
}

// stillWaits reports false once the caller has been killed.
func (c *Call) stillWaits() bool {
	sup := c.session.host.sup
	sup.looking.Lock()
	defer sup.looking.Unlock()
	return c.session.listener.waiting(c.id)
}

// wasSignalled reports whether the parked caller has been sent a signal. The kernel then
// wakes it, sees that we have its call, and puts it back to sleep in state D.
func (c *Call) wasSignalled() bool {
	sup := c.session.host.sup
	sup.looking.Lock()
	defer sup.looking.Unlock()
	fd, err := unix.Open(procPath(c.Thread, "task/"+strconv.Itoa(c.Thread)+"/stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [64]byte
	n, _ := unix.Read(fd, start[:])
	text := start[:max(n, 0)]
	return bytes.HasPrefix(text[bytes.LastIndexByte(text, ')')+1:], []byte(" D"))
}
