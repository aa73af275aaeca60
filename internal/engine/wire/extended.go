package wire

import "encoding/binary"

// Extended holds the fields of all the extended transport headers. The opcode says
// which of them a packet has.
type Extended struct {
	// VA and RKey belong to the RETH and the AtomicETH; DMALen to the RETH.
	VA           uint64
	RKey, DMALen uint32
	// SwapAdd and Compare are the AtomicETH's operands; Original is the AtomicAckETH.
	SwapAdd, Compare, Original uint64
	// Imm is immediate data, or the key that an IETH invalidates.
	Imm uint32
	// QKey and SrcQP are the DETH.
	QKey  uint32
	SrcQP QPN
	// EEC is the RDETH: the receiver's end-to-end context.
	EEC uint32
	// SRQ is the XRCETH: the number of the shared receive queue that a request is for.
	SRQ uint32
	// MSN and Syndrome are the AETH.
	MSN      uint32
	Syndrome Syndrome
	// Selectivity and Placement are the FETH.
	Selectivity, Placement uint8
}

// cnpLen is the length of the reserved field that is all a CNP carries.
const cnpLen = 16

// extendedLen measures the extended headers of a packet with these traits.
func extendedLen(traits Traits) int { return len(new(Extended).append(nil, traits)) }

func (x *Extended) append(b []byte, traits Traits) []byte {
	be := binary.BigEndian
	if traits&HasRDETH != 0 {
		b = be.AppendUint32(b, x.EEC&low24)
	}
	if traits&HasDETH != 0 {
		b = be.AppendUint32(be.AppendUint32(b, x.QKey), uint32(x.SrcQP)&low24)
	}
	if traits&HasXRCETH != 0 {
		b = be.AppendUint32(b, x.SRQ&low24)
	}
	if traits&HasFETH != 0 {
		b = be.AppendUint32(b, uint32(x.Selectivity&3<<4|x.Placement&15))
	}
	if traits&(HasRETH|HasAtomicETH) != 0 {
		b = be.AppendUint32(be.AppendUint64(b, x.VA), x.RKey)
	}
	if traits&HasRETH != 0 {
		b = be.AppendUint32(b, x.DMALen)
	}
	if traits&HasAtomicETH != 0 {
		b = be.AppendUint64(be.AppendUint64(b, x.SwapAdd), x.Compare)
	}
	if traits&HasAETH != 0 {
		b = be.AppendUint32(b, uint32(x.Syndrome)<<24|x.MSN&low24)
	}
	if traits&HasAtomicAckETH != 0 {
		b = be.AppendUint64(b, x.Original)
	}
	if traits&(HasImm|HasIETH) != 0 {
		b = be.AppendUint32(b, x.Imm)
	}
	if traits&HasCNP != 0 {
		b = append(b, make([]byte, cnpLen)...)
	}
	return b
}

// words reads big-endian fields from bytes whose length has been checked.
type words []byte

func (w *words) u32() uint32 {
	v := binary.BigEndian.Uint32(*w)
	*w = (*w)[4:]
	return v
}

func (w *words) u64() uint64 { return uint64(w.u32())<<32 | uint64(w.u32()) }

func (x *Extended) parse(w words, traits Traits) {
	if traits&HasRDETH != 0 {
		x.EEC = w.u32() & low24
	}
	if traits&HasDETH != 0 {
		x.QKey, x.SrcQP = w.u32(), QPN(w.u32()&low24)
	}
	if traits&HasXRCETH != 0 {
		x.SRQ = w.u32() & low24
	}
	if traits&HasFETH != 0 {
		v := uint8(w.u32())
		x.Selectivity, x.Placement = v>>4&3, v&15
	}
	if traits&(HasRETH|HasAtomicETH) != 0 {
		x.VA, x.RKey = w.u64(), w.u32()
	}
	if traits&HasRETH != 0 {
		x.DMALen = w.u32()
	}
	if traits&HasAtomicETH != 0 {
		x.SwapAdd, x.Compare = w.u64(), w.u64()
	}
	if traits&HasAETH != 0 {
		v := w.u32()
		x.Syndrome, x.MSN = Syndrome(v>>24), v&low24
	}
	if traits&HasAtomicAckETH != 0 {
		x.Original = w.u64()
	}
	if traits&(HasImm|HasIETH) != 0 {
		x.Imm = w.u32()
	}
}
