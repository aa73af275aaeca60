package srp

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/ulp/scsi"
)

var be = binary.BigEndian

const responseSize = 36

// The codes that answer task management.
const (
	codeComplete    = 0
	codeUnsupported = 4
	codeFailed      = 5
)

// A residual compares what one direction moved with its buffer.
type residual struct {
	Under, Over bool
	Count       uint32
}

type response struct {
	header
	In, Out                 residual
	HasSense, HasCode       bool
	Status                  scsi.Status
	SenseLength, CodeLength uint32

	// These follow the fixed part.
	code  uint8
	sense scsi.Sense
}

func (r *response) Fields(c *mad.Codec) {
	r.header.Fields(c)
	c.Reserved(18)
	for _, flag := range [...]*bool{&r.In.Under, &r.In.Over, &r.Out.Under, &r.Out.Over, &r.HasSense, &r.HasCode} {
		c.Bool(flag)
	}
	mad.Uint(c, &r.Status, 8)
	mad.Uint(c, &r.Out.Count, 32)
	mad.Uint(c, &r.In.Count, 32)
	mad.Uint(c, &r.SenseLength, 32)
	mad.Uint(c, &r.CodeLength, 32)
}

func (r *response) bytes() []byte {
	var tail []byte
	r.Type = typeResponse
	if r.HasCode {
		tail, r.CodeLength = []byte{3: r.code}, 4
	} else if r.HasSense = r.Status == scsi.CheckCondition; r.HasSense {
		tail = r.sense.Bytes()
		r.SenseLength = uint32(len(tail))
	}
	return append(encode(responseSize, r), tail...)
}

func parseResponse(b []byte) (r response, err error) {
	if len(b) < responseSize {
		return r, errShort
	}
	mad.Decode(b, &r)
	tail := b[responseSize:]
	if r.HasCode {
		if r.CodeLength < 4 || r.CodeLength > uint32(len(tail)) {
			return r, errShort
		}
		r.code, tail = tail[3], tail[r.CodeLength:]
	}
	if r.HasSense {
		r.sense = scsi.ParseSense(tail[:min(r.SenseLength, uint32(len(tail)))])
	}
	return r, nil
}
