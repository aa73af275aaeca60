//go:build linux

package umad

import (
	"encoding/binary"
	"unsafe"

	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/linux/abi"
)

// The lengths of the header before each MAD, with and without a P_Key index.
const (
	longHeader  = int(unsafe.Sizeof(abi.UserMADHdr{}))
	shortHeader = int(unsafe.Offsetof(abi.UserMADHdr{}.PKeyIndex))
)

func (f *file) headerSize() int {
	if f.withPKey.Load() {
		return longHeader
	}
	return shortHeader
}

// A record is what one read or write carries: a header, and then a MAD.
type record struct {
	bytes []byte
	// room holds the bytes, unless they are a long RMPP message.
	room [longHeader + mad.Size]byte
	next *record
}

func (r *record) resize(n int) {
	if n <= len(r.room) {
		r.bytes = r.room[:n]
	} else {
		r.bytes = make([]byte, n)
	}
}

func bytesOf(h *abi.UserMADHdr, size int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(h)), size)
}

func addressIn(h *abi.UserMADHdr) madport.Address {
	be := binary.BigEndian
	return madport.Address{
		LID: wire.LID(be.Uint16(h.LID[:])), QPN: wire.QPN(be.Uint32(h.QPN[:])) & wire.MulticastQPN, QKey: be.Uint32(h.QKey[:]),
		PKeyIndex: h.PKeyIndex, SL: wire.SL(h.SL), PathBits: h.PathBits,
		Global: h.GRHPresent != 0, SGIDIndex: h.GIDIndex, HopLimit: h.HopLimit, TrafficClass: h.TrafficClass,
		FlowLabel: be.Uint32(h.FlowLabel[:]), GID: h.GID,
	}
}

// headerFrom describes a sender. As in Linux, the Q_Key is left out.
func headerFrom(from *madport.Address) (h abi.UserMADHdr) {
	be := binary.BigEndian
	be.PutUint16(h.LID[:], uint16(from.LID))
	be.PutUint32(h.QPN[:], uint32(from.QPN))
	h.PKeyIndex, h.SL, h.PathBits = from.PKeyIndex, uint8(from.SL), from.PathBits
	if from.Global {
		h.GRHPresent, h.GIDIndex, h.HopLimit, h.TrafficClass, h.GID = 1, from.SGIDIndex, from.HopLimit, from.TrafficClass, from.GID
		be.PutUint32(h.FlowLabel[:], from.FlowLabel)
	}
	return h
}
