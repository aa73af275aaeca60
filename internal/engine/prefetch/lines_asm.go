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
