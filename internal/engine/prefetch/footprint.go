package prefetch

import (
	"slices"
	"unsafe"
)

const (
	lineLen = 64
	// maxLines is about what a short message and its ACK change, across seven switches.
	maxLines = 128
	// maxMapped is as many requests as a core takes at once.
	maxMapped = 8
)

// A Footprint is the cache lines that some work changed. When two cores take turns at
// the same work, each waits for those lines one after another; asked for together, they
// come in the time of a few. It keeps what it has noted alive, until it is cleared.
type Footprint struct {
	lines  []unsafe.Pointer
	mapped []uintptr
}

// Note adds the Go memory of *p to f, as far as it has room. P may be nil.
func Note[T any](f *Footprint, p *T) {
	if p != nil {
		f.note(unsafe.Pointer(p), unsafe.Sizeof(*p))
	}
}

// NoteStart adds the first line of a slice's array to f.
func NoteStart[T any](f *Footprint, s []T) {
	if cap(s) > 0 {
		f.note(unsafe.Pointer(unsafe.SliceData(s)), 1)
	}
}

// NoteMapped adds the line that p is in, of memory that may be unmapped at any time.
func NoteMapped[T any](f *Footprint, p *T) {
	if at := uintptr(unsafe.Pointer(p)); len(f.mapped) < maxMapped && !slices.Contains(f.mapped, at) {
		f.mapped = append(f.mapped, at)
	}
}

func (f *Footprint) note(start unsafe.Pointer, size uintptr) {
	for offset := uintptr(0); offset < size && len(f.lines) < maxLines; offset += lineLen - (uintptr(start)+offset)%lineLen {
		p := unsafe.Add(start, offset)
		if !slices.ContainsFunc(f.lines, func(q unsafe.Pointer) bool { return uintptr(p)^uintptr(q) < lineLen }) {
			f.lines = append(f.lines, p)
		}
	}
}

// Clear empties f. After that, noting allocates nothing.
func (f *Footprint) Clear() {
	clear(f.lines)
	f.lines, f.mapped = slices.Grow(f.lines[:0], maxLines), slices.Grow(f.mapped[:0], maxMapped)
}

// Fetch brings all the lines to this core, to be written.
func (f *Footprint) Fetch() {
	ask(f.mapped)
	demand(f.lines)
}

// ForWriting asks for the line that p is in, and does not wait for it.
func ForWriting[T any](p *T) { ask([]uintptr{uintptr(unsafe.Pointer(p))}) }
