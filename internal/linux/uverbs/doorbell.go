//go:build linux

package uverbs

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	doorbellSize = int(unsafe.Sizeof(abi.UverbsPostSend{}))
	// fewQPs is the most whose rings are all looked at for each doorbell.
	fewQPs = 32
	// briefLen is the longest message that is sent before its doorbell is received.
	briefLen = 4096
	// The footprint is noted at the first doorbell that is likely to be like the rest, and now and then.
	firstNoted, notePeriod = 4, 1024
)

// Write implements supervisor.File. Every write is a doorbell, and its bytes only say
// for which QP. Reading them would cost as much as crossing the fabric, so where it
// can it finds the QP by looking at the rings.
func (c *context) Write(call *supervisor.Call, addr uint64, size int) (int, error) {
	if size != doorbellSize {
		return 0, unix.EINVAL
	}
	if fresh, _ := c.peek(); !fresh {
		return size, nil
	}
	if c.Linger != nil {
		defer c.Linger(func() bool { return c.rung != nil && c.rung.Behind() })
	}
	c.enterWarm()
	var found bool
	if len(c.live) <= fewQPs {
		found = c.ringAll()
	} else {
		found = c.ringGuess(call.Thread)
	}
	c.Fabric.Leave()
	if found {
		return size, nil
	}
	return size, c.ringNamed(call, addr)
}

// Anticipate implements supervisor.Doorbell.
func (c *context) Anticipate() {
	if _, brief := c.peek(); brief {
		c.enterWarm()
		c.ringAll()
		c.Fabric.Leave()
	}
}

// peek says, without the lock, whether there may be fresh requests, and whether they are one short message.
func (c *context) peek() (fresh, brief bool) {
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
func (c *context) listFew() {
	if len(c.live) > fewQPs {
		c.few.Store(nil)
		return
	}
	few := slices.Clone(c.live)
	c.few.Store(&few)
}

// enterWarm takes the lock for a doorbell. The peer's doorbells, on another core, have
// changed most of what this one will: the same ports, queue pairs and pools.
func (c *context) enterWarm() {
	c.Fabric.Enter()
	c.footprint.Fetch()
	if c.doorbells++; c.doorbells%notePeriod == firstNoted {
		c.footprint.Clear()
		c.adapter.Env.Note(&c.footprint)
	}
}

// ringAll rings each QP that has fresh requests. It reports false if one cannot take them.
func (c *context) ringAll() (ok bool) {
	ok = true
	for _, q := range c.live {
		if n := q.send.fresh(); n > 0 && !q.ring(n) {
			ok = false
		}
	}
	c.guesses.unsure = false
	return ok
}

// guesses find the QP of a doorbell among many, from the order of earlier doorbells.
//
// While one thread posts, fresh requests can only be those that it rings for. A guess
// that finds another thread's requests leaves its own unseen; but that other thread is
// about to ring too, and then we look at every ring.
type guesses struct {
	last   *queuePair
	thread int
	// streak counts the doorbells since the thread last changed.
	streak int
	// unsure is set if there has been a guess since every ring was looked at.
	unsure bool
}

// ringGuess reports whether it has found and rung a QP.
func (c *context) ringGuess(thread int) bool {
	g := &c.guesses
	if thread != g.thread {
		g.thread, g.streak = thread, 0
		if g.unsure {
			c.ringAll()
		}
	}
	// A wrong guess costs a look at every ring, which the streak has paid for.
	if g.streak++; g.streak <= len(c.live) || g.last == nil {
		return false
	}
	for _, q := range [...]*queuePair{g.last.successor, g.last} {
		if q == nil || q.position < 0 {
			continue
		}
		if n := q.send.fresh(); n > 0 && q.ring(n) {
			g.last, g.unsure = q, true
			return true
		}
	}
	return false
}

// ringNamed reads the doorbell, and rings the QP that it names.
func (c *context) ringNamed(call *supervisor.Call, addr uint64) error {
	var doorbell abi.UverbsPostSend
	if err := call.Process.Read(abi.Bytes(&doorbell), addr); err != nil {
		return err
	}
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	if doorbell.Hdr.Command != abi.IB_USER_VERBS_CMD_POST_SEND || doorbell.WRCount != 0 {
		return c.explain(0, "a write", unsupported("commands by write; libibverbs must be built with its ioctl interface"))
	}
	q, err := c.qps.find(doorbell.QPHandle)
	if err != nil {
		return c.explain(0, "ibv_post_send", err)
	}
	if !q.ring(q.send.fresh()) {
		q.send.Reset()
		return c.explain(q.Number(), "ibv_post_send", invalid("the QP is in state %v, and has not reached RTS", q.State()))
	}
	g := &c.guesses
	if g.last != nil && g.last != q {
		g.last.successor = q
	}
	g.last = q
	return nil
}

// ring gives the adapter n more requests, if the QP's state allows that.
func (q *queuePair) ring(n int) bool {
	if q.State() < adapter.RTS {
		return false
	}
	q.context.rung = q
	q.send.announce(n)
	if q.strict != nil {
		q.strict.hold(n)
		return true
	}
	q.send.released = q.send.announced
	return q.Doorbell()
}
