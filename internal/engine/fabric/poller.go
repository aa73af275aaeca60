package fabric

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/softib/softib/internal/engine/dma"
)

// Doorbells are words that programs write to shared memory, with no call that comes to us.
type Doorbells interface {
	// Rung reports whether Take may have something to do. It is called often, without the fabric's lock.
	Rung() bool
	// Take hands the new requests to the adapter. It is called with the lock.
	Take()
}

// A Pattern is how a program's doorbells have lately come. With no core free, it decides between polling and the trap.
type Pattern uint8

const (
	// Lone doorbells are each awaited before the next. A trap is quicker than the poller's nap or yield.
	Lone Pattern = iota
	// Bursts are several doorbells at once, and then a wait for an answer. A yield is quicker than their traps, but a nap is not.
	Bursts
	// Stream doorbells wait for no answer, so even a nap costs them little.
	Stream
)

// Trappable doorbells can be trapped calls too. They are polled while the poller spins, and with no core free as their Pattern says.
type Trappable interface {
	Doorbells
	// Pattern is called without the lock.
	Pattern() Pattern
	// Trap says that the poller has stopped watching. inVain is set if polling again soon would end the same way. It is called with the lock.
	Trap(inVain bool)
}

// pollerOwner marks the copies that the poller has set off, in all its turns.
const pollerOwner = math.MaxUint64

// Doorbells that come longestPolledGap or more apart stay trapped. Their traps cost too little to be worth a core for polling.
const longestPolledGap = 100 * time.Microsecond

// turnBudget lets one turn fetch a whole buffer and also place it, while it is still in this core's cache.
const turnBudget = dma.MaxBuffer * 3 / 2

// The poller is the worker that watches all doorbells. It exists while there are any. pace.go says when it rests.
type poller struct {
	// always is set if the user has given the poller a core, however busy the machine and however slow the doorbells.
	always bool

	// mu is held to change watched or running. Nobody takes the fabric's lock while holding it.
	mu      sync.Mutex
	watched atomic.Pointer[[]Doorbells]
	running bool
	// looks is odd while the poller calls Rung or Tick.
	looks atomic.Uint64
	// pace outlives the goroutine, since the same programs may soon be polled again.
	pace *pace
	// ticked is when it last called Tick.
	ticked time.Time

	// spinning is set while the poller has a core to itself. Then other threads leave work to it.
	// It needs the fabric's lock.
	spinning bool
	// amongYielders is set while it does not nap, but takes turns on a core with programs that yield. It needs the lock too.
	amongYielders bool
	// noYieldsUntil is when it will next try a yield, as of the last doorbells that it gave back to the trap. It needs the lock.
	noYieldsUntil time.Time
	// called is set if the poller is to take a turn, though no doorbell has rung.
	called atomic.Bool
	// promised is set by one who has just found a core free for the poller.
	promised atomic.Bool

	// resting is set during a nap that is long enough to be worth ending. A short one is on
	// futex, and a long one on wakeUp.
	resting atomic.Bool
	futex   futex
	wakeUp  chan struct{}
}

func (p *poller) list() []Doorbells {
	if list := p.watched.Load(); list != nil {
		return *list
	}
	return nil
}

// Poll has the poller watch d. On the virtual clock there is none. If d is Trappable, the
// caller holds the lock, and has asked ShouldPoll.
func (f *Fabric) Poll(d Doorbells) {
	p := &f.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	if list := p.list(); !slices.Contains(list, d) {
		p.watched.Store(new(append(slices.Clip(list), d)))
	}
	if !p.running && !f.virtual {
		p.running = true
		go f.runPoller()
	}
	if _, trappable := d.(Trappable); trappable && f.HasCoreForPoller() {
		p.promised.Store(true)
	}
	p.called.Store(true)
	p.wake()
}

// StopPolling undoes Poll. Afterwards Rung is not called, though Take and Trap may be once more. It is called without the lock.
func (f *Fabric) StopPolling(d Doorbells) {
	p := &f.poller
	p.forget(d)
	for look := p.looks.Load(); look%2 == 1 && p.looks.Load() == look; {
		time.Sleep(shortestNap)
	}
}

func (p *poller) forget(d Doorbells) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watched.Store(new(slices.DeleteFunc(slices.Clone(p.list()), func(other Doorbells) bool { return other == d })))
}

// ExpectDoorbell ends the poller's nap, because a program has been given something to act on. It needs no lock.
func (f *Fabric) ExpectDoorbell() {
	if p := &f.poller; p.resting.Load() && p.resting.Swap(false) {
		p.wake()
	}
}

func (p *poller) wake() {
	p.futex.wake()
	select {
	case p.wakeUp <- struct{}{}:
	default:
	}
}

// ShouldPoll reports whether Trappable doorbells that come a gap apart are worth a try at polling. It needs the lock.
func (f *Fabric) ShouldPoll(gap time.Duration, pattern Pattern) bool {
	if f.virtual || gap >= longestPolledGap && !f.poller.always || f.Backlog() >= busyBacklog {
		return false
	}
	shareWillDo := pattern == Stream || pattern == Bursts && time.Now().After(f.poller.noYieldsUntil)
	return f.HasCoreForPoller() || shareWillDo && f.meter.HasNoQuota()
}

