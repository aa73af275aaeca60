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

// Trappable doorbells can be trapped calls too. They are polled while the poller spins, and with no core free while they come in batches.
type Trappable interface {
	Doorbells
	// Batched reports whether several have lately come at once. If not, a trap is quicker than a nap. It is called without the lock.
	Batched() bool
	// Trap says that the poller has stopped watching. It is called with the lock.
	Trap(crowded bool)
}

// pollerOwner marks the copies that the poller has set off, in all its turns.
const pollerOwner = math.MaxUint64

// longestPolledGap is the time between doorbells from which their traps cost too little to give a core to polling.
const longestPolledGap = 100 * time.Microsecond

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
	// ticked is when it last called Tick.
	ticked time.Time

	// spinning is set while the poller has a core to itself. Then other threads leave work to it.
	// It needs the fabric's lock.
	spinning bool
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
	if !mustBePolled(d) && f.hasCoreForPoller() {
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

// ShouldPoll reports whether Trappable doorbells that come a gap apart are better polled. That needs a core
// for the poller, but for a stream, whose sender waits for no answer, a share of one is enough. It needs the lock.
func (f *Fabric) ShouldPoll(gap time.Duration, stream bool) bool {
	return !f.virtual && (gap < longestPolledGap || f.poller.always) && f.Backlog() < busyBacklog &&
		(f.hasCoreForPoller() || stream && f.meter.HasNoQuota())
}

func (f *Fabric) hasCoreForPoller() bool {
	return f.poller.spinning || f.meter.FreeForAnother(time.Now())
}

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
	p, pace := &f.poller, newPace(f.meter)
	timer := time.NewTimer(longestNap)
	defer timer.Stop()
	for {
		f.pollOnThread(pace)
		for woken := false; !woken && !p.called.Load() && len(p.look(nil)) == 0; {
			if p.ends() {
				return
			}
			now := time.Now()
			p.tick(now)
			timer.Reset(pace.idleNap(now))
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
		if onFreeCore := spins && pace.free; onFreeCore != p.spinning {
			f.Do(func() { p.spinning = onFreeCore })
		}
		if spins {
			continue
		}
		f.trapAgain(pace, now)
		// Finding out whether programs yield costs milliseconds, which doorbells that can be trapped need not risk.
		if pace.yields(now) && slices.ContainsFunc(p.list(), mustBePolled) {
			yieldCore()
			pace.yielded(now, time.Now())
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
		p.futex.nap(wakes, nap)
		p.resting.Store(false)
		pace.woke(time.Now(), p.futex.wakes() != wakes)
	}
}

// A pollerThread is the thread that Go runs the poller on, which seldom changes.
//
// The poller is not locked to it. Go preempts a goroutine every 10 ms, and a locked one then gets
// its thread back only by way of another thread, which waits for milliseconds behind spinning programs.
type pollerThread struct {
	id int
	// These are the thread's processor time at the last calls of follow and sinceLastNap.
	last, atNap time.Duration
}

// follow makes the present thread wake promptly. It returns the processor time used since its last call, or -1 if the thread has changed.
func (t *pollerThread) follow() time.Duration {
	id, before := thisThread(), t.last
	if t.last = threadTime(); id == t.id {
		return t.last - before
	}
	t.leave()
	t.id, t.atNap = id, t.last
	wakePromptly()
	return -1
}

func (t *pollerThread) sinceLastNap() time.Duration {
	before := t.atNap
	t.atNap = threadTime()
	return t.atNap - before
}

func (t *pollerThread) leave() {
	if t.id != 0 {
		setSlice(t.id, 0)
	}
}

func mustBePolled(d Doorbells) bool {
	_, trappable := d.(Trappable)
	return !trappable
}

// trapAgain comes when the poller stops spinning. It gives back the doorbells that are better trapped.
func (f *Fabric) trapAgain(pace *pace, now time.Time) {
	keepsBatches := pace.sharesCore(now) && f.Backlog() < busyBacklog
	for _, d := range f.poller.list() {
		if t, is := d.(Trappable); is && (!keepsBatches || !t.Batched()) {
			f.Do(func() {
				t.Trap(!pace.free)
				f.poller.forget(d)
			})
		}
	}
}

// takeTurn takes doorbells and runs the engine. It stops after about one long copy, so that a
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
	for budget := dma.MaxBuffer; !f.closed; {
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
