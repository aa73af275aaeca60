package prefetch

import (
	"testing"
	"unsafe"
)

func TestEachLineIsNotedOnce(t *testing.T) {
	memory := make([]byte, 1<<14)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%lineLen:]
	var f Footprint
	for _, step := range []struct {
		note func()
		want int
	}{
		{func() { Note(&f, (*int)(nil)) }, 0},
		{func() { NoteStart(&f, []int(nil)) }, 0},
		{func() { Note(&f, (*[8]byte)(memory[60:])) }, 2},
		{func() { Note(&f, (*[128]byte)(memory)) }, 2},
		{func() { NoteStart(&f, memory[128:128]) }, 3},
		{func() { Note(&f, (*[10000]byte)(memory)) }, maxLines},
		{f.Clear, 0},
	} {
		if step.note(); len(f.lines) != step.want {
			t.Fatalf("the footprint has %d lines, want %d", len(f.lines), step.want)
		}
		f.Fetch()
	}
}

func TestUnmappedMemoryIsNotRead(t *testing.T) {
	var f Footprint
	NoteMapped(&f, (*int)(nil))
	NoteMapped(&f, (*int)(nil))
	if f.Fetch(); len(f.mapped) != 1 {
		t.Fatalf("the footprint has %d mapped lines, want 1", len(f.mapped))
	}
}
