//go:build linux

package uverbs

import (
	"time"

	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/linux/memmap"
)

// The provider maps each queue after we have made it. We do not see that mmap fail: the provider
// only destroys the queue again. So when a thread destroys a queue straight after creating one, we
// look whether its process has run out of mappings.

// A mapLimit is what a context keeps for that check.
type mapLimit struct {
	// creator is the thread whose latest command created a queue, or 0.
	creator int
	// nextCount keeps counting to a twentieth of the time of a program that makes and destroys queues in a loop.
	nextCount time.Time
}

// A queueEffect says what a command does to the queues that the program maps.
type queueEffect uint8

const (
	createsQueue queueEffect = 1 + iota
	destroysQueue
)

// follow is called after each command that succeeds, with the fabric locked. It reports whether to count mappings.
func (l *mapLimit) follow(thread int, effect queueEffect) (suspect bool) {
	suspect = effect == destroysQueue && l.creator == thread && time.Now().After(l.nextCount)
	if effect == createsQueue {
		l.creator = thread
	} else if l.creator == thread {
		l.creator = 0
	}
	return suspect
}

// explainMapLimit is called without the lock.
func (c *Context) explainMapLimit(thread int) {
	const queuesOfQP = 2
	start := time.Now()
	count, limit := memmap.Count(thread), memmap.Limit()
	next := time.Now().Add(20 * time.Since(start))
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	c.mapLimit.nextCount = next
	if count+queuesOfQP > limit {
		c.Adapter.Explain(why.Refusal, 0, "a new queue could not be mapped: the program has %d mappings, and vm.max_map_count is %d; "+
			"each CQ and SRQ takes one, and each QP two", count, limit)
	}
}
