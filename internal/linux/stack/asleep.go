//go:build linux

package stack

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxOpenThreads bounds the descriptors that a Reader holds.
const maxOpenThreads = 4

// Asleep returns the registers of a thread that waits in the kernel, which it does not disturb.
// It reports false if the thread runs. If the thread has ended, the registers are 0.
func (r *Reader) Asleep(thread int) (_ Registers, asleep bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := r.threads[thread]
	if file == nil {
		if len(r.threads) == maxOpenThreads {
			r.closeThreads()
		}
		var err error
		if file, err = os.Open(procPath(r.pid, "task/"+strconv.Itoa(thread)+"/syscall")); err != nil {
			return Registers{}, true
		}
		r.threads[thread] = file
	}
	// The text is "running", or numbers that end with the stack pointer and the program counter.
	var text [256]byte
	n, _ := unix.Pread(int(file.Fd()), text[:], 0) // ReadAt would read a second time, to find the end
	fields := bytes.Fields(text[:max(n, 0)])
	if len(fields) < 3 {
		return Registers{}, len(fields) == 0
	}
	sp, _ := strconv.ParseUint(string(fields[len(fields)-2]), 0, 64)
	pc, _ := strconv.ParseUint(string(fields[len(fields)-1]), 0, 64)
	return Registers{PC: pc, SP: sp}, true
}

// Remembered returns what find has returned before for an instruction and the address of a local variable.
func (r *Reader) Remembered(pc, local uint64, find func() Registers) Registers {
	key := [2]uint64{pc, local}
	r.mu.Lock()
	regs := r.found[key]
	r.mu.Unlock()
	if regs.PC == 0 {
		regs = find()
		r.mu.Lock()
		defer r.mu.Unlock()
		remember(r.found, key, regs)
	}
	return regs
}

// Close releases the Reader's descriptors.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closeThreads()
}

func (r *Reader) closeThreads() {
	for _, file := range r.threads {
		file.Close()
	}
	clear(r.threads)
}

// searchFrame finds the end of an x86-64 frame that is addressed by the frame pointer, which /proc
// does not give for a sleeping thread. It skips the local variables, whose size the function's first
// instructions tell, and looks for the return address of a call. An array of variable length may hold those
// of earlier calls, so it prefers one that leads to the stack's end. Failing that, it takes the first.
func (r *Reader) searchFrame(thread int, s *step, regs Registers) (first uint64) {
	const reach, reachAfterFirst = 64 << 10, 4 << 10
	var prologue [48]byte
	if r.memory.Read(prologue[:], regs.PC-s.into) != nil {
		return 0
	}
	from := regs.SP + localsSize(prologue[:])
	for addr, end := from+wordSize, from+reach; addr < end; addr += wordSize {
		if word := r.memory.word(addr); !r.followsCall(word) || r.stepAt(thread, word-1).base == unknown {
			continue
		}
		cfa := addr + wordSize
		if r.leadsToEnd(thread, r.leave(s, regs, cfa)) {
			return cfa
		}
		if first == 0 {
			first, end = cfa, cfa+reachAfterFirst
		}
	}
	return first
}

// leadsToEnd reports whether the unwind tables lead from a caller's registers to the thread's first function,
// or as deep as a stack is read.
func (r *Reader) leadsToEnd(thread int, regs Registers) bool {
	for range maxDepth {
		if regs.PC == 0 {
			return false
		}
		s := r.stepAt(thread, regs.PC-1)
		switch {
		case s.base == unknown, s.base == fromFP && regs.FP == 0:
			return false
		case s.returnAt == 0:
			return true
		}
		regs = r.caller(thread, s, regs)
	}
	return true
}

// localsSize returns N of the first "sub $N, %rsp" in code, or 0.
func localsSize(code []byte) uint64 {
	for i := range len(code) - 6 {
		switch string(code[i : i+3]) {
		case "\x48\x83\xec":
			return uint64(code[i+3])
		case "\x48\x81\xec":
			return uint64(binary.LittleEndian.Uint32(code[i+3:]))
		}
	}
	return 0
}

// followsCall reports whether the instruction before an address can be a call.
func (r *Reader) followsCall(addr uint64) bool {
	var before [7]byte
	if addr < uint64(len(r.memory.page)) || r.memory.Read(before[:], addr-uint64(len(before))) != nil {
		return false
	}
	for _, length := range [...]int{2, 3, 4, 6, 7} { // of "call *operand"
		if op := before[len(before)-length:]; op[0] == 0xff && op[1]>>3&7 == 2 {
			return true
		}
	}
	return before[2] == 0xe8 // "call label" has five bytes
}
