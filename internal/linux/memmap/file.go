//go:build linux

package memmap

// File returns the name of what is mapped, and the offset of Start in it.
func (m Mapping) File() (name string, offset uint64) { return m.name, m.offset }
