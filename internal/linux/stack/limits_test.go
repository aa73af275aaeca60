//go:build linux

package stack

import (
	"encoding/binary"
	"os"
	"slices"
	"testing"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/limitstest"
)

// A recursion is a stack whose every word is the same return address.
type recursion uint64

func (r recursion) Read(dst []byte, _ uint64) error {
	for word := range slices.Chunk(dst, wordSize) {
		binary.NativeEndian.PutUint64(word, uint64(r))
	}
	return nil
}

func TestLimitOfCalls(t *testing.T) {
	const innermost, outer = 0x1000, 0x2000
	r := NewReader(os.Getpid(), recursion(outer+1))
	for _, pc := range []uint64{innermost, outer} {
		r.steps[pc] = &step{Call: finding.Call{Offset: pc}, base: fromSP, cfa: 2 * wordSize, returnAt: -wordSize}
	}
	frames := r.Unwind(os.Getpid(), Registers{PC: innermost, SP: 1 << 20}).Frames()
	if len(frames) != limitstest.Most("Calls in a stack", "48") || frames[0].Offset != innermost {
		t.Errorf("%d calls are kept: %v", len(frames), frames)
	}
}
