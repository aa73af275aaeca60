package mad

// A Filter picks the records whose chosen components equal a query's. Bit i of a
// component mask stands for a record's i-th field, reserved ones included.
type Filter []wantedByte

type wantedByte struct {
	at          int
	mask, value byte
}

// NewFilter returns the test that a component mask makes of a query.
func NewFilter(query Attribute, mask uint64) (f Filter) {
	var ends []uint
	query.Fields(&Codec{writing: true, ends: &ends})
	encoded := make([]byte, SizeOf(query))
	Encode(encoded, query)
	bit := uint(0)
	for i, end := range ends {
		for ; bit < end && mask>>i&1 != 0; bit++ {
			at := int(bit / 8)
			if len(f) == 0 || f[len(f)-1].at != at {
				f = append(f, wantedByte{at: at})
			}
			last := &f[len(f)-1]
			last.mask |= 0x80 >> (bit % 8)
			last.value = encoded[at] & last.mask
		}
		bit = end
	}
	return f
}

// Matches tests an encoded record.
func (f Filter) Matches(record []byte) bool {
	for _, w := range f {
		if w.at >= len(record) || record[w.at]&w.mask != w.value {
			return false
		}
	}
	return true
}

func (c *Codec) mark() {
	if c.ends != nil {
		*c.ends = append(*c.ends, c.bit)
	}
}
