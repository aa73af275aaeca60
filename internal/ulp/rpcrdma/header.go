package rpcrdma

import (
	"errors"

	"github.com/softib/softib/internal/ulp/rcconn"
)

const (
	// Port is that of NFS over RDMA.
	Port    = 20049
	version = 1
	// inlineSize is the most that one send holds, with its header.
	inlineSize = 1024
	// leastHeader is the size of one with no chunks.
	leastHeader = 28
	// credits is how many calls may be under way, in each direction.
	credits = 32
)

// Procedures, and the codes of an error.
const (
	procMessage   = 0
	procNoMessage = 1
	procDone      = 3
	procError     = 4

	errVersion = 1
	errChunk   = 2
)

// A chunk is the requester's memory for one item, or for a whole message.
type chunk []rcconn.Segment

// A readChunk is an item that was taken out of a call at a position, or at 0 the call itself.
type readChunk struct {
	position uint32
	chunk
}

type header struct {
	xid, version, credits, proc uint32
	reads                       []readChunk
	writes                      []chunk
	reply                       chunk
}

var (
	errBadVersion = errors.New("the peer speaks another version of RPC-over-RDMA")
	errBadHeader  = errors.New("an RPC-over-RDMA header is not valid")
)

func appendSegment(b []byte, s rcconn.Segment) []byte {
	return be.AppendUint64(appendWords(b, s.Key, s.Length), s.Addr)
}

func (c chunk) append(b []byte) []byte {
	b = appendWords(b, 1, uint32(len(c)))
	for _, s := range c {
		b = appendSegment(b, s)
	}
	return b
}

func (h *header) bytes() []byte {
	b := appendWords(nil, h.xid, version, h.credits, h.proc)
	for _, r := range h.reads {
		for _, s := range r.chunk {
			b = appendSegment(appendWords(b, 1, r.position), s)
		}
	}
	b = appendWords(b, 0)
	for _, w := range h.writes {
		b = w.append(b)
	}
	if b = appendWords(b, 0); h.reply == nil {
		return appendWords(b, 0)
	}
	return h.reply.append(b)
}

// refusal returns the error that answers a message.
func (h *header) refusal(code uint32) []byte {
	b := appendWords(nil, h.xid, h.version, credits, procError, code)
	if code == errVersion {
		return appendWords(b, version, version)
	}
	return b
}

func (c *cursor) segment() rcconn.Segment {
	return rcconn.Segment{Key: c.word(), Length: c.word(), Addr: uint64(c.word())<<32 | uint64(c.word())}
}

func (c *cursor) chunk() chunk {
	list := chunk{}
	for n := c.word(); n > 0 && !c.bad; n-- {
		list = append(list, c.segment())
	}
	return list
}

// parseHeader returns a message's header, and what is inline after it.
func parseHeader(b []byte) (h header, inline []byte, err error) {
	c := cursor{b: b}
	if h.xid, h.version = c.word(), c.word(); h.version != version {
		return h, nil, errBadVersion
	}
	if h.credits, h.proc = c.word(), c.word(); h.proc == procError || h.proc == procDone {
		return h, nil, nil
	}
	for c.word() != 0 {
		if position := c.word(); h.reads == nil || h.reads[len(h.reads)-1].position != position {
			h.reads = append(h.reads, readChunk{position: position})
		}
		last := &h.reads[len(h.reads)-1]
		last.chunk = append(last.chunk, c.segment())
	}
	for c.word() != 0 {
		h.writes = append(h.writes, c.chunk())
	}
	if c.word() != 0 {
		h.reply = c.chunk()
	}
	if c.bad || h.proc > procNoMessage {
		return h, nil, errBadHeader
	}
	return h, b[c.at:], nil
}

// filled returns c with the lengths that it has once n bytes are in it.
func (c chunk) filled(n int) chunk {
	if c == nil {
		return nil
	}
	used := make(chunk, len(c))
	for i, s := range c {
		s.Length = min(s.Length, uint32(n))
		used[i], n = s, n-int(s.Length)
	}
	return used
}

func (c chunk) length() uint64 { return rcconn.Length(c) }

// sendBackward sends a message of a call from the server, which never has chunks.
func sendBackward(c *rcconn.Conn, message []byte) error {
	h := header{xid: be.Uint32(message), credits: credits}
	b := append(h.bytes(), message...)
	if len(b) > inlineSize {
		return errTooLong
	}
	return c.Send(b)
}

var errTooLong = errors.New("a message of a callback does not fit in one send")
