package mad

import "encoding/binary"

// An Attribute is a record with a fixed big-endian layout. Fields names each
// field to the codec, in wire order, with its width in bits.
type Attribute interface {
	Fields(c *Codec)
}

// A Codec moves an attribute's fields to or from bytes. It never goes past the
// end of its buffer: there, fields read as zero and are not written.
type Codec struct {
	buf     []byte
	bit     uint
	writing bool
	// ends, if set, collects where each field ends. The codec then has no buffer.
	ends *[]uint
}

// Decode fills a from b. Given a pointer to a concrete type, it does not allocate.
func Decode(b []byte, a Attribute) { a.Fields(&Codec{buf: b}) }

// Encode writes a to the start of b, with reserved fields as zero.
func Encode(b []byte, a Attribute) { a.Fields(&Codec{buf: b, writing: true}) }

// SizeOf returns the length of a on the wire, in bytes.
func SizeOf(a Attribute) int {
	c := Codec{writing: true}
	a.Fields(&c)
	return int(c.bit+7) / 8
}

// Writing reports whether fields go to the bytes, and not from them.
func (c *Codec) Writing() bool { return c.writing }

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Uint declares an integer field of 1 to 64 bits.
func Uint[T unsigned](c *Codec, v *T, bits uint) {
	if c.writing {
		c.put(uint64(*v), bits)
	} else {
		*v = T(c.get(bits))
	}
}

// Uints declares a row of integer fields of equal width.
func Uints[T unsigned](c *Codec, row []T, bits uint) {
	for i := range row {
		Uint(c, &row[i], bits)
	}
}

// Bool declares a field of one bit.
func (c *Codec) Bool(v *bool) {
	switch {
	case !c.writing:
		*v = c.get(1) != 0
	case *v:
		c.put(1, 1)
	default:
		c.put(0, 1)
	}
}

// Bytes declares a string of bytes, such as a GID. It starts on a byte boundary.
func (c *Codec) Bytes(v []byte) {
	rest := c.buf[min(c.bit/8, uint(len(c.buf))):]
	if c.writing {
		copy(rest, v)
	} else {
		clear(v[copy(v, rest):])
	}
	c.bit += 8 * uint(len(v))
	c.mark()
}

// Reserved declares bits that are written as zero and ignored when read.
func (c *Codec) Reserved(bits uint) {
	if !c.writing {
		c.bit += bits
		return
	}
	for ; bits > 64; bits -= 64 {
		c.put(0, 64)
	}
	c.put(0, bits)
}

// take steps over n bytes and returns them, if they start on a byte boundary and lie in the buffer. Otherwise it returns nil.
func (c *Codec) take(n uint) []byte {
	first := c.bit / 8
	if c.bit%8 != 0 || first+n > uint(len(c.buf)) {
		return nil
	}
	c.bit += 8 * n
	return c.buf[first : first+n]
}

// advance steps over a field. It returns the bytes that the field touches, or
// nil past the end, and how many bits of the last one follow the field.
func (c *Codec) advance(bits uint) (b []byte, after uint) {
	first := c.bit / 8
	c.bit += bits
	end := (c.bit + 7) / 8
	if end > uint(len(c.buf)) {
		return nil, 0
	}
	return c.buf[first:end], -c.bit % 8
}

func (c *Codec) get(bits uint) uint64 {
	if first, before := c.bit/8, c.bit%8; first+8 <= uint(len(c.buf)) && before+bits <= 64 {
		c.bit += bits
		return binary.BigEndian.Uint64(c.buf[first:]) << before >> ((64 - bits) & 63)
	}
	b, after := c.advance(bits)
	var v uint64
	switch len(b) {
	case 1:
		v = uint64(b[0])
	case 2:
		v = uint64(binary.BigEndian.Uint16(b))
	case 8:
		v = binary.BigEndian.Uint64(b)
	default:
		for _, x := range b {
			v = v<<8 | uint64(x)
		}
	}
	return v >> after & ones(bits)
}

// put keeps the earlier fields of a shared byte, and zeroes the later ones.
func (c *Codec) put(v uint64, bits uint) {
	before := c.bit % 8
	if first := c.bit / 8; before+bits <= 8 && first < uint(len(c.buf)) {
		c.bit += bits
		c.buf[first] = c.buf[first]&^(0xFF>>before) | byte(v<<((8-bits)&7))>>before
		return
	}
	b, after := c.advance(bits)
	if len(b) == 0 {
		c.mark()
		return
	}
	v = v & ones(bits) << after
	if len(b) == 8 && before == 0 {
		binary.BigEndian.PutUint64(b, v)
		return
	}
	for i := len(b) - 1; i > 0; i-- {
		b[i] = byte(v)
		v >>= 8
	}
	b[0] = b[0]&^(0xFF>>before) | byte(v)
}

func ones(bits uint) uint64 { return 1<<bits - 1 }
