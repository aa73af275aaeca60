//go:build linux

package rxe

import (
	"encoding/binary"
	"unsafe"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

const completionSize = int(unsafe.Sizeof(abi.UverbsWC{}))

// A completionRing is the ring of a CQ.
type completionRing struct {
	ring
	arena *arena
	// room is how many slots are known to be free. Looking would take a cache line from the program.
	room int
}

// NewCQ implements uverbs.Rings.
func (c *rings) NewCQ(cmd *uverbs.Command, _ *uverbs.CQ, entries int) (uverbs.CQRing, error) {
	r, err := newRing(&c.arena, entries, completionSize)
	*uverbs.DriverResponse[abi.RxeMminfo](cmd) = r.info()
	return &completionRing{ring: r, arena: &c.arena}, err
}

// Push implements uverbs.CQRing.
func (r *completionRing) Push(c *adapter.Completion) bool {
	if r.room == 0 {
		if r.room = r.capacity() - r.unpolled(); r.room == 0 {
			return false
		}
	}
	r.room--
	wc := uverbs.View[abi.UverbsWC](r.slot(r.index))
	*wc = abi.UverbsWC{
		WRID: c.ID, Status: uint32(c.Status), Opcode: uint32(c.Op), ByteLen: c.Len, WCFlags: uint32(c.Flags),
		QPNum: uint32(c.QP.Number()), SrcQP: uint32(c.SrcQP), PKeyIndex: c.PKeyIndex,
		SLID: uint16(c.SLID), SL: uint8(c.SL), DLIDPathBits: c.PathBits, PortNum: c.Port,
	}
	if c.Flags&adapter.WithInvalidate != 0 {
		binary.NativeEndian.PutUint32(wc.Ex[:], c.Imm)
	} else {
		binary.BigEndian.PutUint32(wc.Ex[:], c.Imm)
	}
	r.produce()
	prefetch.ForWriting(&r.slot(r.index)[0])
	return true
}

// Capacity implements uverbs.CQRing.
func (r *completionRing) Capacity() int { return r.capacity() }

// Unpolled implements uverbs.CQRing.
func (r *completionRing) Unpolled() int { return r.unpolled() }

// Resize implements uverbs.CQRing. The provider keeps its own threads out until it has mapped the new ring.
func (r *completionRing) Resize(cmd *uverbs.Command, entries int) error {
	resized, err := newRing(r.arena, entries, completionSize)
	if err != nil {
		return err
	}
	held := min(r.unpolled(), entries)
	resized.fill(&r.ring, r.index-uint32(held), held)
	resized.index = uint32(held)
	r.Release()
	r.ring, r.room = resized, 0
	*uverbs.DriverResponse[abi.RxeMminfo](cmd) = r.info()
	return nil
}

// Release implements uverbs.CQRing.
func (r *completionRing) Release() { r.arena.release(r.extent) }
