package fabric

import (
	"context"
	"errors"
	"iter"
	"os"
	"slices"

	"github.com/softib/softib/internal/engine/clock"
)

// The ways in which a Wait ends, beside its signal, its deadline and its context.
var (
	ErrClosed = errors.New("the fabric is closed")
	// ErrStuck is for a virtual fabric in which nothing more can happen.
	ErrStuck = errors.New("nothing more can happen in the fabric: no timer is set, and each task waits")
)

// A Signal is something to wait for. The zero Signal is ready.
type Signal struct{ waiters []*waiter }

// Wake ends each Wait on s. It needs the lock, and runs nothing itself.
func (s *Signal) Wake() {
	for _, w := range s.waiters {
		w.wake(nil)
	}
	s.waiters = s.waiters[:0]
}

// A waiter is one call of Wait.
type waiter struct {
	fabric *Fabric
	timer  clock.Timer
	woken  bool
	err    error
	// A goroutine waits on ready, and a task is resumed.
	ready chan struct{}
	task  *task
}

func (w *waiter) wake(err error) {
	if w.woken {
		return
	}
	w.woken, w.err = true, err
	switch f := w.fabric; {
	case w.task != nil:
		f.runnable = append(f.runnable, w.task)
	case !f.virtual:
		w.ready <- struct{}{}
	}
}

// A task is a coroutine of a virtual fabric.
type task struct {
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
}

type tasks struct {
	// waiters holds all that were ever made, and spare those not in use.
	waiters, spare []*waiter
	runnable       []*task
	current        *task
}

// Go starts fn, which may call Wait. On a live fabric it is a goroutine. On a virtual
// one it is a task, and runs in turn with the others, within Run or an outside Wait: so
// it must block on nothing but Wait, and one goroutine only may drive the fabric.
func (f *Fabric) Go(fn func()) {
	if !f.virtual {
		go fn()
		return
	}
	t := new(task)
	t.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		t.yield = yield
		fn()
	})
	f.mu.Lock()
	f.runnable = append(f.runnable, t)
	f.mu.Unlock()
}

// resumeNext runs one task until it waits or ends, and reports whether there was one.
func (f *Fabric) resumeNext() bool {
	if len(f.runnable) == 0 {
		return false
	}
	t, outer := f.runnable[0], f.current
	f.runnable, f.current = slices.Delete(f.runnable, 0, 1), t
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		f.current = outer
	}()
	t.resume()
	return true
}

// Wait is called with the lock, like sync.Cond.Wait, and returns with it. It ends with
// nil when s, which may be nil, is woken; with os.ErrDeadlineExceeded at the deadline,
// which may be clock.Never; or with the context's error. It allocates nothing.
func (f *Fabric) Wait(ctx context.Context, s *Signal, deadline clock.Time) error {
	if f.closed {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w := f.newWaiter()
	if s != nil {
		s.waiters = append(s.waiters, w)
	}
	if deadline != clock.Never {
		f.Clock.At(&w.timer, deadline)
	}
	f.block(ctx, w)
	f.Clock.Stop(&w.timer)
	if s != nil {
		s.waiters = slices.DeleteFunc(s.waiters, func(other *waiter) bool { return other == w })
	}
	f.spare = append(f.spare, w)
	return w.err
}

func (f *Fabric) newWaiter() *waiter {
	if len(f.spare) == 0 {
		w := &waiter{fabric: f, ready: make(chan struct{}, 1)}
		w.timer.Fire = func() { w.wake(os.ErrDeadlineExceeded) }
		f.waiters, f.spare = append(f.waiters, w), append(f.spare, w)
	}
	w := f.spare[len(f.spare)-1]
	f.spare = f.spare[:len(f.spare)-1]
	w.woken, w.task = false, f.current
	return w
}

// block returns when w is woken.
func (f *Fabric) block(ctx context.Context, w *waiter) {
	switch {
	case w.task != nil:
		f.Leave()
		w.task.yield(struct{}{})
		f.Enter()
	case f.virtual:
		if !f.advance(clock.Never, func() bool { return w.woken || ctx.Err() != nil }) {
			w.wake(ErrStuck)
		}
		w.wake(ctx.Err())
	default:
		f.Leave()
		select {
		case <-w.ready:
			f.Enter()
		case <-ctx.Done():
			f.Enter()
			w.wake(ctx.Err())
			<-w.ready
		}
	}
}

// Sleep waits for a span of the fabric's time. It is called without the lock.
func (f *Fabric) Sleep(ctx context.Context, span clock.Time) error {
	f.Enter()
	defer f.Leave()
	if err := f.Wait(ctx, nil, f.Clock.Now().Add(span)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}

// endWaits wakes all that wait, and lets tasks run to their end.
func (f *Fabric) endWaits() {
	for _, w := range f.waiters {
		w.wake(ErrClosed)
	}
	for f.resumeNext() {
	}
}
