package link

import (
	"testing"
	"unsafe"
)

// Go's allocator starts an object on a cache line if its size class is whole lines, which holds for sizes up to
// 15 bytes short of that. So a change of size may need a change of a struct's padding.
func TestHotFieldsFitTheirCacheLines(t *testing.T) {
	const lineLen = 64
	var (
		train Train
		x     transmitter
		l     lane
	)
	for name, s := range map[string]struct{ size, hot, lines uintptr }{
		"Train":       {unsafe.Sizeof(train), unsafe.Offsetof(train.Header) + unsafe.Sizeof(train.LRH), trainLines},
		"transmitter": {unsafe.Sizeof(x), unsafe.Offsetof(x.usage) + unsafe.Offsetof(x.usage.Marked), timingLines},
		"lane":        {unsafe.Sizeof(l), unsafe.Offsetof(l.refreshAt), laneLines},
	} {
		if -s.size%lineLen >= 16 || s.hot > s.lines*lineLen {
			t.Errorf("a %s has %d bytes, and forwarding uses the first %d; want whole cache lines, and %d of them used", name, s.size, s.hot, s.lines)
		}
	}
}
