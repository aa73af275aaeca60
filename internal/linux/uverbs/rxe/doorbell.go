//go:build linux

package rxe

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	doorbellSize = int(unsafe.Sizeof(abi.UverbsPostSend{}))
	// fewQPs is the number of QPs up to which each doorbell scans all their rings.
	fewQPs = 32
	// briefLen is the longest message that Anticipate sends.
	briefLen = 4096
	// The footprint is noted at doorbell number firstNoted, when start-up is over, and then every notePeriod.
	firstNoted, notePeriod = 4, 1024
)

// Write implements uverbs.Rings. Every write is a doorbell, and its bytes only name the QP.
// Reading them from the program takes a system call, which costs as much as crossing the
// fabric. So where it can, Write finds the QP by looking for new requests in the rings.
func (c *rings) Write(call *supervisor.Call, addr uint64, size int) (int, error) {
	if size != doorbellSize {
		return 0, unix.EINVAL
	}
	if c.IsStrict() { // which must know who posted each request
		defer c.Fabric.Throttle(c)
		return size, c.submitNamed(call, addr, call.StackAround(addr))
	}
	if fresh, _ := c.peek(); !fresh && !c.polling.due.Load() {
		return size, nil
	}
	defer c.Fabric.Throttle(c)
	c.enterAndPrefetch()
	var found bool
	if len(c.live) <= fewQPs {
		found = c.submitAll()
	} else {
		found = c.submitGuessed(call.Thread)
	}
	c.countDoorbell()
	c.pollIfDue(call)
	c.Fabric.Leave()
	if found {
		return size, nil
	}
	return size, c.submitNamed(call, addr, nil)
}

// Behind reports whether the QP of the last doorbell has more to send than its port has taken.
func (c *rings) Behind() bool { return c.rung != nil && c.rung.Behind() }

// Anticipate implements uverbs.Rings. When softib replies to a doorbell, the kernel usually
// runs the program next, and softib runs again only when the program has posted again. A short
// request that is already in the ring is then sent at once, before its doorbell is received.
func (c *rings) Anticipate() {
	if _, brief := c.peek(); brief && !c.IsStrict() {
		c.enterAndPrefetch()
		c.submitAll()
		c.countDoorbell()
		c.Fabric.Leave()
	}
}

// peek says, without the lock, whether there may be fresh requests, and whether they are one short message.
func (c *rings) peek() (fresh, brief bool) {
	few := c.few.Load()
	if few == nil {
		return true, false
	}
	for _, q := range *few {
		if n, length := q.send.peek(); n > 0 {
			fresh, brief = true, !fresh && n == 1 && length <= briefLen
		}
	}
	return fresh, brief
}

// listFew is called when live has changed.
func (c *rings) listFew() {
	if len(c.live) > fewQPs {
		c.few.Store(nil)
		return
	}
	few := slices.Clone(c.live)
	c.few.Store(&few)
}

// enterAndPrefetch takes the lock, and fetches the cache lines that an earlier doorbell changed. In a
// ping-pong, the peer's doorbell has since moved those ports, QPs and pools to another core.
func (c *rings) enterAndPrefetch() {
	c.Fabric.Enter()
	c.footprint.Fetch()
	if c.doorbells++; c.doorbells%notePeriod == firstNoted {
		c.footprint.Clear()
		c.Adapter.Env.Note(&c.footprint)
	}
}

// submitAll submits the fresh requests of every QP. It reports false if a QP cannot take them.
func (c *rings) submitAll() (ok bool) {
	ok = true
	for _, q := range c.live {
		if n := q.send.fresh(); n > 0 && !q.submit(n) {
			ok = false
		}
	}
	c.guesses.unsure = false
	return ok
}

// guesses find the QP of a doorbell among many, from the order of earlier doorbells.
//
// While only one thread posts, any fresh requests are those of its present doorbell. With
// several, a guess may find another thread's requests, and miss those of the caller. That
// other thread's doorbell must then still come. So a change of thread scans all rings.
type guesses struct {
	last   *queuePair
	thread int
	// streak counts the doorbells since the thread last changed.
	streak int
	// unsure is set if there has been a guess since all rings were scanned.
	unsure bool
}

// submitGuessed tries the QP that followed the last one before, and then the last one itself.
// It reports whether either had requests.
func (c *rings) submitGuessed(thread int) bool {
	g := &c.guesses
	if thread != g.thread {
		g.thread, g.streak = thread, 0
		if g.unsure {
			c.submitAll()
		}
	}
	// A change of thread after a guess scans all N rings. Guessing starts only after N doorbells
	// from one thread, so the cost stays constant on average.
	if g.streak++; g.streak <= len(c.live) || g.last == nil {
		return false
	}
	for _, q := range [...]*queuePair{g.last.successor, g.last} {
		if q == nil || q.position < 0 {
			continue
		}
		if n := q.send.fresh(); n > 0 && q.submit(n) {
			g.last, g.unsure = q, true
			return true
		}
	}
	return false
}

// submitNamed reads the doorbell, and submits the requests of the QP that it names.
func (c *rings) submitNamed(call *supervisor.Call, addr uint64, poster *finding.Stack) error {
	var doorbell abi.UverbsPostSend
	if err := call.Process.Read(abi.Bytes(&doorbell), addr); err != nil {
		return err
	}
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	if doorbell.Hdr.Command != abi.IB_USER_VERBS_CMD_POST_SEND || doorbell.WRCount != 0 {
		return c.Explain(0, "a write", uverbs.Unsupported("commands by write; libibverbs must be built with its ioctl interface"))
	}
	named, err := c.QP(doorbell.QPHandle)
	if err != nil {
		return c.Explain(0, "ibv_post_send", err)
	}
	q := named.Rings.(*queuePair)
	if poster != nil {
		q.BeginPost(poster)
		defer q.EndPost()
	}
	if err := c.submitOrRefuse(q); err != nil {
		return err
	}
	g := &c.guesses
	if g.last != nil && g.last != q {
		g.last.successor = q
	}
	g.last = q
	return nil
}

// submitOrRefuse submits the fresh requests of a QP that a doorbell has named.
func (c *rings) submitOrRefuse(q *queuePair) error {
	if q.submit(q.send.fresh()) {
		return nil
	}
	q.send.Reset()
	return q.RefusePost("")
}

// submit gives the adapter n more requests, if the QP's state allows that.
func (q *queuePair) submit(n int) bool {
	if q.State() < adapter.RTS {
		return false
	}
	q.rings.rung = q
	if n > 0 {
		q.rings.polling.noteLength(q.send.nextLength())
	}
	q.send.announce(n)
	return q.Doorbell()
}
