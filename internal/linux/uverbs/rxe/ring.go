//go:build linux

package rxe

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const ringHeadSize = int(unsafe.Sizeof(abi.RxeQueueBuf{}))

// A ring is a queue shared with the program. One side advances the producer
// index and the other the consumer index. We keep our own index and the sizes
// here, and only ever mask what the program wrote.
type ring struct {
	extent
	head     *abi.RxeQueueBuf
	entries  []byte
	mask     uint32
	log2Size uint32
	index    uint32 // ours: the consumer's in a work queue, the producer's in a CQ
}

// newRing makes a ring for at least n entries of at least size bytes. One slot
// always stays empty, to tell a full ring from an empty one.
func newRing(a *arena, n, size int) (ring, error) {
	log2Size := bits.Len(uint(size - 1))
	slots := 1 << bits.Len(uint(n))
	e, err := a.alloc(ringHeadSize + slots<<log2Size)
	if err != nil {
		return ring{}, err
	}
	r := ring{
		extent:   e,
		head:     uverbs.View[abi.RxeQueueBuf](e.mem),
		entries:  e.mem[ringHeadSize:],
		mask:     uint32(slots - 1),
		log2Size: uint32(log2Size),
	}
	*r.head = abi.RxeQueueBuf{Log2ElemSize: r.log2Size, IndexMask: r.mask}
	return r, nil
}

func (r *ring) capacity() int { return int(r.mask) }

func (r *ring) info() abi.RxeMminfo {
	return abi.RxeMminfo{Offset: uint64(r.offset), Size: uint32(len(r.mem))}
}

func (r *ring) slot(index uint32) []byte {
	at := int(index&r.mask) << r.log2Size
	return r.entries[at : at+1<<r.log2Size]
}

// postedAfter returns how many entries the program has produced from index on.
func (r *ring) postedAfter(index uint32) int {
	return int((atomic.LoadUint32(&r.head.ProducerIndex) - index) & r.mask)
}

// posted returns how many entries the program has produced that we still hold.
func (r *ring) posted() int { return r.postedAfter(r.index) }

// consume gives the oldest n slots back to the program.
func (r *ring) consume(n int) {
	r.index = (r.index + uint32(n)) & r.mask
	atomic.StoreUint32(&r.head.ConsumerIndex, r.index)
}

// unpolled returns how many entries we have produced that the program still holds.
func (r *ring) unpolled() int {
	return int((r.index - atomic.LoadUint32(&r.head.ConsumerIndex)) & r.mask)
}

// produce shows the program the slot at our index.
func (r *ring) produce() {
	r.index = (r.index + 1) & r.mask
	atomic.StoreUint32(&r.head.ProducerIndex, r.index)
}

// fill copies n entries of old, from index on, to the start of a new ring whose
// entries have the same size, and shows them as produced.
func (r *ring) fill(old *ring, index uint32, n int) {
	for i := range uint32(n) {
		copy(r.slot(i), old.slot(index+i))
	}
	atomic.StoreUint32(&r.head.ProducerIndex, uint32(n))
}
