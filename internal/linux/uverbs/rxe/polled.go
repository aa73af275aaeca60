//go:build linux

package rxe

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/fabric"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

const (
	// Polling may begin after a streak of doorbells. Each try that finds no free core doubles the streak that is needed.
	shortestStreak, longestStreak = 64, 1 << 16
	// After so many turns in a row with one short request each, the program is taken to wait for each message. A stream gets
	// few such turns, because each may have waited for a nap of the poller. Bursts get many, because a yield costs little.
	loneTurnsInStream, loneTurnsBetweenBursts = 4, 64
	// yieldTrialTime is long enough for the poller to find out whether programs yield.
	yieldTrialTime = 20 * time.Millisecond
	// A try that lasts so long has paid for itself.
	goodTry = 100 * time.Millisecond

	// commandFDOffset is that of cmd_fd in struct ibv_context, after the device and 32 functions.
	commandFDOffset = 33 * 8
)

// polling is the state of a context's doorbells, which are either trapped or polled.
//
// A trapped doorbell costs the program 10 µs, and a polled one a quick system call. But a polled doorbell
// cannot fail, lend its core to a long copy, or make its sender wait. So the doorbells go back to the trap
// when they pause, at a long message (but see pollsLong), and at each command, after which a QP may refuse requests.
// With no core free, their fabric.Pattern decides.
type polling struct {
	on bool
	// due is set if polling is to begin at the next doorbell. It is read without the lock.
	due atomic.Bool
	// sawLong is set by a long message, until the turn or the trapped doorbell that brought it ends.
	sawLong bool
	// lone is how many more turns in a row may find only one short request. It is read without the lock.
	lone atomic.Int32
	// isStream is set if the streak before polling was a stream. It too is read without the lock.
	isStream atomic.Bool
	// bypass is nil until the first try. Impossible is set if that could not make one.
	bypass     *supervisor.Bypass
	impossible bool
	log        doorbellLog

	streak streak
	// needed is the length of streak that ends in a decision.
	needed int
	// since is when polling began. beganLong is set if that was after long messages.
	since     time.Time
	beganLong bool
}

// countDoorbell follows the requests of a trapped doorbell. A strict fabric is never polled,
// because it must see each buffer as it is when it is posted.
func (c *rings) countDoorbell() {
	p := &c.polling
	if p.on || p.impossible || c.Adapter.Env.Strict {
		return
	}
	s := &p.streak
	s.count(p.sawLong, c.Adapter.Arrivals, c.hasUnread)
	if p.sawLong = false; s.doorbells >= max(p.needed, shortestStreak) {
		pattern := s.pattern()
		p.isStream.Store(pattern == fabric.Stream)
		p.beganLong = s.longs > 0
		p.due.Store((!p.beganLong || c.pollsLong()) && c.Fabric.ShouldPoll(s.gap(), pattern))
		*s = streak{}
	}
}

func (c *rings) hasUnread() bool {
	return c.rung != nil && c.rung.position >= 0 && c.rung.RecvCQ.Ring.Unpolled() > 0
}

// pollsLong reports whether long messages are polled too. Usually they are trapped, because the sender then sleeps and leaves its
// core to the copy. The exception is an exchange between programs that fill the cores and yield, since those leave their cores anyway.
func (c *rings) pollsLong() bool {
	p := &c.polling
	mayYield := !p.on || c.Fabric.IsAmongYielders() || time.Since(p.since) < yieldTrialTime
	return !p.isStream.Load() && mayYield && !c.Fabric.HasCoreForPoller()
}

// pollIfDue is called while serving a doorbell, whose caller may need a second descriptor.
func (c *rings) pollIfDue(call *supervisor.Call) {
	p := &c.polling
	if !p.due.Load() {
		return
	}
	p.due.Store(false)
	if p.bypass == nil {
		p.impossible = c.makeBypass(call) != nil
	}
	mayRefuse := slices.ContainsFunc(c.live, func(q *queuePair) bool { return q.State() < adapter.RTS })
	if p.impossible || mayRefuse || !p.bypass.Begin(call) {
		p.backOff()
		return
	}
	p.on, p.sawLong, p.since = true, false, time.Now()
	p.renewLone()
	c.Poll(c)
}

func (p *polling) renewLone() {
	if p.isStream.Load() {
		p.lone.Store(loneTurnsInStream)
	} else {
		p.lone.Store(loneTurnsBetweenBursts)
	}
}

func (p *polling) backOff() { p.needed = min(2*max(p.needed, shortestStreak), longestStreak) }

// makeBypass finds the provider's descriptor by way of a QP: struct ibv_qp begins with a pointer to its context.
func (c *rings) makeBypass(call *supervisor.Call) (err error) {
	p := &c.polling
	if c.rung == nil || c.rung.position < 0 || c.arena.fileSize < supervisor.MemorySize {
		return uverbs.Unsupported("polled doorbells")
	}
	var context uint64
	if err := call.Process.Read(abi.Bytes(&context), c.rung.Cookie()); err != nil {
		return err
	}
	if err := p.log.open(c.arena.fd); err != nil {
		return err
	}
	if p.bypass, err = call.NewBypass(context+commandFDOffset, c.takeLate); err != nil {
		p.log.close()
		return err
	}
	p.log.seek = p.bypass.MoveTo
	p.log.seek(pageOffset(0))
	return nil
}

// Rung implements fabric.Doorbells.
func (c *rings) Rung() bool { return c.polling.log.hasMore() }

// Take implements fabric.Doorbells.
func (c *rings) Take() {
	p := &c.polling
	if p.log.pages[0] == nil {
		return
	}
	if taken := p.log.drain(c.takeLogged); taken > 1 || p.sawLong {
		p.renewLone()
	} else if taken == 1 && p.lone.Load() > 0 {
		p.lone.Add(-1)
	}
	mustTrap := p.on && p.sawLong && !c.pollsLong()
	if p.sawLong = false; mustTrap {
		c.Trap(p.beganLong)
	}
}

// Pattern implements fabric.Trappable.
func (c *rings) Pattern() fabric.Pattern {
	switch p := &c.polling; {
	case p.lone.Load() == 0:
		return fabric.Lone
	case p.isStream.Load():
		return fabric.Stream
	}
	return fabric.Bursts
}

func (c *rings) takeLogged(handle uint32) {
	named, err := c.QP(handle)
	if err != nil || c.guesses.unsure {
		c.submitAll()
	}
	if err != nil {
		return
	}
	// A post is refused here only if another thread or process has just reset the QP.
	_ = c.submitOrRefuse(named.Rings.(*queuePair))
}

// Trap implements fabric.Trappable.
func (c *rings) Trap(inVain bool) {
	p := &c.polling
	if !p.on {
		return
	}
	if inVain && time.Since(p.since) < goodTry {
		p.backOff()
	} else {
		p.needed /= 2
	}
	p.on = false
	p.bypass.End()
	c.Take()
}

// takeLate takes the doorbells that have bypassed the trap while nobody polled.
func (c *rings) takeLate() {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	c.Take()
}

// CatchUp implements uverbs.Rings.
func (c *rings) CatchUp() {
	c.Fabric.Enter()
	defer c.Fabric.Leave()
	if c.polling.on {
		c.Trap(false)
	} else {
		c.Take()
	}
	c.polling.endStreak()
}

func (p *polling) endStreak() {
	if p.streak = (streak{}); p.due.Load() {
		p.due.Store(false)
	}
}

// noteLength is told the length of the first request of each doorbell.
func (p *polling) noteLength(length uint32) {
	p.sawLong = p.sawLong || length > dma.Long
}
