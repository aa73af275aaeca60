//go:build linux

package stack

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"github.com/softib/softib/internal/linux/memmap"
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

type ownMemory struct{ *os.File }

func (m ownMemory) Read(dst []byte, addr uint64) error {
	_, err := m.ReadAt(dst, int64(addr))
	return err
}

// A thread that spins can be stopped at any instruction.
func TestStubsAndTheVDSOLeadToTheirCallers(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the stubs are those of x86-64")
	}
	program := openModule(os.Getpid(), "/bin/true")
	plt := program.file.Section(".plt")
	for offset := plt.Offset + 16; offset < plt.Offset+plt.Size; offset++ {
		if s := program.stepAt(offset); s.base != fromSP || s.returnAt != -wordSize {
			t.Fatalf("at %#x in a stub: %+v", offset, s)
		}
	}

	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	r, known := NewReader(os.Getpid(), ownMemory{memory}), 0
	for m := range memmap.From(os.Getpid(), 0) {
		for pc := m.Start; pc < m.End; pc += 64 {
			if name, _ := m.File(); name != "[vdso]" {
				break
			} else if r.stepAt(os.Getpid(), pc).base != unknown {
				known++
			}
		}
	}
	if known == 0 {
		t.Error("no instruction of the vDSO has a way to its caller")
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
