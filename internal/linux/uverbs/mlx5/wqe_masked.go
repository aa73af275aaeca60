//go:build linux

package mlx5

import "github.com/softib/softib/internal/engine/node/adapter"

// The opcodes of masked atomic operations.
const (
	opMaskedCompareSwap = 0x14
	opMaskedFetchAdd    = 0x15
)

// decodeMaskedAtomic reads a whole WQE with one of those opcodes. After the remote address come
// the operands, each as long as the word and padded together to whole segments, and then one pointer.
func decodeMaskedAtomic(wr *adapter.SendWR, wqe []byte) {
	// The opcode's modifier gives the size of the word.
	const modifier4, modifier8 = 8, 9
	modifier, size, count := wqe[0], 8, 4
	if modifier == modifier4 {
		size = 4
	}
	if wr.Op = adapter.OpMaskedCompareSwap; wqe[3] == opMaskedFetchAdd {
		wr.Op, count = adapter.OpMaskedFetchAdd, 2
	}
	pointerAt := 2*segmentSize + max(count*size, segmentSize)
	switch {
	case modifier != modifier4 && modifier != modifier8:
		wr.Malformed = "softib's masked atomic operations are on 4 or 8 bytes"
		return
	case len(wqe) != pointerAt+segmentSize || be.Uint32(wqe[pointerAt:]) != uint32(size):
		wr.Malformed = "a masked atomic operation needs its operands, and one buffer as long as its word"
		return
	}
	operand := func(i int) uint64 { return mailbox(wqe[2*segmentSize:]).get(field{8 * size * i, 8 * size}) }
	wr.RemoteAddr, wr.RKey, wr.SwapAdd = be.Uint64(wqe[segmentSize:]), be.Uint32(wqe[segmentSize+8:]), operand(0)
	if wr.Op == adapter.OpMaskedFetchAdd {
		wr.Masks.Swap = operand(1)
	} else {
		wr.Compare, wr.Masks.Swap, wr.Masks.Compare = operand(1), operand(2), operand(3)
	}
	decodeData(wr, wqe[pointerAt:])
}
