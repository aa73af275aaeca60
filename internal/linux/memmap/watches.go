//go:build linux

package memmap

import (
	"math/bits"
	"sync"

	"github.com/softib/softib/internal/engine/dma"
)

// A Watch is a range of a program's memory, and who must hear if it is unmapped.
type Watch struct {
	dma.Range
	dma.Watcher
}

// Watches is the set of one process's watches. The zero value is empty, and any goroutine may use it.
//
// A program can have a million regions and call munmap all the time, so a search must not
// visit them all. Watches are grouped by size. Those shorter than 2^k bytes are filed under
// their start address divided by 2^k, so they reach at most into the next cell of that grid.
type Watches struct {
	mu    sync.Mutex
	grids map[int]grid // by k
}

type grid map[uint64]map[*Watch]struct{}

// Add starts a watch, and returns the function that ends it.
func (s *Watches) Add(r dma.Range, watcher dma.Watcher) (stop func()) {
	w, k := &Watch{r, watcher}, bits.Len64(r.Len|(pageSize-1))
	cell := r.Addr >> k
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
		g[cell] = map[*Watch]struct{}{}
	}
	g[cell][w] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(g[cell], w); len(g[cell]) == 0 {
			delete(g, cell)
		}
		if len(s.grids[k]) == 0 {
			delete(s.grids, k)
		}
	}
}

// Empty reports whether nothing is watched.
func (s *Watches) Empty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.grids) == 0
}

// Within returns the watches that overlap r, each cut down to its part of r.
func (s *Watches) Within(r dma.Range) (found []Watch) {
	collect := func(cell map[*Watch]struct{}) {
		for w := range cell {
			if start, end := max(w.Addr, r.Addr), min(w.End(), r.End()); start < end {
				found = append(found, Watch{dma.Range{Addr: start, Len: end - start}, w.Watcher})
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
