//go:build linux

package mlx5

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/uverbs"
)

// mkc is the layout of a key's context, and of the command around it.
var mkc = struct {
	at                                                    int
	free, modeHigh, modeLow, tag, pd, start, length       field
	logEntitySize, length64, inputIndex, actualListLength field
	rights                                                map[adapter.Access]field
}{
	at:   0x80,
	free: field{0x01, 1}, modeHigh: field{0x03, 3}, modeLow: field{0x16, 2}, tag: field{0x38, 8}, length64: field{0x60, 1}, pd: field{0x68, 24},
	start: field{0x80, 64}, length: field{0xC0, 64}, logEntitySize: field{0x1DB, 5},
	rights: map[adapter.Access]field{
		adapter.RemoteAtomic: {0x11, 1}, adapter.RemoteWrite: {0x12, 1}, adapter.RemoteRead: {0x13, 1}, adapter.LocalWrite: {0x14, 1},
	},
	// These two count from the start of the command.
	inputIndex: field{0x48, 24}, actualListLength: field{0x300, 32},
}

// modeKSM is the access mode of a key whose list has pieces of other keys, all of one size.
const modeKSM = 3

func (c *rings) createKey(r *request) error {
	context, list, count := r.in.part(mkc.at), r.in[longMailbox:], r.in.get(mkc.actualListLength)
	switch {
	case context.get(mkc.modeHigh)<<2|context.get(mkc.modeLow) != modeKSM || context.has(mkc.free) || context.has(mkc.length64) || r.in.has(mkc.inputIndex):
		return uverbs.Unsupported("DEVX keys but KSM keys that are made with their lists")
	case count > uint64(len(list)/segmentSize):
		return uverbs.Invalid("its input is too short for a list of %d pieces", count)
	}
	in := adapter.Indirect{
		Start: context.get(mkc.start), Len: context.get(mkc.length), Access: rightsIn(context, mkc.rights), Tag: context.get8(mkc.tag),
		PieceLen: 1 << context.get(mkc.logEntitySize), Pieces: make([]adapter.Piece, count),
	}
	for i := range in.Pieces {
		entry := list[i*segmentSize:]
		in.Pieces[i] = adapter.Piece{Key: be.Uint32(entry[4:]), Addr: be.Uint64(entry[8:])}
	}
	handle, key, err := c.CreateIndirectKey(context.get32(mkc.pd), in)
	r.made.kind, r.made.handle = kindKey, handle
	r.out.set(objectNumber, uint64(key>>8))
	return err
}

// rightsIn returns the rights whose bits are set in a context.
func rightsIn(context mailbox, bits map[adapter.Access]field) (rights adapter.Access) {
	for right, bit := range bits {
		if context.has(bit) {
			rights |= right
		}
	}
	return rights
}
