package prefetch

import "unsafe"

// These ask for memory and do not wait for it. None of them faults, even for nil.

// Field asks for the line that *p starts in.
func Field[T any](p *T) { askOne(uintptr(unsafe.Pointer(p))) }

// Lines asks for the line that *p starts in and those that follow, n in all. N must be at least 2.
func Lines[T any](p *T, n uintptr) { askSpan(uintptr(unsafe.Pointer(p)), (n-1)*lineLen) }

// Whole asks for all the lines of *p.
func Whole[T any](p *T) { askSpan(uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p)-1) }

// Between asks for the lines from *first to *last, which are fields of one struct.
func Between[F, L any](first *F, last *L) {
	start := uintptr(unsafe.Pointer(first))
	askSpan(start, uintptr(unsafe.Pointer(last))+unsafe.Sizeof(*last)-1-start)
}

// Closure asks for the first line of the variables that f has captured.
func Closure[T any](f func(T)) { askOne(*(*uintptr)(unsafe.Pointer(&f))) }
