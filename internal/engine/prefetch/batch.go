package prefetch

import "unsafe"

// A Batch gathers lines to be asked for together, once. Unlike a Footprint it does not look
// for repeats, and if it overflows it loses some.
type Batch struct {
	n     uint8
	lines [1 << 8]uintptr
}

// Field adds the line that *p starts in.
func Field[T any](b *Batch, p *T) {
	b.lines[b.n] = uintptr(unsafe.Pointer(p))
	b.n++
}

// Whole adds all the lines of *p, which may be nil.
func Whole[T any](b *Batch, p *T) {
	if p == nil {
		return
	}
	start := uintptr(unsafe.Pointer(p))
	for line := start &^ (lineLen - 1); line < start+unsafe.Sizeof(*p); line += lineLen {
		b.lines[b.n] = line
		b.n++
	}
}

// Fetch asks for the lines without waiting for them, and empties b.
func (b *Batch) Fetch() {
	ask(b.lines[:b.n])
	b.n = 0
}
