package link

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/wire"
)

// BlockLen is the unit of credits and of arbitration weights, in bytes.
const BlockLen = 64

// A Train is consecutive packets of one message. Whoever has it must pass it on or free it.
//
// The fields that each link needs come first, up to the header's LRH, so that they share a few cache lines.
type Train struct {
	timer clock.Timer
	env   *Env
	next  *Train
	to    *Port
	contents
	// Header is the first packet's. AckReq, Solicited and Imm belong to the last.
	wire.Header
	_ [48]byte // see TestHotFieldsFitTheirCacheLines
}

// contents is the part of a train, beside its header, that a split or a clone inherits.
type contents struct {
	// Count is the number of packets. Each but the last has MTU bytes of the Len in all.
	Count, MTU, Len int
	// Last is the last packet's opcode.
	Last wire.Opcode
	// Hops counts the switches and routers passed.
	Hops uint8
	// Mirrored marks a copy that a switch made for an analyser.
	Mirrored bool
	// unbroken marks a train that crosses timed links whole.
	unbroken bool

	detour detour
	damage damage
	// Buf holds the payload from Off on. If it is nil, the payload's content does not matter.
	Buf *dma.Buffer
	Off int
	// Copies is shared by the copies of a multicast packet, and counts them.
	Copies *int

	words, blocks int
	// lender is the lane whose credits pay for the buffer that the train is in.
	lender   *lane
	exchange *Exchange
	// tail is when the last byte entered the node, and pace the link that it came by. Timed only.
	tail clock.Time
	pace pace
	// lastReady is when the last packet of an unbroken train can leave the node. Its tail is its first packet's.
	lastReady clock.Time
	// Note is nil unless the sending QP is observed.
	Note *Note
}

// A Note lets an observer know a request again when it arrives. It is not on the wire, and the fabric does not read it.
type Note struct{ Value any }

// NewTrain returns an empty train. Fill in its header, and then call Load.
func (e *Env) NewTrain() *Train {
	e.trains++
	t := e.spare
	if t == nil {
		t = &Train{env: e}
		t.timer.Target = (*flight)(t)
		return t
	}
	e.spare = t.next
	t.Header = wire.Header{}
	t.contents = contents{}
	return t
}

// Load makes t a single packet with n bytes of payload in buf, whose hold it takes over.
func (t *Train) Load(buf *dma.Buffer, n int) { t.LoadMany(buf, n, n, 1, t.Opcode) }

// LoadMany is Load for count packets, which end with the opcode last.
func (t *Train) LoadMany(buf *dma.Buffer, n, mtu, count int, last wire.Opcode) {
	t.Buf, t.Len, t.MTU, t.Count, t.Last = buf, n, mtu, count, last
	t.measure()
}

// LoadCopy makes t a single packet that carries a copy of data.
func (t *Train) LoadCopy(data []byte) {
	buf := t.env.Buffers.Get(len(data))
	copy(buf.Data, data)
	t.Load(buf, len(data))
}

func (t *Train) measure() {
	last := t.Overhead(t.Last) + wire.Padded(t.Len-(t.Count-1)*t.MTU)
	t.words, t.blocks = last>>2, blocksOf(last)
	if t.Count > 1 {
		full := wire.Padded(t.MTU)
		first, middle := t.Overhead(t.Opcode)+full, t.Overhead(t.Opcode.Middle())+full
		t.words += first>>2 + (t.Count-2)*(middle>>2)
		t.blocks += blocksOf(first) + (t.Count-2)*blocksOf(middle)
	}
}

// blocksOf returns the credits for a packet of n bytes and its VCRC.
func blocksOf(n int) int { return int(uint(n+wire.VCRCLen+BlockLen-1) / BlockLen) }

// firstBlocks returns the credits for the first packet.
func (t *Train) firstBlocks() int {
	if t.Count == 1 {
		return t.blocks
	}
	return blocksOf(t.Overhead(t.Opcode) + t.MTU)
}

// WireLen returns the bytes in all the packets, with headers and CRCs.
func (t *Train) WireLen() int { return 4*t.words + wire.VCRCLen*t.Count }

// Largest returns the payload length of the longest packet.
func (t *Train) Largest() int { return min(t.Len, t.MTU) }

// Payload returns the payload of all the packets, or nil if its content does not matter.
func (t *Train) Payload() []byte {
	if t.Buf == nil {
		return nil
	}
	return t.Buf.Data[t.Off : t.Off+t.Len]
}

// Clone returns a copy of t that shares its payload, and holds no credits.
func (t *Train) Clone() *Train {
	c := t.env.NewTrain()
	c.Header, c.contents = t.Header, t.contents
	c.lender, c.exchange = nil, nil
	c.SetExchange(t.exchange)
	c.Buf.Hold()
	return c
}

// Split takes the first n packets off t, and returns them. At least one must remain.
func (t *Train) Split(n int) *Train {
	head := t.Clone()
	head.lender, head.AckReq, head.Solicited = t.lender, false, false
	head.Count, head.Len, head.Last = n, n*t.MTU, t.opcodeOf(n-1)
	head.measure()

	t.Opcode, t.PSN = t.opcodeOf(n), t.PSN.Add(n)
	t.Count, t.Len, t.Off = t.Count-n, t.Len-head.Len, t.Off+head.Len
	t.words, t.blocks = t.words-head.words, t.blocks-head.blocks
	return head
}

func (t *Train) opcodeOf(i int) wire.Opcode {
	switch i {
	case 0:
		return t.Opcode
	case t.Count - 1:
		return t.Last
	}
	return t.Opcode.Middle()
}

// zeros stands in for a payload whose content does not matter.
var zeros [wire.MaxPacketLen]byte

// AppendPacket adds packet i to b, as it is on the wire.
func (t *Train) AppendPacket(b []byte, i int) []byte {
	h := t.Header
	h.Opcode, h.PSN = t.opcodeOf(i), t.PSN.Add(i)
	start, end := i*t.MTU, t.Len
	if i < t.Count-1 {
		h.AckReq, h.Solicited, end = false, false, start+t.MTU
	}
	payload := zeros[:end-start]
	if t.Buf != nil {
		payload = t.Payload()[start:end]
	}
	at := len(b)
	b = h.AppendPacket(b, payload)
	t.damage.apply(b[at:])
	return b
}

// Free ends t, and returns the credits for the buffer that it was in.
func (t *Train) Free() {
	t.vacate()
	t.SetExchange(nil)
	t.Buf.Release()
	t.Buf = nil
	e := t.env
	t.next, e.spare = e.spare, t
	e.trains--
}

// Keep is for a train that has arrived, and that an adapter keeps in its own memory. It returns
// the train's credits, and the train is no longer in transit.
func (t *Train) Keep() {
	t.vacate()
	t.SetExchange(nil)
}

// vacate gives up t's space in a receive buffer.
func (t *Train) vacate() {
	if l := t.lender; l != nil {
		t.lender = nil
		l.repay(t.env, t.blocks)
	}
}
