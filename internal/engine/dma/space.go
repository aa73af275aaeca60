package dma

// A Range is a run of bytes in a Space. It is laid out like a 64-bit struct iovec.
type Range struct {
	Addr, Len uint64
}

// End returns the address after the last byte.
func (r Range) End() uint64 { return r.Addr + r.Len }

// Overlap returns the addresses that are in both ranges.
func (r Range) Overlap(other Range) Range {
	start := max(r.Addr, other.Addr)
	return Range{start, max(start, min(r.End(), other.End())) - start}
}

// A Space is memory that an adapter can reach: a process, or a Go slice. It must be a
// comparable type, and its methods are called from several threads, without the fabric's lock.
//
// Both methods treat the slices as one stream and the ranges as another, of equal length,
// as process_vm_readv does. They copy in order, one slice after the other, and return the
// number of bytes copied, which is short if they met a bad address. Neither list is empty
// or longer than MaxVector.
type Space interface {
	Read(into [][]byte, from []Range) int
	Write(from [][]byte, into []Range) int
}

// MaxVector is the most slices or ranges that a Space is given at once.
const MaxVector = 1024

// A Segment is a range in a given space. With a nil Space it stands for memory whose
// content does not matter, as in a simulation: nothing is copied.
type Segment struct {
	Space Space
	Range
}

// Bytes is a Space over Go memory. Data[0] has the address Base.
type Bytes struct {
	Base uint64
	Data []byte
}

// Read implements Space.
func (b *Bytes) Read(into [][]byte, from []Range) int {
	return Walk(into, from, func(local []byte, addr uint64) int { return copyWhole(local, b.from(addr)) })
}

// Write implements Space.
func (b *Bytes) Write(from [][]byte, into []Range) int {
	return Walk(from, into, func(local []byte, addr uint64) int { return copyWhole(b.from(addr), local) })
}

// from returns the memory from addr on, which is empty for a bad address.
func (b *Bytes) from(addr uint64) []byte { return b.Data[min(addr-b.Base, uint64(len(b.Data))):] }

// Walk does the work of a Space's Read or Write with a function that copies one slice at one
// address. It stops at the first short copy, and returns the number of bytes copied.
func Walk(locals [][]byte, ranges []Range, move func(local []byte, addr uint64) int) (done int) {
	var local []byte
	for _, r := range ranges {
		for r.Len > 0 {
			if len(local) == 0 {
				local, locals = locals[0], locals[1:]
			}
			want := int(min(uint64(len(local)), r.Len))
			n := move(local[:want], r.Addr)
			if done += n; n < want {
				return done
			}
			local, r = local[n:], Range{r.Addr + uint64(n), r.Len - uint64(n)}
		}
	}
	return done
}