// HasCoreForPoller reports whether the poller has a core to itself, or could have one. It needs the lock.
func (f *Fabric) HasCoreForPoller() bool {
	return f.poller.spinning || f.meter.FreeForAnother(time.Now())
}

// IsAmongYielders reports whether the poller takes turns on a core with programs that yield. It needs the lock.
func (f *Fabric) IsAmongYielders() bool { return f.poller.amongYielders }

// look appends the doorbells that have rung.
func (p *poller) look(rung []Doorbells) []Doorbells {
	p.looks.Add(1)
	for _, d := range p.list() {
		if d.Rung() {
			rung = append(rung, d)
		}
	}
	p.looks.Add(1)
	return rung
}

// ends reports whether the poller is to end, because it has nothing to watch.
func (p *poller) ends() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = len(p.list()) > 0
	return !p.running
}

// runPoller has a thread to itself while doorbells ring. In between it is a goroutine with a timer, because
// a thread that sleeps in a system call makes Go's monitor thread wake many times for each nap.
func (f *Fabric) runPoller() {
	p := &f.poller
	timer := time.NewTimer(longestNap)
	defer timer.Stop()
	for {
		f.pollOnThread(p.pace)
		for woken := false; !woken && !p.called.Load() && len(p.look(nil)) == 0; {
			if p.ends() {
				return
			}
			now := time.Now()
			p.tick(now)
			timer.Reset(p.pace.idleNap(now))
			p.resting.Store(true)
			select {
			case <-timer.C:
			case <-p.wakeUp:
				woken = true
			}
			p.resting.Store(false)
		}
	}
}

// pollOnThread returns when no doorbell has rung for a long time.
func (f *Fabric) pollOnThread(pace *pace) {
	var thread pollerThread
	defer thread.leave()
	p := &f.poller
	var rung []Doorbells
	thread.follow()
	for pace.begin(time.Now()); ; {
		wakes := p.futex.wakes()
		rung = p.look(rung[:0])
		busy := len(rung) > 0 || p.called.Load()
		if busy {
			f.takeTurn(rung)
		}
		now := time.Now()
		p.tick(now)
		if p.promised.Load() && p.promised.Swap(false) {
			pace.promise(now)
		}
		if pace.readingIsDue(now) {
			pace.read(now, thread.follow(), f.Backlog() >= busyBacklog)
		}
		spins := pace.spins(now, busy)
		if onFreeCore, amongYielders := spins && pace.free, pace.amongYielders(now); onFreeCore != p.spinning || amongYielders != p.amongYielders {
			f.Do(func() { p.spinning, p.amongYielders = onFreeCore, amongYielders })
		}
		if spins {
			continue
		}
		f.trapAgain(pace, now)
		if pace.yields(now) {
			thread.yield(&pace.trial, now)
			continue
		}
		nap, owed := pace.nap(now, thread.sinceLastNap())
		if nap >= timerNap {
			select {
			case <-p.wakeUp: // Poll also sets called, so nothing is lost
			default:
			}
			return
		}
		p.resting.Store(!owed && nap > 2*shortestNap)
		thread.nap(&p.futex, wakes, nap)
		p.resting.Store(false)
		pace.woke(time.Now(), p.futex.wakes() != wakes)
	}
}

// trapAgain comes when the poller stops spinning. It gives back the doorbells that are better trapped.
func (f *Fabric) trapAgain(pace *pace, now time.Time) {
	keepsAny, leastKept := pace.sharesCore(now) && f.Backlog() < busyBacklog, Bursts
	if pace.trial.isPaused(now) {
		leastKept = Stream
	}
	for _, d := range f.poller.list() {
		if t, is := d.(Trappable); is && (!keepsAny || t.Pattern() < leastKept) {
			f.Do(func() {
				t.Trap(!pace.free)
				f.poller.forget(d)
				f.poller.noYieldsUntil = pace.trial.pausedUntil
			})
		}
	}
}

// takeTurn takes doorbells and runs the engine. It stops at turnBudget, so that a
// long transfer does not keep other programs' doorbells waiting.
func (f *Fabric) takeTurn(rung []Doorbells) {
	p := &f.poller
	f.Enter()
	if p.called.Load() {
		p.called.Store(false)
	}
	f.DMA.Owner = pollerOwner
	for _, d := range rung {
		d.Take()
	}
	for budget := turnBudget; !f.closed; {
		cost := f.stepOrCopy()
		if cost == 0 {
			break
		}
		if budget -= cost; budget <= 0 {
			if cost == stepCost { // or a long run of steps, such as a sweep, would hold up all messages
				if f.RunUrgent(); f.DMA.Ready() {
					f.copyAsOurs()
				}
			}
			p.called.Store(true)
			break
		}
	}
	f.unlock()
}
