package prefetch

import "unsafe"

const batchLen = 1 << 11

// A Batch gathers lines to be asked for together, once. Unlike a Footprint it does not look
// for repeats, and if it overflows it loses some.
type Batch struct {
	n     uint
	lines [batchLen]uintptr
}

// Field adds the line that *p starts in.
func Field[T any](b *Batch, p *T) {
	b.lines[b.n%batchLen] = uintptr(unsafe.Pointer(p))
	b.n++
}

// Whole adds all the lines of *p, which may be nil.
func Whole[T any](b *Batch, p *T) {
	if p != nil {
		b.add(uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p))
	}
}

// Between adds the lines from *first to *last, which are fields of one struct.
func Between[F, L any](b *Batch, first *F, last *L) {
	start := uintptr(unsafe.Pointer(first))
	b.add(start, uintptr(unsafe.Pointer(last))+unsafe.Sizeof(*last)-start)
}

// Closure adds the first line of the variables that f has captured.
func Closure[T any](b *Batch, f func(T)) { Field(b, *(**byte)(unsafe.Pointer(&f))) }

// add may add the last line twice. That costs less than a branch that depends on the address.
func (b *Batch) add(start, size uintptr) {
	n := b.n
	for offset := uintptr(0); offset < size-1; offset += lineLen {
		b.lines[n%batchLen] = start + offset
		n++
	}
	b.lines[n%batchLen], b.n = start+size-1, n+1
}

// Fetch asks for the lines without waiting for them, and empties b.
func (b *Batch) Fetch() {
	ask(b.lines[:min(b.n, batchLen)])
	b.n = 0
}
