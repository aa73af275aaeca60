//go:build linux

package memmap

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/dma"
)

// Pins is the registered memory of one process. The zero value is empty, and any goroutine may use it.
//
// Hardware pins a region's pages, so it goes on using them after the program has unmapped them.
// We can reach a program's memory only by address. So before a call takes pinned pages away, we
// save a copy of them, and the region uses that from then on.
type Pins struct {
	copying sync.RWMutex
	// saved counts the bytes that have ever been saved. Copying guards it.
	saved   uint64
	mu      sync.Mutex
	watches watches
}

// Pin is dma.Process.Pin for a process whose memory is given.
func (s *Pins) Pin(memory dma.Space, r dma.Range, w dma.Watcher) dma.Pin {
	return s.add(&pin{Range: r, Watcher: w, owner: s, memory: memory})
}

// Follow is Pin for on-demand paging. The program still waits for the copies that were meant for its old pages.
func (s *Pins) Follow(memory dma.Space, r dma.Range, w dma.Watcher) dma.Pin {
	return s.add(&pin{Range: r, Watcher: w, owner: s, memory: memory, follows: true})
}

func (s *Pins) add(p *pin) *pin {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.watch(p.Range, 0)
	return p
}

// Empty reports whether the process has no registered memory.
func (s *Pins) Empty() bool { return s.watches.empty() }

// Hits is the registered memory that is now at some addresses of the program.
type Hits struct {
	owner *Pins
	list  []watch
}

// At returns the registered memory in some ranges.
func (s *Pins) At(ranges ...dma.Range) Hits {
	h := Hits{owner: s}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range ranges {
		for _, w := range s.watches.within(r) {
			if w.pin.follows {
				h.list = append(h.list, w)
				continue
			}
			for part := range w.parts() {
				h.list = append(h.list, watch{dma.Range{Addr: part.Addr + w.shift, Len: part.Len}, w.pin, w.shift})
			}
		}
	}
	return h
}

// pinned returns the addresses that w's pages had when they were pinned.
func (w *watch) pinned() dma.Range { return dma.Range{Addr: w.Addr - w.shift, Len: w.Len} }

// parts returns those that are still at w's addresses. It needs Pins.mu.
func (w *watch) parts() iter.Seq[*part] {
	return func(yield func(*part) bool) {
		if w.pin.follows {
			return
		}
		parts := w.pin.partsWithin(w.pinned())
		for i := range parts {
			if p := &parts[i]; !p.gone && p.shift == w.shift && !yield(p) {
				return
			}
		}
	}
}

// Empty reports whether there is none.
func (h Hits) Empty() bool { return len(h.list) == 0 }

// Pinned reports whether any of it is pinned, and not on demand.
func (h Hits) Pinned() bool {
	return slices.ContainsFunc(h.list, func(w watch) bool { return !w.pin.follows })
}

// Watchers returns those who make copies to and from the memory. Some may come more than once.
func (h Hits) Watchers() iter.Seq[dma.Watcher] {
	return func(yield func(dma.Watcher) bool) {
		for _, w := range h.list {
			if !yield(w.pin.Watcher) {
				return
			}
		}
	}
}

// Protect records that the pages get the protection of an mprotect.
func (h Hits) Protect(change *dma.Change, protection uint64) {
	if protection&unix.PROT_WRITE != 0 {
		change = nil
	}
	h.owner.mu.Lock()
	defer h.owner.mu.Unlock()
	for _, w := range h.list {
		for p := range w.parts() {
			p.protected, p.unreadable = change, protection&(unix.PROT_READ|unix.PROT_WRITE) == 0
		}
	}
}

// Remove saves the pages, which a call is about to take from the program. Regions that shared a page
// share its copy. Pages are not saved if that would bring the total for the process above limit.
// The watchers must have been told, and their earlier copies must be done.
func (h Hits) Remove(change *dma.Change, limit uint64) {
	s := h.owner
	s.copying.Lock()
	defer s.copying.Unlock()
	list := slices.DeleteFunc(slices.Clone(h.list), func(w watch) bool { return w.pin.follows })
	slices.SortFunc(list, func(a, b watch) int { return cmp.Compare(a.Addr, b.Addr) })
	for len(list) > 0 {
		run, n := list[0].Range, 1
		for ; n < len(list) && list[n].Addr <= run.End(); n++ {
			run.Len = max(run.Len, list[n].End()-run.Addr)
		}
		saved := s.save(list[0].pin.memory, run, limit)
		s.mu.Lock()
		for _, w := range list[:n] {
			for p := range w.parts() {
				p.gone, p.saved, p.displaced = true, saved, change
			}
		}
		s.mu.Unlock()
		list = list[n:]
	}
}

// save returns a copy of a range, or nil.
func (s *Pins) save(memory dma.Space, r dma.Range, limit uint64) *dma.Bytes {
	if s.saved+r.Len > limit {
		return nil
	}
	s.saved += r.Len
	saved := &dma.Bytes{Base: r.Addr, Data: make([]byte, r.Len)}
	if memory.Read([][]byte{saved.Data}, []dma.Range{r}) < len(saved.Data) {
		return nil
	}
	return saved
}

// Move follows Remove, once it is known that the call has only moved the pages in from, to the address to.
func (h Hits) Move(change *dma.Change, from dma.Range, to uint64) {
	h.owner.mu.Lock()
	defer h.owner.mu.Unlock()
	for _, w := range h.list {
		if w.Range = w.Overlap(from); w.Len == 0 || w.pin.follows || w.pin.released {
			continue
		}
		shift := w.shift + to - from.Addr
		parts := w.pin.partsWithin(w.pinned())
		for i := range parts {
			if p := &parts[i]; p.displaced == change {
				if p.gone, p.saved, p.shift = false, nil, shift; shift == 0 {
					p.displaced = nil
				}
			}
		}
		if shift != w.shift && shift != 0 {
			w.pin.watch(dma.Range{Addr: w.pinned().Addr + shift, Len: w.Len}, shift)
		}
	}
}
