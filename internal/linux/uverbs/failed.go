//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/adapter"
)

// The pause between looks at failed QPs grows while nothing is posted to them.
const (
	shortestPause = clock.Millisecond
	longestPause  = 100 * clock.Millisecond
)

// failedQPs are those in the error state. A receive request posted to one must be
// flushed, but posting makes no call, so we look from time to time.
type failedQPs struct {
	list  []*QP
	timer clock.Timer
	pause clock.Time
}

// watchIfFailed may be called from within the adapter.
func (q *QP) watchIfFailed() {
	if q.watched || q.srq != nil || q.shared != nil || q.State() != adapter.Error {
		return
	}
	f := &q.context.failed
	q.watched, f.list, f.pause = true, append(f.list, q), shortestPause
	q.context.Adapter.Env.Clock.After(&f.timer, f.pause)
}

func (c *Context) flushLateReceives() {
	f := &c.failed
	f.list = slices.DeleteFunc(f.list, func(q *QP) bool {
		q.watched = q.State() == adapter.Error
		return !q.watched
	})
	f.pause = min(2*f.pause, longestPause)
	for _, q := range f.list {
		if q.recv.Len() > 0 {
			q.QP.Doorbell()
			f.pause = shortestPause
		}
	}
	if len(f.list) > 0 {
		c.Adapter.Env.Clock.After(&f.timer, f.pause)
	}
}
