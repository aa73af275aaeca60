package srp

import (
	"fmt"

	"github.com/softib/softib/internal/engine/wire/mad"
)

// The types of information unit.
const (
	typeLoginRequest   uint8 = 0x00
	typeManagement     uint8 = 0x01
	typeCommand        uint8 = 0x02
	typeLogout         uint8 = 0x03
	typeCreditResponse uint8 = 0x41
	typeEventResponse  uint8 = 0x42
	typeTargetLogout   uint8 = 0x80
	typeCreditRequest  uint8 = 0x81
	typeEventRequest   uint8 = 0x82
	typeLoginResponse  uint8 = 0xc0
	typeResponse       uint8 = 0xc1
	typeLoginReject    uint8 = 0xc2
)

// Sizes of the fixed parts, in bytes.
const (
	headerSize        = 16
	loginRequestSize  = 64
	loginResponseSize = 52
	loginRejectSize   = 32
)

// A header starts every information unit.
type header struct {
	Type uint8
	// Word is the change to the request limit, the reason for a refusal, or a command's formats.
	Word uint32
	Tag  uint64
}

func (h *header) Fields(c *mad.Codec) {
	mad.Uint(c, &h.Type, 8)
	c.Reserved(24)
	mad.Uint(c, &h.Word, 32)
	mad.Uint(c, &h.Tag, 64)
}

func encode(size int, unit mad.Attribute) []byte {
	b := make([]byte, size)
	mad.Encode(b, unit)
	return b
}

// A portID names an initiator port or a target port.
type portID struct{ Extension, GUID uint64 }

func (p *portID) Fields(c *mad.Codec) {
	mad.Uint(c, &p.Extension, 64)
	mad.Uint(c, &p.GUID, 64)
}

// bothFormats are the bits of a login for direct and indirect descriptors.
const bothFormats uint16 = 1<<formatDirect | 1<<formatIndirect

type loginRequest struct {
	header
	MaxRequest uint32
	Formats    uint16
	// MultiChannel asks that the initiator port's other channels stay.
	MultiChannel      uint8
	Initiator, Target portID
}

func (r *loginRequest) Fields(c *mad.Codec) {
	r.header.Fields(c)
	mad.Uint(c, &r.MaxRequest, 32)
	c.Reserved(32)
	mad.Uint(c, &r.Formats, 16)
	c.Reserved(6)
	mad.Uint(c, &r.MultiChannel, 2)
	c.Reserved(40)
	r.Initiator.Fields(c)
	r.Target.Fields(c)
}

// A loginResponse is also a rejection, which has no sizes.
type loginResponse struct {
	header
	MaxRequest, MaxResponse uint32
	Formats                 uint16
	// Others says what became of the initiator port's other channels, if it had any.
	Others uint8
}

// The multichannel actions of a login, and their results.
const (
	actionSingle, actionMultiple = 0, 1
	othersEnded, othersKept      = 1, 2
)

func (r *loginResponse) Fields(c *mad.Codec) {
	r.header.Fields(c)
	mad.Uint(c, &r.MaxRequest, 32)
	mad.Uint(c, &r.MaxResponse, 32)
	mad.Uint(c, &r.Formats, 16)
	c.Reserved(6)
	mad.Uint(c, &r.Others, 2)
}

// A reason says why a target rejects a login. It is an error.
type reason uint32

const (
	rejectOther        reason = 0x10000
	rejectTooLarge     reason = 0x10002
	rejectNoNexus      reason = 0x10003
	rejectFormat       reason = 0x10004
	rejectMultiChannel reason = 0x10005
)

func (r reason) Error() string {
	switch r {
	case rejectTooLarge:
		return "the requests would be too large"
	case rejectNoNexus:
		return `this initiator has no access to the target; "softib why" gives the cause`
	case rejectFormat:
		return "a descriptor format is not supported"
	case rejectMultiChannel:
		return "the multichannel action is not supported"
	}
	return fmt.Sprintf("reason %#x", uint32(r))
}
