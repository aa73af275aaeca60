//go:build linux

package supervisor

import (
	"bytes"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A parked call looks for a signal at intervals that grow from the first to the last.
const (
	firstLook = 2 * time.Millisecond
	lastLook  = 32 * time.Millisecond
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
	var probe signalProbe
	defer probe.close()
	interval := firstLook
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for c.session.listener.waiting(c.id) {
		woken := wake.next()
		if n, err := attempt(c); !errors.Is(err, ErrWait) {
			return result(n, err)
		}
		for asleep := true; asleep; {
			select {
			case <-woken:
				asleep = false
			case <-timer.C:
				if probe.signalled(c.Thread) {
					return fail(erestartsys)
				}
				asleep = c.session.listener.waiting(c.id)
				interval = min(2*interval, lastLook)
				timer.Reset(interval)
			}
		}
	}
	return fail(unix.ESRCH)
}

// A signalProbe finds out whether a parked thread has been sent a signal. The kernel
// then wakes it, sees that we have its call, and puts it back to sleep in state D.
type signalProbe struct{ stat *os.File }

func (p *signalProbe) signalled(tid int) bool {
	if p.stat == nil {
		p.stat, _ = os.Open(procPath(tid, "stat")) // a nil file reads as empty
	}
	var text [64]byte
	n, _ := p.stat.ReadAt(text[:], 0)
	afterName := text[bytes.LastIndexByte(text[:n], ')')+1 : n]
	return bytes.HasPrefix(afterName, []byte(" D"))
}

func (p *signalProbe) close() { p.stat.Close() }
