//go:build linux

package stack

import (
	"bytes"
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/linux/memmap"
)

const (
	maxDepth = 48
	// maxKept bounds what a Reader remembers of addresses, and of stacks.
	maxKept  = 1 << 14
	wordSize = 8
)

// Registers are those of a thread that unwinding needs. FP and Link are 0 where they are not known.
type Registers struct {
	PC, SP, FP uint64
	// Link is arm64's register for the return address.
	Link uint64
}

// Memory is that of a process.
type Memory interface {
	Read(dst []byte, addr uint64) error
}

// A Reader reads the stacks of one process.
type Reader struct {
	pid int

	mu     sync.Mutex
	memory window
	steps  map[uint64]*step
	vdso   *module
	// stacks holds each stack by the bytes of its addresses, so that equal stacks are one value.
	stacks map[string]*finding.Stack
	key    []byte
	calls  []finding.Call
	// threads holds /proc/TID/syscall open for the threads that were last asked about.
	threads map[int]*os.File
	found   map[[2]uint64]Registers
}

// NewReader returns a Reader for the process that has an id and memory.
func NewReader(pid int, memory Memory) *Reader {
	return &Reader{
		pid: pid, memory: window{Memory: memory},
		steps: map[uint64]*step{}, stacks: map[string]*finding.Stack{}, threads: map[int]*os.File{}, found: map[[2]uint64]Registers{},
	}
}

// Unwind returns the stack of a thread that does not run.
func (r *Reader) Unwind(thread int, regs Registers) *finding.Stack {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memory.forget()
	r.key, r.calls = r.key[:0], r.calls[:0]
	for pc := regs.PC; regs.PC != 0 && len(r.calls) < maxDepth; pc = regs.PC - 1 { // a return address is just past its call
		s := r.stepAt(thread, pc)
		r.key, r.calls = binary.NativeEndian.AppendUint64(r.key, pc), append(r.calls, s.Call)
		regs = r.caller(thread, s, regs)
	}
	stack := r.stacks[string(r.key)]
	if stack == nil {
		name, _ := os.ReadFile(procPath(r.pid, "comm")) // a process that has ended has none
		stack = &finding.Stack{PID: r.pid, Program: strings.TrimSpace(string(name)), Calls: slices.Clone(r.calls)}
		remember(r.stacks, string(r.key), stack)
	}
	return stack
}

func remember[K comparable, V any](m map[K]V, key K, value V) {
	if len(m) >= maxKept {
		clear(m)
	}
	m[key] = value
}

func (r *Reader) stepAt(thread int, pc uint64) *step {
	s := r.steps[pc]
	if s != nil {
		return s
	}
	s = &step{Call: finding.Call{Offset: pc}}
	for mapping, err := range memmap.From(thread, pc) {
		if path, offset := mapping.File(); err == nil && mapping.Start <= pc {
			if m := r.moduleOf(thread, path, mapping); m != nil {
				s = m.stepAt(offset + pc - mapping.Start)
			}
		}
		break
	}
	remember(r.steps, pc, s)
	return s
}

// moduleOf returns nil if a mapping is not of an ELF file.
func (r *Reader) moduleOf(thread int, path string, mapping memmap.Mapping) *module {
	if path != "[vdso]" {
		return openModule(thread, path)
	}
	// The kernel's code for clock_gettime, where a program that spins often is, has no file.
	if r.vdso == nil {
		image := make([]byte, mapping.End-mapping.Start)
		if r.memory.Read(image, mapping.Start) == nil {
			r.vdso = newModule(path, bytes.NewReader(image))
		}
	}
	return r.vdso
}

// caller returns the registers as they are when the function returns. Their PC is 0 at the stack's end.
func (r *Reader) caller(thread int, s *step, regs Registers) Registers {
	var cfa uint64
	switch {
	case s.base == fromSP:
		cfa = regs.SP + uint64(s.cfa)
	case s.base == fromFP && regs.FP != 0:
		cfa = regs.FP + uint64(s.cfa)
	case s.base == fromFP && runtime.GOARCH == "amd64":
		cfa = r.searchFrame(thread, s, regs)
	}
	if cfa < regs.SP {
		return Registers{}
	}
	return r.leave(s, regs, cfa)
}

// leave is caller for a frame whose end is known.
func (r *Reader) leave(s *step, regs Registers, cfa uint64) Registers {
	next := Registers{PC: regs.Link, SP: cfa, FP: regs.FP}
	if s.returnAt != 0 {
		next.PC = r.memory.word(cfa + uint64(s.returnAt))
	}
	if s.fpAt != 0 {
		next.FP = r.memory.word(cfa + uint64(s.fpAt))
	}
	if runtime.GOARCH == "arm64" {
		next.PC &= 1<<48 - 1 // pointer authentication uses the top bits
	}
	return next
}

func procPath(id int, name string) string { return "/proc/" + strconv.Itoa(id) + "/" + name }

// A window is a copy of one page of memory, so that one system call serves many frames.
type window struct {
	Memory
	start uint64
	page  [4096]byte
}

func (w *window) forget() { w.start = 0 }

// word returns 0 if the address cannot be read.
func (w *window) word(addr uint64) uint64 {
	start := addr &^ uint64(len(w.page)-1)
	if addr%wordSize != 0 || start == 0 {
		return 0
	}
	if start != w.start {
		if w.start = 0; w.Read(w.page[:], start) != nil {
			return 0
		}
		w.start = start
	}
	return binary.NativeEndian.Uint64(w.page[addr-start:])
}
