// Package stack reads the call stacks of another process, from outside it.
//
// A Reader follows the unwind tables (.eh_frame) of the process's ELF files, and keeps only
// addresses. That takes microseconds. Functions, files and lines are looked up later, when a
// report needs them, from DWARF or the symbol table.
//
// Any goroutine may use a Reader or a module. Each has one mutex, and a Reader's is taken first.
//
// It may import memmap and finding. All but this file is for Linux only.
package stack
