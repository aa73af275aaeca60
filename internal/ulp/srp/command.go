package srp

import (
	"errors"
	"fmt"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ulp/rcconn"
	"github.com/softib/softib/internal/ulp/scsi"
)

const (
	commandSize    = 48 // also that of task management
	descriptorSize = 16
	// indirectSize is that of the table's descriptor and the total length.
	indirectSize = descriptorSize + 4

	attributeOrdered = 2
)

// The formats of a data buffer descriptor.
const (
	formatNone = iota
	formatDirect
	formatIndirect
)

type command struct {
	header
	LUN       uint64
	Attribute uint8
	// MoreCDB counts words.
	MoreCDB uint8
	CDB     scsi.CDB
}

func (m *command) Fields(c *mad.Codec) {
	m.header.Fields(c)
	c.Reserved(32)
	mad.Uint(c, &m.LUN, 64)
	c.Reserved(13)
	mad.Uint(c, &m.Attribute, 3)
	c.Reserved(8)
	mad.Uint(c, &m.MoreCDB, 6)
	c.Reserved(2)
	c.Bytes(m.CDB[:])
}

type management struct {
	header
	LUN      uint64
	Function uint8
	Task     uint64
}

func (m *management) Fields(c *mad.Codec) {
	m.header.Fields(c)
	c.Reserved(32)
	mad.Uint(c, &m.LUN, 64)
	c.Reserved(16)
	mad.Uint(c, &m.Function, 8)
	c.Reserved(8)
	mad.Uint(c, &m.Task, 64)
}

const functionResetUnit = 0x08

var functions = map[uint8]scsi.Function{
	0x01: scsi.AbortTask, 0x02: scsi.AbortTaskSet, 0x04: scsi.ClearTaskSet, functionResetUnit: scsi.ResetUnit,
}

// A buffer is the initiator's memory for one direction of a command.
type buffer struct {
	length uint32
	// segments may be only the first of those in table, which is in the initiator's memory too.
	segments []rcconn.Segment
	table    rcconn.Segment
}

var errShort = errors.New("an information unit is cut short")

// parseCommand reads a command with its data-out and data-in buffers.
func parseCommand(b []byte) (m command, out, in buffer, err error) {
	mad.Decode(b, &m)
	start := commandSize + 4*int(m.MoreCDB)
	if len(b) < start {
		return m, out, in, errShort
	}
	rest, err := out.parse(b[start:], uint8(m.Word>>20&0xf), uint8(m.Word>>8))
	if err == nil {
		_, err = in.parse(rest, uint8(m.Word>>16&0xf), uint8(m.Word))
	}
	return m, out, in, err
}

// formats returns the word that says how a command describes its buffer.
func formats(format, count uint8, out bool) uint32 {
	if out {
		return uint32(format)<<20 | uint32(count)<<8
	}
	return uint32(format)<<16 | uint32(count)
}

func (d *buffer) parse(b []byte, format, count uint8) (rest []byte, err error) {
	switch size := indirectSize + descriptorSize*int(count); {
	case format == formatNone:
		return b, nil
	case format > formatIndirect:
		return nil, fmt.Errorf("there is no descriptor format %d", format)
	case format == formatDirect && len(b) >= descriptorSize:
		d.segments = parseDescriptors(b[:descriptorSize])
		d.length = d.segments[0].Length
		return b[descriptorSize:], nil
	case format == formatIndirect && len(b) >= size:
		d.table, d.length = parseDescriptors(b[:descriptorSize])[0], be.Uint32(b[descriptorSize:])
		d.segments = parseDescriptors(b[indirectSize:size])
		if d.table.Length > rcconn.MaxSegments*descriptorSize {
			return nil, fmt.Errorf("a table has more than the limit of %d descriptors", rcconn.MaxSegments)
		}
		return b[size:], nil
	}
	return nil, errShort
}

// all returns the segments, and reads their table if the command did not hold them all.
func (d *buffer) all(c *rcconn.Conn) ([]rcconn.Segment, error) {
	if int(d.table.Length) <= len(d.segments)*descriptorSize {
		return d.segments, nil
	}
	table := make([]byte, d.table.Length)
	err := c.Read(table, []rcconn.Segment{d.table})
	return parseDescriptors(table), err
}

func parseDescriptors(b []byte) []rcconn.Segment {
	list := make([]rcconn.Segment, len(b)/descriptorSize)
	for i := range list {
		d := b[i*descriptorSize:]
		list[i] = rcconn.Segment{Addr: be.Uint64(d), Key: be.Uint32(d[8:]), Length: be.Uint32(d[12:])}
	}
	return list
}

func appendDescriptor(b []byte, s rcconn.Segment) []byte {
	return be.AppendUint32(be.AppendUint32(be.AppendUint64(b, s.Addr), s.Key), s.Length)
}
