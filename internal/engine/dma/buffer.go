package dma

import (
	"math/bits"
	"slices"
)

// MaxBuffer is the size of the largest buffer. Two of them fit in a core's own cache,
// and one is enough to hide the cost of a system call.
const MaxBuffer = 1 << maxShift

const (
	minShift = 8
	maxShift = 18
	// keepBytes bounds the free buffers kept in each size class.
	keepBytes = 4 << 20
	// slack is how much more than its size class a buffer can hold. A whole cache line keeps buffers aligned.
	slack = 64
)

// A Buffer holds payload while it crosses the fabric. Everything that refers to it
// holds it; the last release returns it to its pool. Once shared it is read-only.
type Buffer struct {
	Data []byte
	refs int
	home *[]*Buffer
	// core is the one that last filled a long buffer.
	core int
}

// Hold adds a holder. A nil Buffer may be held and released.
func (b *Buffer) Hold() {
	if b != nil {
		b.refs++
	}
}

// Release gives up one hold.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	if b.refs--; b.refs == 0 && len(*b.home)*cap(b.Data) < keepBytes {
		*b.home = append(*b.home, b)
	}
}

// moveTo gives b, whose content does not matter yet, memory that is in a core's own cache.
// Filling memory that another core holds takes up to four times as long.
func (b *Buffer) moveTo(core int) {
	if b.core == core {
		return
	}
	i := slices.IndexFunc(*b.home, func(free *Buffer) bool { return free.core == core })
	if i < 0 && len(*b.home)*cap(b.Data) < keepBytes {
		i = len(*b.home)
		*b.home = append(*b.home, &Buffer{Data: make([]byte, cap(b.Data)), home: b.home})
	}
	if i >= 0 {
		free := (*b.home)[i]
		b.Data, free.Data, free.core = free.Data[:len(b.Data)], b.Data, b.core
	}
	b.core = core
}

// A Pool recycles buffers. The zero Pool is ready.
type Pool struct {
	free [maxShift + 1][]*Buffer
}

// Get returns a buffer of n bytes, at most MaxBuffer, held once. Its content is stale.
// Its Data can be extended by two words, for a fetch that starts or ends inside a word.
func (p *Pool) Get(n int) *Buffer {
	shift := max(bits.Len(uint(max(n, 1)-1)), minShift)
	free := &p.free[shift]
	last := len(*free) - 1
	if last < 0 {
		return &Buffer{Data: make([]byte, n, 1<<shift+slack), refs: 1, home: free}
	}
	b := (*free)[last]
	*free = (*free)[:last]
	b.Data, b.refs = b.Data[:n], 1
	return b
}
