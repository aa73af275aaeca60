//go:build linux

package memmap

import (
	"math/bits"
	"sync"

	"github.com/softib/softib/internal/engine/dma"
)

// A watch is a range of a program's addresses at which a pin has pages, or had.
type watch struct {
	dma.Range
	pin *pin
	// shift is how far those pages have moved since they were pinned.
	shift uint64
}

// watches is the set of one process's watches. The zero value is empty, and any goroutine may use it.
//
// A program can have a million regions and call munmap all the time, so a search must not
// visit them all. Watches are grouped by size. Those shorter than 2^k bytes are filed under
// their start address divided by 2^k, so they reach at most into the next cell of that grid.
type watches struct {
	mu    sync.Mutex
	grids map[int]grid // by k
}

type grid map[uint64]map[*watch]struct{}

// place returns the grid and the cell that w is filed under.
func (w *watch) place() (k int, cell uint64) {
	k = bits.Len64(w.Len | (pageSize - 1))
	return k, w.Addr >> k
}

func (s *watches) add(w *watch) {
	k, cell := w.place()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grids == nil {
		s.grids = map[int]grid{}
	}
	if s.grids[k] == nil {
		s.grids[k] = grid{}
	}
	g := s.grids[k]
	if g[cell] == nil {
		g[cell] = map[*watch]struct{}{}
	}
	g[cell][w] = struct{}{}
}

func (s *watches) remove(w *watch) {
	k, cell := w.place()
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.grids[k]
	if delete(g[cell], w); len(g[cell]) == 0 {
		delete(g, cell)
	}
	if len(g) == 0 {
		delete(s.grids, k)
	}
}

func (s *watches) empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.grids) == 0
}

// within returns the watches that overlap r, each cut down to its part of r.
func (s *watches) within(r dma.Range) (found []watch) {
	collect := func(cell map[*watch]struct{}) {
		for w := range cell {
			if both := w.Overlap(r); both.Len > 0 {
				found = append(found, watch{both, w.pin, w.shift})
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, g := range s.grids {
		first, last := max(r.Addr>>k, 1)-1, r.End()>>k
		if last-first >= uint64(len(g)) {
			for _, cell := range g {
				collect(cell)
			}
			continue
		}
		for i := first; i <= last; i++ {
			collect(g[i])
		}
	}
	return found
}
