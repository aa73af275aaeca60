//go:build !linux

package cores

// System returns the readings of this machine.
func System() Readings { return Chosen("never") }
