package dma

import "github.com/softib/softib/internal/engine/prefetch"

// Note adds to f the memory that running b changes.
func (b *Batch) Note(f *prefetch.Footprint) {
	prefetch.Note(f, b)
	prefetch.NoteStart(f, b.engine.spare)
	prefetch.NoteStart(f, b.ops)
	prefetch.NoteStart(f, b.locals)
	prefetch.NoteStart(f, b.ranges)
	prefetch.NoteStart(f, b.pieces)
}

// Note adds to f the memory that taking and filling b changes. B may be nil.
func (b *Buffer) Note(f *prefetch.Footprint) {
	if b != nil {
		prefetch.Note(f, b.freeList)
		prefetch.NoteStart(f, *b.freeList)
		prefetch.Note(f, b)
		prefetch.NoteStart(f, b.Data)
	}
}
