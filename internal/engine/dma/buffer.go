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

// A Buffer holds payload while it crosses the fabric. It counts its references,
// and the last Release returns it to its pool. Once it has two, it must not be changed.
type Buffer struct {
	Data     []byte
	refs     int
	freeList *[]*Buffer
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
	if b.refs--; b.refs == 0 && len(*b.freeList)*cap(b.Data) < keepBytes {
		*b.freeList = append(*b.freeList, b)
	}
}

// moveTo swaps the memory of b, which has no content yet, for that of a free buffer that the given core last filled.
// Filling memory that another core holds takes up to four times as long.
func (b *Buffer) moveTo(core int) {
	if b.core == core {
		return
	}
	i := slices.IndexFunc(*b.freeList, func(free *Buffer) bool { return free.core == core })
	if i < 0 && len(*b.freeList)*cap(b.Data) < keepBytes {
		i = len(*b.freeList)
		*b.freeList = append(*b.freeList, &Buffer{Data: make([]byte, cap(b.Data)), freeList: b.freeList})
	}
	if i >= 0 {
		free := (*b.freeList)[i]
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
		return &Buffer{Data: make([]byte, n, 1<<shift+slack), refs: 1, freeList: free}
	}
	b := (*free)[last]
	*free = (*free)[:last]
	b.Data, b.refs = b.Data[:n], 1
	return b
}
