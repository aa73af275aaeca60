package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// A Status is the outcome of a request.
type Status uint8

// The outcomes.
const (
	Success Status = iota
	LocalLengthError
	LocalQPOperationError
	LocalEECOperationError
	LocalProtectionError
	Flushed
	BindError
	BadResponse
	LocalAccessError
	RemoteInvalidRequest
	RemoteAccessError
	RemoteOperationError
	RetryExceeded
	RNRRetryExceeded
	LocalRDDViolation
	RemoteInvalidRDRequest
	RemoteAborted
	InvalidEECNumber
	InvalidEECState
	FatalError
)

// String returns the name that libibverbs gives s, less its prefix.
func (s Status) String() string {
	names := [...]string{
		"SUCCESS", "LOC_LEN_ERR", "LOC_QP_OP_ERR", "LOC_EEC_OP_ERR", "LOC_PROT_ERR", "WR_FLUSH_ERR", "MW_BIND_ERR",
		"BAD_RESP_ERR", "LOC_ACCESS_ERR", "REM_INV_REQ_ERR", "REM_ACCESS_ERR", "REM_OP_ERR", "RETRY_EXC_ERR",
		"RNR_RETRY_EXC_ERR", "LOC_RDD_VIOL_ERR", "REM_INV_RD_REQ_ERR", "REM_ABORT_ERR", "INV_EECN_ERR",
		"INV_EEC_STATE_ERR", "FATAL_ERR",
	}
	if int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("status %d", uint8(s))
}

// A CompletionOp says what kind of request has completed.
type CompletionOp uint8

// The kinds of completion.
const (
	DidSend CompletionOp = iota
	DidWrite
	DidRead
	DidCompareSwap
	DidFetchAdd
	DidBind
	DidLocalInvalidate
	DidFlush       CompletionOp = 8
	DidAtomicWrite CompletionOp = 9
	DidRecv        CompletionOp = 128
	DidRecvImm     CompletionOp = 129 // a write with immediate data took the request
)

// CompletionFlags say which parts of a receive completion count.
type CompletionFlags uint8

// The flags.
const (
	WithGRH        CompletionFlags = 1
	WithImm        CompletionFlags = 2
	WithInvalidate CompletionFlags = 8
)

// A Completion reports one request. If it failed, only ID, QP, SRQ, Status and Op count.
type Completion struct {
	ID uint64
	QP *QP
	// SRQ is set if the request was an XRC SRQ's. SrcQP is then its number, as on a ConnectX.
	SRQ    *SRQ
	Status Status
	Op     CompletionOp
	Flags  CompletionFlags
	// Solicited is set if the sender asked for an event.
	Solicited bool
	Len       uint32
	// Imm is immediate data as a number, or the key that was invalidated.
	Imm uint32
	// Data, if not empty, is the whole message, which has not been placed. See QPConfig.RecvScatter.
	Data []byte
	// Note is the one that the sending QP's observer gave the request, if any.
	Note *link.Note

	// These say where a message came from.
	SrcQP     wire.QPN
	SLID      wire.LID
	SL        wire.SL
	PathBits  uint8
	PKeyIndex uint16
	Ethertype uint16
	Port      uint8
}
