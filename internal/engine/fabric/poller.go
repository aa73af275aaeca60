package fabric

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Doorbells are words that programs write to shared memory, with no system call.
type Doorbells interface {
	// Rung reports whether Take may have something to do. It is called often, without the fabric's lock.
	Rung() bool
	// Take hands the new requests to the adapter. It is called with the lock.
	Take()
}

const (
	// After so long with no doorbell the poller naps: at first briefly, and longer as the quiet lasts.
	spinLimit   = 200 * time.Microsecond
	shortestNap = 20 * time.Microsecond
	longestNap  = 4 * time.Millisecond
)

// The poller is the thread that watches all doorbells. It exists while there are any.
type poller struct {
	// mu guards watched and running, and is held while doorbells are looked at. Nobody takes the fabric's lock while holding it.
	mu      sync.Mutex
	watched []Doorbells
	running bool

	// dozing is set during a nap that is long enough to be worth ending.
	dozing atomic.Bool
	futex  futex
}

// Poll has the poller watch d. On the virtual clock there is none. It is called without the lock.
func (f *Fabric) Poll(d Doorbells) {
	p := &f.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watched = append(p.watched, d); !p.running && !f.virtual {
		p.running = true
		go f.runPoller()
	}
}

// StopPolling undoes Poll. Afterwards Rung is not called, though Take may be once more. It is called without the lock.
func (f *Fabric) StopPolling(d Doorbells) {
	p := &f.poller
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watched = slices.DeleteFunc(p.watched, func(other Doorbells) bool { return other == d })
}

// ExpectDoorbell ends the poller's nap, because a program has been given something to act on. It needs no lock.
func (f *Fabric) ExpectDoorbell() {
	if p := &f.poller; p.dozing.Load() && p.dozing.Swap(false) {
		p.futex.wake()
	}
}

// look appends the doorbells that have rung. It reports false if the poller is to end.
func (p *poller) look(rung []Doorbells) (_ []Doorbells, goOn bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.watched {
		if d.Rung() {
			rung = append(rung, d)
		}
	}
	p.running = len(p.watched) > 0
	return rung, p.running
}

func (f *Fabric) runPoller() {
	runtime.LockOSThread() // never unlocked, so that the thread's settings end with it
	wakePromptly()
	p := &f.poller
	var rung []Doorbells
	for lastBusy, goOn := time.Now(), true; goOn; {
		if rung, goOn = p.look(rung[:0]); len(rung) > 0 {
			f.Enter()
			for _, d := range rung {
				d.Take()
			}
			f.Leave()
			lastBusy = time.Now()
		} else if quiet := time.Since(lastBusy); quiet > spinLimit && p.nap(min(max(quiet/8, shortestNap), longestNap)) {
			lastBusy = time.Now()
		}
	}
}

// nap reports whether ExpectDoorbell ended it.
func (p *poller) nap(span time.Duration) bool {
	wakes := p.futex.wakes()
	p.dozing.Store(span > 2*shortestNap)
	p.futex.sleep(wakes, span)
	p.dozing.Store(false)
	return p.futex.wakes() != wakes
}
