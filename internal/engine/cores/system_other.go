//go:build !linux

package cores

import "math"

// System returns the readings of this machine.
func System() Readings { return fixed(math.MaxInt) }
