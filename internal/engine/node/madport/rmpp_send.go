package madport

import (
	"time"

	"github.com/softib/softib/internal/engine/wire/mad"
)

// MaxMessage is the length of the longest RMPP message, and of all that one agent has
// under way in each direction. A table of every port of a full subnet takes a tenth of it.
const MaxMessage = 256 << 20

const (
	rmppAckTimeout = 2 * time.Second
	rmppRetries    = 3
	// rmppPayload is what PayloadLength counts for a full segment: class header and data.
	rmppPayload = mad.Size - mad.RMPPHeaderEnd
)

// A window is the sender's side of a transfer, in segment numbers from 1.
type window struct{ total, acked, sent, limit int }

func (w *window) open() bool { return w.acked < w.total }

func segmentCount(m mad.MAD) int {
	header := m.Class().DataOffset()
	room := mad.Size - header
	return max(1, (len(m)-header+room-1)/room)
}

// sendWindow sends the segments that the receiver has room for.
func (a *Agent) sendWindow(c *Call) {
	w := &c.window
	header := c.MAD.Class().DataOffset()
	room := mad.Size - header
	padding := w.total*room - (len(c.MAD) - header)
	for w.sent < min(w.limit, w.total) {
		var segment [mad.Size]byte
		copy(segment[:header], c.MAD)
		copy(segment[header:], c.MAD[header+w.sent*room:])
		w.sent++
		r := rmppHeader(mad.RMPPData, w.sent, 0)
		r.First, r.Last = w.sent == 1, w.sent == w.total
		if r.Last {
			r.Length = uint32(rmppPayload - padding)
		} else if r.First {
			r.Length = uint32(w.total*rmppPayload - padding)
		}
		mad.MAD(segment[:]).SetRMPP(r)
		_ = a.port.send(&c.To, segment[:]) // only a directed route can be refused
	}
}

func rmppHeader(kind mad.RMPPType, segment, length int) mad.RMPP {
	return mad.RMPP{
		Version: mad.RMPPVersion, Type: kind, ResponseTime: mad.RMPPNoResponseTime, Active: true,
		Segment: uint32(segment), Length: uint32(length),
	}
}

// control answers a packet of a transfer with one that has only headers.
func (a *Agent) control(to *Address, about mad.MAD, r mad.RMPP) {
	var buf [mad.Size]byte
	m := mad.MAD(buf[:])
	copy(m[:about.Class().DataOffset()], about)
	m.SetMethod(m.Method() ^ mad.MethodResponse)
	m.SetRMPP(r)
	_ = a.port.send(to, m) // only a directed route can be refused
}

// abort tells the peer of its mistake, and gives up what we were sending it.
func (a *Agent) abort(msg *Message, status uint8) {
	r := rmppHeader(mad.RMPPAbort, 0, 0)
	r.Status = status
	a.control(&msg.From, msg.MAD, r)
	a.abandon(msg)
}

func (a *Agent) abandon(msg *Message) {
	if c := a.sending(msg); c != nil && c.window.open() {
		a.finish(c, nil)
	}
}

// sending returns the call whose segments a control packet is about, or nil.
func (a *Agent) sending(msg *Message) *Call {
	for c := a.calls.chain(msg.MAD.TID()); c != nil; c = c.next {
		if c.tid == msg.MAD.TID() && c.window.total > 0 && c.MAD.Class() == msg.MAD.Class() && c.MAD.IsResponse() != msg.MAD.IsResponse() &&
			(!c.MAD.IsResponse() || c.To.LID == msg.From.LID) {
			return c
		}
	}
	return nil
}

func (a *Agent) receiveAck(msg *Message, r mad.RMPP) {
	acked, limit := int(r.Segment), int(r.Length)
	c := a.sending(msg)
	switch {
	case r.Status != 0:
		a.abort(msg, mad.RMPPBadStatus)
	case limit < acked:
		a.abort(msg, mad.RMPPWindowTooSmall)
	case c == nil || !c.window.open():
	case acked > c.window.total || acked > c.window.limit:
		a.abort(msg, mad.RMPPSegmentTooBig)
	case acked >= c.window.acked && limit >= c.window.limit:
		a.slide(c, msg, acked, limit)
	}
}

func (a *Agent) slide(c *Call, ack *Message, acked, limit int) {
	w := &c.window
	if acked > w.acked {
		c.triesLeft = c.Retries
	}
	w.acked, w.sent, w.limit = acked, max(w.sent, acked), limit
	switch {
	case w.open():
		a.sendWindow(c)
	case c.Delivered():
		a.finish(c, nil)
		return
	default:
		// The request is across: open the window for the response.
		a.control(&ack.From, ack.MAD, rmppHeader(mad.RMPPAck, 0, 1))
	}
	c.arm()
}
