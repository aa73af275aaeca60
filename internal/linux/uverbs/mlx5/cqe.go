//go:build linux

package mlx5

import "github.com/softib/softib/internal/engine/node/adapter"

// cqeSize is the size of a CQE. In a ring of 128-byte slots it is the second half of each.
const cqeSize = 64

// The kinds of CQE, which are the top half of its last byte.
const (
	cqeSend           = 0
	cqeWriteImm       = 1
	cqeRecv           = 2
	cqeRecvImm        = 3
	cqeRecvInvalidate = 4
	cqeResize         = 5
	cqeSendError      = 13
	cqeRecvError      = 14
)

// The flags in the bottom half of that byte.
const (
	// ownerBit changes each time round the ring, so that an old entry does not look new.
	ownerBit     = 1
	solicitedBit = 2
	// The message is in the CQE's first 32 bytes, or in the 64 before the CQE.
	scattered32, scattered64 = 4, 8
)

// A syndrome is how a CQE gives a status: the architecture's code, and the adapter's own.
type syndrome struct{ code, vendor uint8 }

var syndromes = map[adapter.Status]syndrome{
	adapter.LocalLengthError:      {0x01, 0x69},
	adapter.LocalQPOperationError: {0x02, 0x68},
	adapter.LocalProtectionError:  {0x04, 0x51},
	adapter.Flushed:               {0x05, 0xF9},
	adapter.BindError:             {0x06, 0x78},
	adapter.BadResponse:           {0x10, 0},
	adapter.LocalAccessError:      {0x11, 0},
	adapter.RemoteInvalidRequest:  {0x12, 0x8A},
	adapter.RemoteAccessError:     {0x13, 0x88},
	adapter.RemoteOperationError:  {0x14, 0x89},
	adapter.RetryExceeded:         {0x15, 0x81},
	adapter.RNRRetryExceeded:      {0x16, 0x87},
	adapter.RemoteAborted:         {0x22, 0},
}

// encodeCQE fills a zeroed slot, all but its owner bit. User is the number by which the provider finds the QP.
func encodeCQE(slot []byte, c *adapter.Completion, user uint32) {
	cqe := (*[cqeSize]byte)(slot[len(slot)-cqeSize:])
	be.PutUint32(cqe[32:], user)
	be.PutUint32(cqe[56:], uint32(c.ID>>16)<<24|uint32(c.QP.Number())) // see requestID
	be.PutUint16(cqe[60:], uint16(c.ID))
	received := c.Op >= adapter.DidRecv
	if c.Status != adapter.Success {
		s := syndromes[c.Status]
		if cqe[54], cqe[55], cqe[63] = s.vendor, s.code, cqeSendError<<4; received {
			cqe[63] = cqeRecvError << 4
		}
		return
	}
	be.PutUint32(cqe[44:], c.Len)
	if received {
		encodeReceive(cqe, c)
	}
	switch n := len(c.Data); {
	case n > cqeSize/2:
		copy(slot, c.Data)
		cqe[63] |= scattered64
	case n > 0:
		copy(cqe[:], c.Data)
		cqe[63] |= scattered32
	}
}

func encodeReceive(cqe *[cqeSize]byte, c *adapter.Completion) {
	const grhInBuffer = 1 << 28
	kind, extra := uint8(cqeRecv), c.Imm
	switch {
	case c.Op == adapter.DidRecvImm:
		kind = cqeWriteImm
	case c.Flags&adapter.WithImm != 0:
		kind = cqeRecvImm
	case c.Flags&adapter.WithInvalidate != 0:
		kind = cqeRecvInvalidate
	default:
		extra = uint32(c.PKeyIndex)
	}
	source := uint32(c.SL)<<24 | uint32(c.SrcQP)
	if c.Flags&adapter.WithGRH != 0 {
		source |= grhInBuffer
	}
	cqe[17] = c.PathBits
	be.PutUint16(cqe[22:], uint16(c.SLID))
	be.PutUint32(cqe[24:], source)
	be.PutUint32(cqe[36:], extra)
	if cqe[63] = kind << 4; c.Solicited {
		cqe[63] |= solicitedBit
	}
}
