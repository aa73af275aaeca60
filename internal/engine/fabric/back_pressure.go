package fabric

import (
	"context"
	"sync/atomic"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
)

const (
	// busyBacklog is the backlog from which the threads that work it off need every free core.
	busyBacklog = dma.MaxBuffer / 2
	// throttleBacklog is the backlog that takes them much longer than a sender's sleep costs.
	throttleBacklog = 1 << 20
	// maxThrottle is the longest that one call of Throttle sleeps.
	maxThrottle = 4 * clock.Millisecond
)

// A backlog is the payload that threads outside the engine are working on, such as the packets
// that are being encrypted for another part. While it is large, the driver keeps cores free for
// those threads: the copy workers stay away, the poller does not spin,
// and senders sleep in Throttle.
type backlog struct {
	// bytes changes under the lock. Throttle reads it without.
	bytes  atomic.Int64
	shrunk Signal
	// stalled is set if the backlog did not shrink during a whole Throttle, until it does.
	stalled bool
}

// AddBacklog says that threads outside the engine have so many more bytes to work on. It needs the lock.
func (f *Fabric) AddBacklog(bytes int) {
	if f.backlog.bytes.Add(int64(bytes)) >= busyBacklog {
		f.workers.stayAway = busyCopies
	}
}

// RemoveBacklog undoes AddBacklog when the work is done. It needs the lock.
func (f *Fabric) RemoveBacklog(bytes int) {
	b := &f.backlog
	b.bytes.Add(int64(-bytes))
	b.stalled = false
	b.shrunk.Wake()
}

// Backlog returns the bytes that have been added and not removed.
func (f *Fabric) Backlog() int { return int(f.backlog.bytes.Load()) }

// Throttle sleeps for a moment if the backlog is large and the sender is behind. Its program
// would otherwise spin, on a core that is needed to work the backlog off. A backlog that does
// not move holds nobody up.
//
// Throttle is called without the lock, and calls Behind with it.
func (f *Fabric) Throttle(sender interface{ Behind() bool }) {
	if f.Backlog() < throttleBacklog {
		return
	}
	f.Enter()
	defer f.Leave()
	b, deadline := &f.backlog, f.Clock.Now().Add(maxThrottle)
	for wakes := 0; f.Backlog() >= throttleBacklog && !b.stalled && sender.Behind(); wakes++ {
		if f.Wait(context.Background(), &b.shrunk, deadline) != nil {
			b.stalled = wakes == 0
			return
		}
	}
}
