package rcconn

import (
	"context"
	"sync"
	"time"
)

// probeInterval is how long a caller waits before it checks that the path still works.
const probeInterval = 500 * time.Millisecond

// Await takes a value from a Go connection that the peer's messages fill. A queue pair with nothing
// to send never notices a dead path, so Await sends something from time to time.
// If ctx ends first, so does c.
func Await[T any](ctx context.Context, c *Conn, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	default:
	}
	tick := time.NewTicker(probeInterval)
	defer tick.Stop()
	for err == nil {
		select {
		case value = <-from:
			return value, nil
		case <-tick.C:
			err = c.probe()
		case <-ctx.Done():
			err = c.Fail(context.Cause(ctx))
		case <-c.life.Done():
			err = c.Fail(ErrEnded)
		}
	}
	select {
	case value = <-from: // the peer answered, and then left
		return value, nil
	default:
		return value, err
	}
}

// watch ends c if its path is found dead.
func (c *Conn) watch(interval time.Duration) {
	for {
		select {
		case <-time.After(interval):
			_ = c.probe() // a failure ends the connection
		case <-c.life.Done():
			return
		}
	}
}

// Calls match answers to requests by tag. The zero value is ready.
type Calls[T any] struct {
	mu      sync.Mutex
	waiting map[uint32]chan T
	last    uint32
}

// Begin picks a tag, which is never all ones, and returns where its answer will be.
func (c *Calls[T]) Begin() (tag uint32, answer <-chan T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[uint32]chan T{}
	}
	for taken := true; taken; _, taken = c.waiting[c.last] {
		c.last = (c.last + 1) & (1<<31 - 1)
	}
	c.waiting[c.last] = make(chan T, 1)
	return c.last, c.waiting[c.last]
}

// Finish delivers an answer, and reports whether a request had its tag.
func (c *Calls[T]) Finish(tag uint32, answer T) bool {
	c.mu.Lock()
	waiter := c.waiting[tag]
	delete(c.waiting, tag)
	c.mu.Unlock()
	if waiter != nil {
		waiter <- answer
	}
	return waiter != nil
}
