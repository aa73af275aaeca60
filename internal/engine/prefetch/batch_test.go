package prefetch

import (
	"slices"
	"testing"
	"unsafe"
)

// value is not on a stack, which can move. It need not start a line.
var value = new([4 * lineLen]byte)

func TestABatchTakesEachLineOfAValue(t *testing.T) {
	var b Batch
	Whole(&b, (*[lineLen]byte)(value[1:]))
	Whole(&b, (*int)(nil))
	Field(&b, &value[3*lineLen])
	Between(&b, &value[2], &value[2*lineLen+8])
	var offsets []uintptr
	for _, address := range b.lines[:b.n] {
		offsets = append(offsets, address-uintptr(unsafe.Pointer(value)))
	}
	if !slices.Equal(offsets, []uintptr{1, lineLen, 3 * lineLen, 2, lineLen + 2, 2*lineLen + 2, 2*lineLen + 8}) {
		t.Errorf("the offsets are %d", offsets)
	}
	if b.Fetch(); b.n != 0 {
		t.Error("a batch that was fetched is not empty")
	}
}
