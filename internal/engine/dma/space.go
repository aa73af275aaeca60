package dma

// A Range is a run of bytes in a Space. It is laid out like a 64-bit struct iovec.
type Range struct {
	Addr, Len uint64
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
	return b.walk(into, from, func(local, memory []byte) int { return copy(local, memory) })
}

// Write implements Space.
func (b *Bytes) Write(from [][]byte, into []Range) int {
	return b.walk(from, into, func(local, memory []byte) int { return copy(memory, local) })
}

func (b *Bytes) walk(locals [][]byte, ranges []Range, move func(local, memory []byte) int) (done int) {
	var local []byte
	for _, r := range ranges {
		start := r.Addr - b.Base
		if start > uint64(len(b.Data)) || r.Len > uint64(len(b.Data))-start {
			break
		}
		for memory := b.Data[start : start+r.Len]; len(memory) > 0; {
			if len(local) == 0 {
				local, locals = locals[0], locals[1:]
			}
			n := move(local, memory)
			local, memory, done = local[n:], memory[n:], done+n
		}
	}
	return done
}
