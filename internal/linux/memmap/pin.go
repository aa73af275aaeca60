//go:build linux

package memmap

import (
	"slices"
	"sort"

	"github.com/softib/softib/internal/engine/dma"
)

// A pin implements dma.Pin. Pins.mu guards its fields.
type pin struct {
	dma.Range
	dma.Watcher
	owner  *Pins
	memory dma.Space
	// follows is set for on-demand paging, which holds on to no pages.
	follows bool
	// parts covers the whole range, in order. It is nil until the program changes any of it.
	parts []part
	// watches has the watch of the range itself, and one for each place that pages have moved to.
	watches  []*watch
	released bool
}

// A part is a run of a pin's addresses whose pages have had the same fate.
type part struct {
	dma.Range
	// shift is added to an address to find its page: in the program, or in saved.
	shift uint64
	// gone is set if the program no longer has the pages. Saved is then our copy of them, or nil if we have none.
	gone  bool
	saved *dma.Bytes
	// displaced is the last call that moved or removed the pages.
	displaced *dma.Change
	// protected is the call that has forbidden writing to them, and perhaps reading too.
	protected  *dma.Change
	unreadable bool
}

// Release implements dma.Pin.
func (p *pin) Release() {
	p.owner.mu.Lock()
	defer p.owner.mu.Unlock()
	for _, w := range p.watches {
		p.owner.watches.remove(w)
	}
	p.watches, p.released = nil, true
}

// watch has the calls on a range of the program's addresses apply to the pages that have that shift.
func (p *pin) watch(r dma.Range, shift uint64) {
	w := &watch{r, p, shift}
	p.watches = append(p.watches, w)
	p.owner.watches.add(w)
}

// Stale implements dma.Pin.
func (p *pin) Stale(r dma.Range, write bool) (uint64, *dma.Change) {
	p.owner.mu.Lock()
	defer p.owner.mu.Unlock()
	for i := p.index(r.Addr); i < len(p.parts) && p.parts[i].Addr < r.End() && r.Len > 0; i++ {
		switch part := &p.parts[i]; {
		case part.displaced != nil:
			return max(part.Addr, r.Addr), part.displaced
		case part.protected != nil && (write || part.unreadable):
			return max(part.Addr, r.Addr), part.protected
		}
	}
	return 0, nil
}

// index returns that of the first part that ends above addr.
func (p *pin) index(addr uint64) int {
	return sort.Search(len(p.parts), func(i int) bool { return p.parts[i].End() > addr })
}

// partsWithin splits parts at the ends of r, which is within the pin, and returns those between.
func (p *pin) partsWithin(r dma.Range) []part {
	if p.parts == nil {
		p.parts = []part{{Range: p.Range}}
	}
	first := p.splitAt(r.Addr)
	end := p.splitAt(r.End())
	return p.parts[first:end]
}

// splitAt returns the index of the part that now starts at addr.
func (p *pin) splitAt(addr uint64) int {
	i := p.index(addr)
	if i == len(p.parts) || p.parts[i].Addr == addr {
		return i
	}
	rest := p.parts[i]
	p.parts[i].Len = addr - rest.Addr
	rest.Addr, rest.Len = addr, rest.End()-addr
	p.parts = slices.Insert(p.parts, i+1, rest)
	return i + 1
}

// partAt returns the rest of the part that holds addr. Outside the pin, addresses are the program's.
func (p *pin) partAt(addr uint64) part {
	p.owner.mu.Lock()
	defer p.owner.mu.Unlock()
	i := p.index(addr)
	switch {
	case i == len(p.parts):
		return part{Range: dma.Range{Addr: addr, Len: ^addr}}
	case addr < p.parts[i].Addr:
		return part{Range: dma.Range{Addr: addr, Len: p.parts[i].Addr - addr}}
	}
	rest := p.parts[i]
	rest.Addr, rest.Len = addr, rest.End()-addr
	return rest
}

// Read implements dma.Space. It fails at pages that were not saved.
func (p *pin) Read(into [][]byte, from []dma.Range) int { return p.copy(into, from, false) }

// Write implements dma.Space. What is written to pages that were not saved is discarded.
func (p *pin) Write(from [][]byte, into []dma.Range) int { return p.copy(from, into, true) }

func (p *pin) copy(locals [][]byte, ranges []dma.Range, write bool) int {
	p.owner.copying.RLock()
	defer p.owner.copying.RUnlock()
	return dma.Walk(locals, ranges, func(local []byte, addr uint64) (done int) {
		for done < len(local) {
			part := p.partAt(addr + uint64(done))
			want := int(min(part.Len, uint64(len(local)-done)))
			n := part.copy(p.memory, local[done:done+want], write)
			if done += n; n < want || n == 0 {
				break
			}
		}
		return done
	})
}

// copy moves local to or from the start of the part.
func (p *part) copy(memory dma.Space, local []byte, write bool) int {
	switch {
	case p.saved != nil:
		memory = p.saved
	case p.gone && write:
		return len(local)
	case p.gone:
		return 0
	}
	locals, ranges := [][]byte{local}, []dma.Range{{Addr: p.Addr + p.shift, Len: uint64(len(local))}}
	if write {
		return memory.Write(locals, ranges)
	}
	return memory.Read(locals, ranges)
}
