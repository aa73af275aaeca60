package parts

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

var errNotATrain = errors.New("packets that are not consecutive ones of one message")

// A trainReader holds the packets of one frame.
type trainReader struct {
	first, last wire.Header
	// payloads point into the frame.
	payloads [][]byte
	length   int
	badCRC   bool
}

// read needs no lock.
func (r *trainReader) read(body []byte) error {
	const lengthAt, lengthMask = 4, 0x7FF // in the LRH
	r.payloads, r.length, r.badCRC = r.payloads[:0], 0, false
	for len(body) > 0 || len(r.payloads) == 0 {
		if len(body) < wire.LRHLen {
			return errors.New("a packet that is cut short")
		}
		size := min(4*int(binary.BigEndian.Uint16(body[lengthAt:])&lengthMask)+wire.VCRCLen, len(body))
		packet, previous := body[:size], r.last.Opcode
		payload, err := r.last.ParsePacket(packet)
		if err != nil {
			return err
		}
		if len(r.payloads) == 0 {
			r.first = r.last
		} else if !r.continues(previous, len(payload)) {
			return errNotATrain
		}
		r.badCRC = r.badCRC || !wire.CheckCRCs(packet)
		r.payloads, r.length, body = append(r.payloads, payload), r.length+len(payload), body[size:]
	}
	if r.length > dma.MaxBuffer || len(r.payloads[0]) > wire.MTU4096.Bytes() {
		return errors.New("more payload than a train can have")
	}
	return nil
}

// continues reports whether the packet just parsed can follow those before it.
func (r *trainReader) continues(previous wire.Opcode, size int) bool {
	first, next, mtu := &r.first, &r.last, len(r.payloads[0])
	return !first.IsRaw() && next.LRH == first.LRH && next.DestQP == first.DestQP && next.PSN == first.PSN.Add(len(r.payloads)) &&
		!previous.Has(wire.Ends) && !next.Opcode.Has(wire.Starts) && next.Opcode.Middle() == first.Opcode.Middle() &&
		mtu >= wire.MTU256.Bytes() && bits.OnesCount(uint(mtu)) == 1 && r.length == mtu*len(r.payloads) && size <= mtu
}

// build needs the fabric's lock.
func (r *trainReader) build(env *link.Env) *link.Train {
	t := env.NewTrain()
	t.Header = r.first
	t.AckReq, t.Solicited, t.Imm = r.last.AckReq, r.last.Solicited, r.last.Imm
	if r.last.Opcode.Has(wire.HasAETH) {
		t.Syndrome, t.MSN = r.last.Syndrome, r.last.MSN
	}
	buf, at := env.Buffers.Get(r.length), 0
	for _, payload := range r.payloads {
		at += copy(buf.Data[at:], payload)
	}
	t.LoadMany(buf, r.length, len(r.payloads[0]), len(r.payloads), r.last.Opcode)
	return t
}
