package madport

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	rmppWindow = 64 // segments that a sender may have under way
	// rmppPatience is how long an unfinished transfer may stand still.
	rmppPatience = 40 * clock.Second
	// rmppLinger is how long a finished one is remembered, to acknowledge repeats.
	rmppLinger = 10 * clock.Second
	// maxTransfers bounds the transfers to one agent, unfinished or remembered.
	maxTransfers = 1 << 16
)

type transferKey struct {
	tid    uint64
	lid    wire.LID
	qpn    wire.QPN
	class  mad.Class
	method mad.Method
}

// incoming is the receiver's side of a transfer.
type incoming struct {
	message  mad.MAD
	received int // segments, with no gap
	limit    int
	finished bool
	timer    clock.Timer
}

func (a *Agent) receiveRMPP(msg *Message) {
	switch r := msg.MAD.RMPP(); {
	case r.Version != mad.RMPPVersion:
		a.abort(msg, mad.RMPPBadVersion)
	case r.Type == mad.RMPPData:
		a.receiveSegment(msg, r)
	case r.Type == mad.RMPPAck:
		a.receiveAck(msg, r)
	case r.Type == mad.RMPPStop, r.Type == mad.RMPPAbort:
		a.abandon(msg)
	default:
		a.abort(msg, mad.RMPPBadType)
	}
}

func (a *Agent) receiveSegment(msg *Message, r mad.RMPP) {
	switch {
	case r.Status != 0:
		a.abort(msg, mad.RMPPBadStatus)
		return
	case r.Segment == 0 || r.First != (r.Segment == 1):
		a.abort(msg, mad.RMPPBadSegment)
		return
	}
	key := transferKey{msg.MAD.TID(), msg.From.LID, msg.From.QPN, msg.MAD.Class(), msg.MAD.Method()}
	in := a.transfers[key]
	// A caller may use an id again while its last table is still remembered.
	if r.First && (in == nil || in.finished && msg.MAD.IsResponse() && a.awaiting(msg) != nil) {
		in = a.accept(key, msg)
	}
	switch {
	case in == nil:
	case in.finished || int(r.Segment) <= in.received:
		a.acknowledge(in, msg)
	case int(r.Segment) == in.received+1:
		a.extend(in, msg, r)
	}
}

// accept starts a transfer, or tells the sender to stop and returns nil.
func (a *Agent) accept(key transferKey, first *Message) *incoming {
	if old := a.transfers[key]; old != nil {
		a.port.clock().Stop(&old.timer)
	} else if len(a.transfers) >= maxTransfers {
		a.stop(first)
		return nil
	}
	if a.transfers == nil {
		a.transfers = map[transferKey]*incoming{}
	}
	in := &incoming{limit: 1, message: slices.Clone(first.MAD[:key.class.DataOffset()])}
	a.receivingBytes += len(in.message)
	in.timer.Fire = func() {
		a.receivingBytes -= len(in.message)
		delete(a.transfers, key)
	}
	a.port.clock().After(&in.timer, rmppPatience)
	a.transfers[key] = in
	return in
}

func (a *Agent) stop(msg *Message) {
	r := rmppHeader(mad.RMPPStop, 0, 0)
	r.Status = mad.RMPPResourcesExhausted
	a.control(&msg.From, msg.MAD, r)
}

// extend adds the next segment, and delivers the message after the last.
func (a *Agent) extend(in *incoming, msg *Message, r mad.RMPP) {
	data := msg.MAD.Data()
	if padding := rmppPayload - int(r.Length); r.Last && padding >= 0 && padding <= len(data) {
		data = data[:len(data)-padding]
	}
	if a.receivingBytes+len(data) > MaxMessage {
		// Forgetting this transfer now leaves its room to the others.
		a.port.clock().Stop(&in.timer)
		in.timer.Fire()
		a.stop(msg)
		return
	}
	in.message = append(in.message, data...)
	a.receivingBytes += len(data)
	in.received++
	if r.Last {
		whole := Message{MAD: in.message, From: msg.From}
		a.receivingBytes -= len(in.message)
		in.message, in.finished = nil, true
		a.port.clock().After(&in.timer, rmppLinger)
		a.acknowledge(in, msg)
		a.deliver(&whole)
		return
	}
	if in.received == in.limit {
		in.limit += rmppWindow
		a.port.clock().After(&in.timer, rmppPatience)
		a.acknowledge(in, msg)
		// A long table that is making progress has not timed out.
		if c := a.awaiting(msg); c != nil && msg.MAD.IsResponse() {
			c.arm()
		}
	}
}

func (a *Agent) acknowledge(in *incoming, msg *Message) {
	a.control(&msg.From, msg.MAD, rmppHeader(mad.RMPPAck, in.received, in.limit))
}
