package dma

import "encoding/binary"

// Masks narrow a masked atomic operation to some bits of its word.
type Masks struct {
	// Swap has the bits that a swap replaces. For an addition it has the top bit of each field,
	// from which nothing is carried.
	Swap uint64
	// Compare has the bits that must be equal for a swap.
	Compare uint64
}

func (k Kind) isAtomic() bool { return k >= CompareSwap }

// newValue returns what an atomic operation makes of Original.
func (op *Op) newValue() uint64 {
	old, m := op.Original, op.Masks
	switch {
	case op.Kind == FetchAdd:
		return old + op.SwapAdd
	case op.Kind == MaskedFetchAdd:
		return (old&^m.Swap + op.SwapAdd&^m.Swap) ^ (old^op.SwapAdd)&m.Swap
	case op.Kind == CompareSwap && old == op.Compare:
		return op.SwapAdd
	case op.Kind == MaskedCompareSwap && (old^op.Compare)&m.Compare == 0:
		return old&^m.Swap | op.SwapAdd&m.Swap
	}
	return old
}

func (b *Batch) atomic(op *Op) {
	target := op.Segments[0]
	if target.Space == nil {
		op.Original = 0
		return
	}
	b.engine.atomics.Lock()
	defer b.engine.atomics.Unlock()

	word := b.word[:target.Len]
	b.locals, b.ranges = append(b.locals, word), append(b.ranges, target.Range)
	locals, ranges := b.locals, b.ranges
	b.locals, b.ranges = locals[:0], ranges[:0]
	if op.Failed = target.Space.Read(locals, ranges) < len(word); op.Failed {
		return
	}
	if len(word) == WordLen {
		op.Original = binary.NativeEndian.Uint64(word)
		binary.NativeEndian.PutUint64(word, op.newValue())
	} else {
		op.Original = uint64(binary.NativeEndian.Uint32(word))
		binary.NativeEndian.PutUint32(word, uint32(op.newValue()))
	}
	if op.newValue() != op.Original {
		op.Failed = target.Space.Write(locals, ranges) < len(word)
	}
}
