package ib

import "fmt"

// A PKey names a partition. Its top bit marks full membership.
type PKey uint16

// String returns the key as four hexadecimal digits.
func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// Base returns the partition's number, which is 0 in an unused table entry.
func (k PKey) Base() PKey { return k & 0x7FFF }

// IsFull reports whether k is a full member's key.
func (k PKey) IsFull() bool { return k&0x8000 != 0 }

// Admits reports whether holders of k and other may talk: they are in the same
// partition, and at least one is a full member.
func (k PKey) Admits(other PKey) bool {
	return k.Base() == other.Base() && k.Base() != 0 && (k | other).IsFull()
}

// Format makes %x print the key's value. Without it, %x would print the bytes of what String returns.
func (k PKey) Format(f fmt.State, verb rune) {
	var value any = uint16(k)
	if verb == 'v' || verb == 's' || verb == 'q' {
		value = k.String()
	}
	fmt.Fprintf(f, fmt.FormatString(f, verb), value)
}
