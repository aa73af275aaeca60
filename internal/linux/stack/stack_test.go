//go:build linux

package stack

import (
	"bytes"
	"os"
	"testing"
)

type noMemory struct{}

func (noMemory) Read([]byte, uint64) error { return os.ErrNotExist }

func TestAnAddressInNoFileEndsTheStack(t *testing.T) {
	const pc = 0x1234
	r := NewReader(os.Getpid(), noMemory{})
	first, again := r.Unwind(os.Getpid(), Registers{PC: pc, SP: 8}), r.Unwind(os.Getpid(), Registers{PC: pc, SP: 16})
	if frames := first.Frames(); len(frames) != 1 || frames[0].Offset != pc || frames[0].Module != "" || again != first {
		t.Errorf("got %v, and then %v", first, again)
	}
}

// A program may map any file as code.
func FuzzModule(f *testing.F) {
	program, err := os.ReadFile("/bin/true")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(program, uint64(0x2400))
	f.Fuzz(func(t *testing.T, content []byte, offset uint64) {
		if m := newModule("program", bytes.NewReader(content)); m != nil {
			s := m.stepAt(offset)
			if m.Lookup(s.Offset); s.Module != m {
				t.Error("the step has lost its module")
			}
		}
	})
}
