package netqp

import "sync"

const (
	// MaxPacket is the most bytes in a packet, less headers added with Push.
	MaxPacket = 1<<16 + 64
	// smallPacket holds any datagram, with its GRH.
	smallPacket = 4096 + 64
	// headroom is enough for every header that is added on the way.
	headroom = 64
)

// A Packet is a buffer with one owner. A function that is given one takes it over.
type Packet struct {
	Data []byte
	// Peer is where a datagram came from. A sender may put there where one is to go.
	Peer   Origin
	buffer []byte
}

var smallPackets, largePackets sync.Pool

// NewPacket returns a packet of n stale bytes.
func NewPacket(n int) *Packet {
	pool, size := &smallPackets, smallPacket
	if n > smallPacket {
		pool, size = &largePackets, MaxPacket
	}
	p, _ := pool.Get().(*Packet)
	if p == nil {
		p = &Packet{buffer: make([]byte, headroom+size)}
	}
	p.Data = p.buffer[headroom : headroom+n]
	return p
}

// PacketOf returns a packet with a copy of data.
func PacketOf(data []byte) *Packet {
	p := NewPacket(len(data))
	copy(p.Data, data)
	return p
}

// Free lets the buffer be used again. A packet that is never freed is only garbage.
func (p *Packet) Free() {
	if len(p.buffer) == headroom+smallPacket {
		smallPackets.Put(p)
	} else {
		largePackets.Put(p)
	}
}

// Push adds n stale bytes at the front, and returns them.
func (p *Packet) Push(n int) []byte {
	start := cap(p.buffer) - cap(p.Data)
	p.Data = p.buffer[start-n : start+len(p.Data)]
	return p.Data[:n]
}

// Pull removes n bytes from the front.
func (p *Packet) Pull(n int) { p.Data = p.Data[n:] }

// MaxBacklog is the most packets in a Backlog.
const MaxBacklog = 64

// A Backlog holds packets until there is a way to send them.
type Backlog []*Packet

// Add keeps p. If the backlog is full, it removes the oldest packet and returns that, for the caller to drop.
func (b *Backlog) Add(p *Packet) (oldest *Packet) {
	if len(*b) == MaxBacklog {
		oldest, *b = (*b)[0], (*b)[1:]
	}
	*b = append(*b, p)
	return oldest
}

// Take empties the backlog.
func (b *Backlog) Take() []*Packet {
	packets := *b
	*b = nil
	return packets
}
