package node

import (
	"testing"
	"unsafe"
)

func TestAPortIsWholeCacheLines(t *testing.T) {
	if size := unsafe.Sizeof(Port{}); size%64 != 0 {
		t.Errorf("a Port has %d bytes; change its padding to make that a multiple of 64", size)
	}
}
