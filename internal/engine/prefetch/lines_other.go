//go:build !amd64 && !arm64

package prefetch

import "unsafe"

func ask([]uintptr)           {}
func demand([]unsafe.Pointer) {}
func askOne(uintptr)          {}
func askSpan(_, _ uintptr)    {}
