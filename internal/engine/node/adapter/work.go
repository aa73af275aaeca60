package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// An Op is the kind of a send request.
type Op uint8

// The kinds of send request.
const (
	OpWrite Op = iota
	OpWriteImm
	OpSend
	OpSendImm
	OpRead
	OpCompareSwap
	OpFetchAdd
	OpLocalInvalidate
	OpBind
	OpSendInvalidate
	OpFlush       Op = 14
	OpAtomicWrite Op = 15
	// OpNop only completes. Libibverbs has no name for it.
	OpNop Op = 17
	// These are for QPs with MaskedAtomics. The word is as long as the request's SGEs.
	OpMaskedCompareSwap Op = 18
	OpMaskedFetchAdd    Op = 19
)

func (o Op) String() string {
	if int(o) < len(operations) && operations[o].name != "" {
		return operations[o].name
	}
	return fmt.Sprintf("operation %d", uint8(o))
}

// SendFlags modify a send request.
type SendFlags uint8

// The flags.
const (
	Fence SendFlags = 1 << iota
	Signaled
	Solicited
	Inline
	// OwnAddress says that a datagram has its Address in place of an AH.
	OwnAddress SendFlags = 1 << 7
)

// An SGE is one piece of a request's memory.
type SGE struct {
	Addr      uint64
	Len, LKey uint32
}

// A SendWR is a send request.
type SendWR struct {
	ID    uint64
	Op    Op
	Flags SendFlags
	// Imm is immediate data as a number, or the key to invalidate.
	Imm uint32
	// The payload is Data, and then SGEs unless Flags has Inline.
	SGEs []SGE
	Data []byte

	RemoteAddr uint64
	RKey       uint32
	// SwapAdd is also the value of an atomic write, in host byte order.
	Compare, SwapAdd uint64
	Masks            dma.Masks
	// These are for OpFlush.
	FlushLen               uint32
	Placement, Selectivity uint8

	// These say where a datagram goes. A Q_Key with its top bit set stands for the QP's own.
	AH         *AH
	Address    node.Address
	RemoteQPN  wire.QPN
	RemoteQKey uint32
	// EEC carries a reliable datagram, and Ethertype marks a raw one.
	EEC       *EEC
	Ethertype uint16
	// RemoteSRQ is the number of the SRQ that an XRC request is for.
	RemoteSRQ uint32

	Bind Bind
	// Malformed, if set, says why the queue could not read the request. It completes in error.
	Malformed string
	// Posted is where a program posted the request, if a strict fabric has seen that.
	Posted *finding.Stack
}

// Bind is the operand of OpBind. A Len of 0 unbinds a type 1 window.
type Bind struct {
	// WindowKey is the window's present key. The low byte of NewKey replaces its own.
	WindowKey, NewKey, RegionKey uint32
	Access                       Access
	Addr, Len                    uint64
}

// A RecvWR is a receive request.
type RecvWR struct {
	ID   uint64
	SGEs []SGE
	// Malformed and Posted are as in SendWR.
	Malformed string
	Posted    *finding.Stack
}

// A SendQueue is where a QP takes its send requests from.
type SendQueue interface {
	// Next fills in the oldest request that it has not yet given, if there is one. On
	// entry wr is zero, but SGEs and Data have capacity: append to them, never replace them.
	Next(wr *SendWR) bool
	// Retire says that the oldest request is done. It comes before any completion.
	Retire()
	// Reset discards all requests, given or not.
	Reset()
}

// A RecvQueue is where a QP or an SRQ takes its receive requests from.
type RecvQueue interface {
	// Take removes the oldest request, if there is one. Wr is as in SendQueue.Next.
	Take(wr *RecvWR) bool
	// Len returns the number of requests.
	Len() int
	// Reset discards them.
	Reset()
}

// A CompletionQueue is where a CQ puts its completions.
type CompletionQueue interface {
	// Push adds a copy of c, and reports whether there was room.
	Push(c *Completion) bool
}
