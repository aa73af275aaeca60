//go:build amd64 || arm64

package prefetch

import "unsafe"

// ask requests each line for writing. It never faults, but a busy core drops requests.
//
//go:noescape
func ask(lines []uintptr)

// demand also reads each line, so that none is dropped.
//
//go:noescape
func demand(lines []unsafe.Pointer)

// askOne is ask for one line.
func askOne(at uintptr)

// askSpan is ask for the lines from start to start+last. Last must not be 0. It may ask for the last
// line twice, which costs less than a branch that depends on the address.
func askSpan(start, last uintptr)
