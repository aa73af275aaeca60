package adapter

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// Masked atomic operations are an extension of ConnectX adapters, on words of 4 or 8 bytes. A
// request's packet has the usual AtomicETH. Its payload is the swap mask and then the compare
// mask, each as long as the word.

const halfWordLen = wordLen / 2

func (o Op) isMasked() bool { return o == OpMaskedCompareSwap || o == OpMaskedFetchAdd }

// IsAtomic reports whether the request changes a word at the peer, and returns its old value.
func (o Op) IsAtomic() bool { return o == OpCompareSwap || o == OpFetchAdd || o.isMasked() }

func isMaskedRequest(t *link.Train) bool {
	return t.Opcode.Has(wire.HasAtomicETH) && t.Opcode.Has(wire.HasPayload)
}

func loadMasks(t *link.Train, r *request) {
	var masks [2 * wordLen]byte
	t.LoadCopy(appendBigEndian(appendBigEndian(masks[:0], r.Masks.Swap, r.length), r.Masks.Compare, r.length))
}

// masksOf reads the payload of a request that has passed checkReadOrAtomic.
func masksOf(t *link.Train) dma.Masks {
	switch b, be := t.Payload(), binary.BigEndian; len(b) {
	case 2 * wordLen:
		return dma.Masks{Swap: be.Uint64(b), Compare: be.Uint64(b[wordLen:])}
	case 2 * halfWordLen:
		return dma.Masks{Swap: uint64(be.Uint32(b)), Compare: uint64(be.Uint32(b[halfWordLen:]))}
	}
	return dma.Masks{}
}

func appendBigEndian(b []byte, value uint64, size int) []byte {
	if size == halfWordLen {
		return binary.BigEndian.AppendUint32(b, uint32(value))
	}
	return binary.BigEndian.AppendUint64(b, value)
}

// appendResult appends what an atomic operation found, as its requester gets it. A ConnectX
// puts only results of 8 bytes in host byte order.
func appendResult(b []byte, original uint64, size int) []byte {
	if size == halfWordLen {
		return appendBigEndian(b, original, size)
	}
	return binary.NativeEndian.AppendUint64(b, original)
}
