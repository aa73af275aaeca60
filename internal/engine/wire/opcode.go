package wire

import "fmt"

// An Opcode is a transport in its top three bits and an operation in the rest.
type Opcode uint8

// The transports. Add one to an operation to make an opcode.
const (
	RC  Opcode = 0x00
	UC  Opcode = 0x20
	RD  Opcode = 0x40
	UD  Opcode = 0x60
	XRC Opcode = 0xA0
)

// CNP is the opcode of a congestion notification packet.
const CNP Opcode = 0x80

// The operations.
const (
	SendFirst Opcode = iota
	SendMiddle
	SendLast
	SendLastImm
	SendOnly
	SendOnlyImm
	WriteFirst
	WriteMiddle
	WriteLast
	WriteLastImm
	WriteOnly
	WriteOnlyImm
	ReadRequest
	ReadResponseFirst
	ReadResponseMiddle
	ReadResponseLast
	ReadResponseOnly
	Acknowledge
	AtomicAcknowledge
	CompareSwap
	FetchAdd
	Resync
	SendLastInvalidate
	SendOnlyInvalidate
	Flush       Opcode = 0x1C
	AtomicWrite Opcode = 0x1D
	// NVIDIA does not publish the packets of its masked atomic operations. Ours take two reserved opcodes.
	MaskedCompareSwap Opcode = 0x1E
	MaskedFetchAdd    Opcode = 0x1F

	operationMask Opcode = 0x1F
)

// Traits say what an opcode's packet holds, and what part it plays.
type Traits uint32

// The traits. The extended headers are listed in the order in which they are sent.
const (
	HasRDETH Traits = 1 << iota
	HasDETH
	HasXRCETH
	HasFETH
	HasRETH
	HasAtomicETH
	HasAETH
	HasAtomicAckETH
	HasImm
	HasIETH
	HasCNP
	HasPayload

	Starts // the first packet of a message
	Ends   // the last packet of a message
	IsSend
	IsWrite
	IsReadResponse
	IsResponse

	only = Starts | Ends
)

var operations = [operationMask + 1]struct {
	name   string
	traits Traits
}{
	SendFirst:          {"Send First", IsSend | HasPayload | Starts},
	SendMiddle:         {"Send Middle", IsSend | HasPayload},
	SendLast:           {"Send Last", IsSend | HasPayload | Ends},
	SendLastImm:        {"Send Last with Immediate", IsSend | HasPayload | Ends | HasImm},
	SendOnly:           {"Send Only", IsSend | HasPayload | only},
	SendOnlyImm:        {"Send Only with Immediate", IsSend | HasPayload | only | HasImm},
	WriteFirst:         {"Write First", IsWrite | HasPayload | Starts | HasRETH},
	WriteMiddle:        {"Write Middle", IsWrite | HasPayload},
	WriteLast:          {"Write Last", IsWrite | HasPayload | Ends},
	WriteLastImm:       {"Write Last with Immediate", IsWrite | HasPayload | Ends | HasImm},
	WriteOnly:          {"Write Only", IsWrite | HasPayload | only | HasRETH},
	WriteOnlyImm:       {"Write Only with Immediate", IsWrite | HasPayload | only | HasRETH | HasImm},
	ReadRequest:        {"Read Request", only | HasRETH},
	ReadResponseFirst:  {"Read Response First", IsResponse | IsReadResponse | HasPayload | Starts | HasAETH},
	ReadResponseMiddle: {"Read Response Middle", IsResponse | IsReadResponse | HasPayload},
	ReadResponseLast:   {"Read Response Last", IsResponse | IsReadResponse | HasPayload | Ends | HasAETH},
	ReadResponseOnly:   {"Read Response Only", IsResponse | IsReadResponse | HasPayload | only | HasAETH},
	Acknowledge:        {"Acknowledge", IsResponse | only | HasAETH},
	AtomicAcknowledge:  {"Atomic Acknowledge", IsResponse | only | HasAETH | HasAtomicAckETH},
	CompareSwap:        {"Compare and Swap", only | HasAtomicETH},
	FetchAdd:           {"Fetch and Add", only | HasAtomicETH},
	Resync:             {"Resync", only},
	SendLastInvalidate: {"Send Last with Invalidate", IsSend | HasPayload | Ends | HasIETH},
	SendOnlyInvalidate: {"Send Only with Invalidate", IsSend | HasPayload | only | HasIETH},
	Flush:              {"Flush", only | HasFETH | HasRETH},
	AtomicWrite:        {"Atomic Write", only | HasRETH | HasPayload},
	MaskedCompareSwap:  {"Masked Compare and Swap", only | HasAtomicETH | HasPayload},
	MaskedFetchAdd:     {"Masked Fetch and Add", only | HasAtomicETH | HasPayload},
}

// opcodes has the traits of each opcode, and the length of its extended headers.
var opcodes = func() (table [256]struct {
	traits Traits
	length uint8
}) {
	for i := range table {
		traits := traitsOf(Opcode(i))
		table[i].traits, table[i].length = traits, uint8(extendedLen(traits))
	}
	return table
}()

func traitsOf(o Opcode) Traits {
	op := o.Operation()
	traits := operations[op].traits
	switch transport := o.Transport(); {
	case o == CNP:
		return only | HasCNP
	case transport == RC && op != Resync, transport == UC && op <= WriteOnlyImm:
		return traits
	case transport == XRC && traits&IsResponse != 0:
		return traits
	case transport == XRC && op != Resync && traits != 0:
		return traits | HasXRCETH
	case transport == RD && op <= Resync && traits&IsResponse != 0:
		return traits | HasRDETH
	case transport == RD && op <= Resync:
		return traits | HasRDETH | HasDETH
	case transport == UD && (op == SendOnly || op == SendOnlyImm):
		return traits | HasDETH
	}
	return 0
}

// Transport returns RC, UC, RD, UD or XRC.
func (o Opcode) Transport() Opcode { return o &^ operationMask }

// Operation returns o without its transport.
func (o Opcode) Operation() Opcode { return o & operationMask }

// Valid reports whether o is an opcode that we know.
func (o Opcode) Valid() bool { return opcodes[o].traits != 0 }

// Has reports whether o has any of the traits.
func (o Opcode) Has(traits Traits) bool { return opcodes[o].traits&traits != 0 }

// Middle returns the opcode of the inner packets of o's kind of message.
func (o Opcode) Middle() Opcode {
	switch {
	case o.Transport() == UD:
		return o // each packet of a train of datagrams is a whole message
	case o.Has(IsWrite):
		return o.Transport() | WriteMiddle
	case o.Has(IsReadResponse):
		return o.Transport() | ReadResponseMiddle
	}
	return o.Transport() | SendMiddle
}

func (o Opcode) String() string {
	switch {
	case o == CNP:
		return "CNP"
	case !o.Valid():
		return fmt.Sprintf("opcode %#02x", uint8(o))
	}
	return [...]string{"RC ", "UC ", "RD ", "UD ", XRC >> 5: "XRC "}[o>>5] + operations[o.Operation()].name
}
