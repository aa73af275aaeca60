package iser

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/softib/softib/internal/ulp/rcconn"
)

var be = binary.BigEndian

// Port is where a target listens.
const Port = 3260

const (
	iserSize   = 28
	headerSize = iserSize + 48
	// maxData is the longest data segment that either side takes.
	maxData = 8192
	noTag   = 1<<32 - 1
)

// The first byte of the iSER header.
const (
	kindMask       = 0xf0
	kindControl    = 0x10
	kindHello      = 0x20
	kindHelloReply = 0x30
	hasWriteTag    = 0x08
	hasReadTag     = 0x04
)

// connectionData says that we use virtual addresses, and never a send with invalidate.
var connectionData = []byte{0xc0, 0, 0, 0}

// iSCSI opcodes.
const (
	opNopOut     = 0x00
	opCommand    = 0x01
	opManagement = 0x02
	opLogin      = 0x03
	opText       = 0x04
	opLogout     = 0x06

	// opAnswer, added to each of those, gives its response.
	opAnswer = 0x20
	opAsync  = 0x32
	opReject = 0x3f

	opcodeMask = 0x3f
	immediate  = 0x40
)

// Bits of the flags, which depend on the opcode.
const (
	flagFinal     = 0x80
	flagContinue  = 0x40
	flagRead      = 0x40
	flagWrite     = 0x20
	flagOverflow  = 0x04
	flagUnderflow = 0x02

	attributeMask    = 0x07
	attributeSimple  = 1
	attributeOrdered = 2
)

// A word is the place of a 32-bit field in a pdu.
type word int

const (
	taskTag word = iserSize + 16
	// otherTag is the target's tag, or that of the task to abort.
	otherTag       word = iserSize + 20
	expectedLength word = iserSize + 20
	connectionID   word = iserSize + 20 // in its upper half
	cmdSN          word = iserSize + 24
	statSN         word = iserSize + 24
	expStatSN      word = iserSize + 28
	expCmdSN       word = iserSize + 28
	maxCmdSN       word = iserSize + 32
	loginStatus    word = iserSize + 36 // in its upper half
	asyncEvent     word = iserSize + 36 // in its first byte
	residualCount  word = iserSize + 44
)

// A pdu is a view over a message: the iSER header, the iSCSI header, and any data.
type pdu []byte

func newPDU(opcode, flags byte, data []byte) pdu {
	p := make(pdu, headerSize+(len(data)+3)&^3)
	p[0], p[iserSize], p[iserSize+1] = kindControl, opcode, flags
	be.PutUint32(p[iserSize+4:], uint32(len(data)))
	copy(p[headerSize:], data)
	return p
}

func parsePDU(b []byte) (pdu, error) {
	p := pdu(b)
	switch {
	case len(p) < headerSize:
		return nil, errors.New("a PDU is shorter than its headers")
	case p[0]&kindMask != kindControl:
		return nil, fmt.Errorf("an iSER message of kind %d is out of place", p[0]>>4)
	case len(p) < p.dataStart()+p.dataLength():
		return nil, errors.New("a PDU is shorter than its data segment")
	}
	return p, nil
}

func receivePDU(c *rcconn.Conn) (pdu, error) {
	b, err := c.Receive()
	if err != nil {
		return nil, err
	}
	return parsePDU(b)
}

func (p pdu) get(w word) uint32    { return be.Uint32(p[w:]) }
func (p pdu) set(w word, v uint32) { be.PutUint32(p[w:], v) }

func (p pdu) opcode() byte      { return p[iserSize] & opcodeMask }
func (p pdu) isImmediate() bool { return p[iserSize]&immediate != 0 }
func (p pdu) flags() byte       { return p[iserSize+1] }

// outcome is the response code and the SCSI status. In a login, it is the two versions.
func (p pdu) outcome() []byte { return p[iserSize+2:][:2] }

// address is the LUN. In a login, it is the two halves of the session's ID.
func (p pdu) address() uint64     { return be.Uint64(p[iserSize+8:]) }
func (p pdu) setAddress(v uint64) { be.PutUint64(p[iserSize+8:], v) }

func (p pdu) cdb() []byte     { return p[iserSize+32 : headerSize] }
func (p pdu) dataStart() int  { return headerSize + 4*int(p[iserSize+4]) }
func (p pdu) dataLength() int { return int(be.Uint32(p[iserSize+4:]) & (1<<24 - 1)) }
func (p pdu) data() []byte    { return p[p.dataStart():][:p.dataLength()] }

// bufferAt returns the part of the iSER header that hasWriteTag or hasReadTag stands for.
func (p pdu) bufferAt(which byte) []byte {
	if which == hasWriteTag {
		return p[4:16]
	}
	return p[16:iserSize]
}

// buffer returns the initiator's memory for a command, if it names any.
func (p pdu) buffer(which byte) []rcconn.Segment {
	if p[0]&which == 0 {
		return nil
	}
	b := p.bufferAt(which)
	return []rcconn.Segment{{Key: be.Uint32(b), Addr: be.Uint64(b[4:]), Length: p.get(expectedLength)}}
}

func (p pdu) setBuffer(which byte, s rcconn.Segment) {
	p[0] |= which
	be.PutUint32(p.bufferAt(which), s.Key)
	be.PutUint64(p.bufferAt(which)[4:], s.Addr)
	p.set(expectedLength, s.Length)
}

// answer starts the response to p.
func (p pdu) answer(flags byte, data []byte) pdu {
	r := newPDU(p.opcode()+opAnswer, flags, data)
	r.set(taskTag, p.get(taskTag))
	return r
}

// before compares two sequence numbers.
func before(a, b uint32) bool { return int32(a-b) < 0 }
