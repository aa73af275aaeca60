//go:build linux

package mlx5

// A mailbox is the input or the output of a DEVX command, or a part of one. It is a string of
// big-endian bit fields. Their names here are those of mlx5_ifc.h.
type mailbox []byte

// A field is a place in a mailbox, counted in bits from the top bit of the first byte.
type field struct{ offset, width int }

// get reads a field of up to 64 bits, which must lie within the mailbox.
func (m mailbox) get(f field) (value uint64) {
	for bit := f.offset; bit < f.offset+f.width; bit++ {
		value = value<<1 | uint64(m[bit/8]>>(7-bit%8)&1)
	}
	return value
}

func (m mailbox) get32(f field) uint32 { return uint32(m.get(f)) }
func (m mailbox) get8(f field) uint8   { return uint8(m.get(f)) }
func (m mailbox) has(f field) bool     { return m.get(f) != 0 }

// set fills a field that is still zero with the low bits of value.
func (m mailbox) set(f field, value uint64) {
	for bit := f.offset + f.width - 1; bit >= f.offset; bit, value = bit-1, value>>1 {
		m[bit/8] |= byte(value&1) << (7 - bit%8)
	}
}

// values holds a value for each of some fields.
type values map[field]uint64

func (m mailbox) setAll(all values) {
	for f, value := range all {
		m.set(f, value)
	}
}

// part returns the structure that starts at an offset, in bits.
func (m mailbox) part(offset int) mailbox { return m[offset/8:] }

// These fields start every command and every answer.
var (
	commandOpcode = field{0, 16}
	commandOpMod  = field{0x30, 16}
	answerStatus  = field{0, 8}
	// objectNumber is in the answer that makes an object, and in the commands about one.
	objectNumber = field{0x48, 24}
)
