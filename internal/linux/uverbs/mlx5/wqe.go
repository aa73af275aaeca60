//go:build linux

package mlx5

import (
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// The opcodes of send WQEs, as in <infiniband/mlx5dv.h>.
const (
	opNop            = 0x00
	opSendInvalidate = 0x01
	opWrite          = 0x08
	opWriteImm       = 0x09
	opSend           = 0x0A
	opSendImm        = 0x0B
	opRead           = 0x10
	opCompareSwap    = 0x11
	opFetchAdd       = 0x12
	opUMR            = 0x25
)

// The flags in byte 11 of the control segment.
const (
	flagSolicited = 0x02
	flagSignaled  = 0x08
	// Any fence but the small one, which orders only local operations, waits for reads.
	flagsFence = 0xC0
)

const (
	// inlineBit, in a data segment's length, says that the bytes follow.
	inlineBit = 1 << 31
	// endOfList is the key that ends a receive WQE's list before its slot is full.
	endOfList = 0x100
)

// The adapter's codes for rates are the architecture's, from rateOffset on.
const rateOffset = 5

// A wqeFormat is the QP's service, which decides what follows a WQE's control segment.
type wqeFormat adapter.QPType

// decode reads a whole send WQE.
func (f wqeFormat) decode(wr *adapter.SendWR, wqe []byte) {
	opcode, flags, rest := wqe[3], wqe[11], wqe[segmentSize:]
	wr.Imm = be.Uint32(wqe[12:])
	if flags&flagSignaled != 0 {
		wr.Flags |= adapter.Signaled
	}
	if flags&flagSolicited != 0 {
		wr.Flags |= adapter.Solicited
	}
	if flags&flagsFence != 0 {
		wr.Flags |= adapter.Fence
	}
	// operands is the size of the segments between the transport's own and the data.
	operands := 0
	switch opcode {
	case opNop:
		wr.Op = adapter.OpNop
		return
	case opUMR:
		decodeUMR(wr, rest)
		return
	case opMaskedCompareSwap, opMaskedFetchAdd:
		decodeMaskedAtomic(wr, wqe)
		return
	case opSend:
		wr.Op = adapter.OpSend
	case opSendImm:
		wr.Op = adapter.OpSendImm
	case opSendInvalidate:
		wr.Op = adapter.OpSendInvalidate
	case opWrite:
		wr.Op, operands = adapter.OpWrite, segmentSize
	case opWriteImm:
		wr.Op, operands = adapter.OpWriteImm, segmentSize
	case opRead:
		wr.Op, operands = adapter.OpRead, segmentSize
	case opCompareSwap:
		wr.Op, operands = adapter.OpCompareSwap, 2*segmentSize
	case opFetchAdd:
		wr.Op, operands = adapter.OpFetchAdd, 2*segmentSize
	default:
		wr.Malformed = fmt.Sprintf("softib has no WQE opcode %#02x", opcode)
		return
	}
	switch adapter.QPType(f) {
	case adapter.UD:
		rest, operands = decodeAddress(wr, rest), 0
	case adapter.XRCSend:
		rest = decodeXRC(wr, rest)
	default:
	}
	if len(rest) < operands {
		wr.Malformed = tooShort
		return
	}
	if operands > 0 {
		wr.RemoteAddr, wr.RKey = be.Uint64(rest), be.Uint32(rest[8:])
	}
	if operands > segmentSize {
		wr.SwapAdd, wr.Compare = be.Uint64(rest[16:]), be.Uint64(rest[24:])
	}
	decodeData(wr, rest[operands:])
}

const tooShort = "its WQE is too short for its opcode"

// decodeData reads inline segments, and then pointers.
func decodeData(wr *adapter.SendWR, segments []byte) {
	for len(segments) > 0 {
		length := be.Uint32(segments)
		if length&inlineBit == 0 {
			if length == 0 {
				length = adapter.MaxMessage
			}
			wr.SGEs = append(wr.SGEs, adapter.SGE{Len: length, LKey: be.Uint32(segments[4:]), Addr: be.Uint64(segments[8:])})
			segments = segments[segmentSize:]
			continue
		}
		end := 4 + int(length&^inlineBit)
		switch {
		case end > len(segments):
			wr.Malformed = "its inline data is longer than its WQE"
			return
		case len(wr.SGEs) > 0:
			wr.Malformed = "softib takes inline data only before the pointers of a WQE"
			return
		}
		wr.Data = append(wr.Data, segments[4:end]...)
		segments = segments[(end+segmentSize-1)&^(segmentSize-1):]
	}
	if len(wr.Data) > 0 && len(wr.SGEs) == 0 {
		wr.Flags |= adapter.Inline
	}
}

// decodeXRC reads the segment that names the peer's SRQ, and returns what follows it.
func decodeXRC(wr *adapter.SendWR, segments []byte) []byte {
	if len(segments) < segmentSize {
		wr.Malformed = tooShort
		return nil
	}
	wr.RemoteSRQ = be.Uint32(segments) & 0xFFFFFF
	return segments[segmentSize:]
}

// decodeAddress reads a datagram's address vector, and returns what follows it.
func decodeAddress(wr *adapter.SendWR, av []byte) []byte {
	const (
		// The short form has no global route.
		extendedBit, extendedSize = 1 << 31, 3 * segmentSize
		globalBit                 = 1 << 30
	)
	if len(av) < segmentSize || be.Uint32(av[8:])&extendedBit != 0 && len(av) < extendedSize {
		wr.Malformed = tooShort
		return nil
	}
	destination := be.Uint32(av[8:])
	wr.RemoteQKey, wr.RemoteQPN = be.Uint32(av), wire.QPN(destination)&wire.MulticastQPN
	wr.Flags |= adapter.OwnAddress
	wr.Address = node.Address{
		SL: wire.SL(av[12] & 0xF), StaticRate: max(av[12]>>4, rateOffset) - rateOffset, PathBits: av[13] & 0x7F, DLID: wire.LID(be.Uint16(av[14:])),
	}
	if destination&extendedBit == 0 {
		return av[segmentSize:]
	}
	if route, a := be.Uint32(av[28:]), &wr.Address; route&globalBit != 0 {
		a.Global, a.SGIDIndex, a.FlowLabel = true, uint8(route>>20), route&0xFFFFF
		a.TrafficClass, a.HopLimit, a.DGID = av[26], av[27], wire.GID(av[32:48])
	}
	return av[extendedSize:]
}

// decodeUMR reads a user-mode registration, by which the provider binds or invalidates a window.
// After a control segment of its own come the key's new context, and the piece of a region.
func decodeUMR(wr *adapter.SendWR, umr []byte) {
	const (
		contextAt, pieceAt = 48, 112
		checksQP           = 1 << 3 // in the flags: the window is of type 2
		isFree             = 1 << 6 // in the context
	)
	if wr.Op = adapter.OpBind; len(umr) < pieceAt {
		wr.Malformed = tooShort
		return
	}
	context, piece := umr[contextAt:pieceAt], umr[pieceAt:]
	wr.Bind = adapter.Bind{WindowKey: wr.Imm, NewKey: uint32(context[7])}
	switch {
	case context[0]&isFree != 0 && umr[0]&checksQP != 0:
		wr.Op = adapter.OpLocalInvalidate
	case context[0]&isFree != 0:
	case len(piece) < segmentSize || be.Uint64(context[24:]) != uint64(be.Uint32(piece)):
		wr.Malformed = "softib's user-mode registration binds a window to one piece of a region, and does nothing else"
	default:
		b := &wr.Bind
		b.Len, b.RegionKey, b.Addr = uint64(be.Uint32(piece)), be.Uint32(piece[4:]), be.Uint64(piece[8:])
		for bit, right := range [...]adapter.Access{3: adapter.LocalWrite, adapter.RemoteRead, adapter.RemoteWrite, adapter.RemoteAtomic} {
			if context[2]>>bit&1 != 0 {
				b.Access |= right
			}
		}
		if be.Uint64(context[16:]) == 0 && b.Addr != 0 {
			b.Access |= adapter.ZeroBased
		}
	}
}

// decodeScatterList reads the pointers of a receive WQE.
func decodeScatterList(wr *adapter.RecvWR, segments []byte) {
	for ; len(segments) >= segmentSize && be.Uint32(segments[4:]) != endOfList; segments = segments[segmentSize:] {
		wr.SGEs = append(wr.SGEs, adapter.SGE{Len: be.Uint32(segments), LKey: be.Uint32(segments[4:]), Addr: be.Uint64(segments[8:])})
	}
}
