//go:build linux

package supervisor

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A parked call looks for a signal at intervals that grow from the first to the last.
const (
	firstSignalCheck = 2 * time.Millisecond
	lastSignalCheck  = 32 * time.Millisecond
)

// park lets the caller wait, and the receiver go on. It makes the attempt at once and
// after each wake, until that gives other than ErrWait, and then calls done.
func (c *Call) park(wake *broadcast, attempt func(*Call) (int, error), done func()) reply {
	if c.held != nil { // a signal has come already
		done()
		return fail(erestartsys)
	}
	parked := &Call{Process: c.Process, Thread: c.Thread, notification: c.notification, session: c.session, parkedAt: time.Now()}
	c.session.users.hold()
	go func() {
		defer parked.session.release()
		r := parked.wait(wake, attempt)
		done()
		parked.answer(r)
	}()
	return later
}

// Parked returns how long the call has waited.
func (c *Call) Parked() time.Duration {
	if c.parkedAt.IsZero() {
		return 0
	}
	return time.Since(c.parkedAt)
}

func (c *Call) wait(wake *broadcast, attempt func(*Call) (int, error)) reply {
	interval := firstSignalCheck
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for c.stillWaits() {
		woken := wake.next()
		if n, err := attempt(c); !errors.Is(err, ErrWait) {
			return result(n, err)
		}
		for asleep := true; asleep; {
			select {
			case <-woken:
				asleep = false
			case <-timer.C:
				if c.wasSignalled() {
					c.session.host.sup.tracer.noteInterruptedWait(c.Thread)
					return fail(erestartsys)
				}
				asleep = c.stillWaits()
				interval = min(2*interval, lastSignalCheck)
				timer.Reset(interval)
			}
		}
	}
	return fail(unix.ESRCH)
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
