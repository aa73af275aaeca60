package adapter

import (
	"cmp"
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A responder is the receiving half of a QP.
type responder struct {
	expected wire.PSN
	msn      uint32
	// midMessage is IsSend or IsWrite between the first and last packets of a message, and otherwise 0.
	midMessage wire.Traits
	// offset is how much of the message has come. The others describe a write.
	offset, length int
	va             uint64
	rkey           uint32
	// held is the end of what has come, if that stops inside a word. Ahead is for read responses.
	held  heldBack
	ahead readAhead
	// early is nil unless requests wait for one that they have overtaken.
	early *reorderBuffer

	// recv is the current receive request, if hasRecv is set, and room its length.
	recv    RecvWR
	room    int
	hasRecv bool
	// srq is the one that the latest request named, at an XRC receive QP.
	srq *SRQ
	// forcedStatus, unless it is Success, replaces the status of the next receive completion.
	forcedStatus Status

	// sentNAK is set from a NAK until the expected packet comes. FatalNAK is set once a
	// fatal NAK is queued, and established once any request has come.
	sentNAK, fatalNAK, established bool
	// failed is set once a copy has failed, for the packet failedAt.
	failed   bool
	failedAt wire.PSN

	// exchange is the requester's. Responses belong to it too.
	exchange *link.Exchange
	replies  replyQueue
	results  *resultRing
	// packets and bytes count the data accepted.
	packets, bytes int
}

// takeRequest handles the packets of a request on a connection.
func (qp *QP) takeRequest(t *link.Train) {
	r := &qp.resp
	if x := t.Exchange(); x != nil {
		r.exchange, x.Responder = x, qp
	}
	switch {
	case r.fatalNAK || qp.attr.State == Error:
		t.Free()
		return
	case qp.config.Type == UC && !qp.resynchronise(t):
		return
	case t.PSN != r.expected && !qp.outOfSequence(t):
		return
	}
	r.sentNAK = false
	if !r.established {
		if r.established = true; qp.attr.State == RTR {
			qp.raise(EventEstablished)
		}
	}
	switch {
	case t.Opcode.Has(wire.Starts) != (r.midMessage == 0) || r.midMessage != 0 && !t.Opcode.Has(r.midMessage):
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("%v came out of order in its message", t.Opcode))
	case !qp.fitsMTU(t):
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("%v has %d bytes, but the path MTU is %d: both ends must set the same", t.Opcode, t.Largest(), qp.mtu))
	case qp.xrc == XRCRecv && !qp.selectSRQ(t):
	case t.Opcode.Has(wire.IsSend):
		qp.takeSend(t)
	case t.Opcode.Has(wire.IsWrite):
		qp.takeWrite(t)
	default:
		qp.takeReadOrAtomic(t)
	}
}

func (qp *QP) fitsMTU(t *link.Train) bool {
	if t.Opcode.Has(wire.Ends) {
		return t.Len <= qp.mtu
	}
	return t.MTU == qp.mtu
}

// outOfSequence deals with packets that are early or repeated. It reports true if t
// now holds only new ones.
func (qp *QP) outOfSequence(t *link.Train) bool {
	r := &qp.resp
	behind := -t.PSN.Sub(r.expected)
	if behind < 0 && t.Adaptive && qp.keepEarlyRequest(t) {
		return false
	}
	if behind < 0 {
		qp.port.AddHW(node.OutOfSequence, t.Count)
	} else {
		qp.port.AddHW(node.DuplicateRequests, min(behind, t.Count))
		qp.reportFalseDuplicate(t)
	}
	switch {
	case behind < 0 && r.sentNAK:
		t.Free()
	case behind < 0:
		from := t.SLID
		t.Free()
		qp.sendSequenceNAK(from)
	case behind < t.Count:
		t.Split(behind).Free()
		return true
	case !t.Opcode.Has(wire.IsSend | wire.IsWrite):
		qp.repeatResponse(t)
	default:
		if t.AckReq {
			qp.reply(reply{op: wire.Acknowledge, psn: t.PSN.Add(t.Count - 1), syndrome: qp.credits()})
		}
		t.Free()
	}
	return false
}

// sendSequenceNAK asks the peer to send again from the packet that is expected.
func (qp *QP) sendSequenceNAK(peer wire.LID) {
	qp.resp.sentNAK = true
	qp.explain(why.NAK, "a packet from LID %d was lost, or the two ends disagree on the first PSN", peer)
	qp.reply(reply{op: wire.Acknowledge, psn: qp.resp.expected, syndrome: wire.NAKSequence})
}

// resynchronise is the sequence check of an unreliable connection: any first packet
// starts afresh, and a gap loses the rest of the message.
func (qp *QP) resynchronise(t *link.Train) bool {
	r := &qp.resp
	starts := t.Opcode.Has(wire.Starts)
	if r.midMessage != 0 && (starts || t.PSN != r.expected) {
		r.midMessage = 0
		qp.adapter.ExplainDrop(why.Incomplete, qp.number, "a message was lost, because one of its packets was")
	}
	if starts {
		r.expected = t.PSN
	} else if r.midMessage == 0 {
		t.Free()
		return false
	}
	return true
}

// takeInParts handles the first n packets of t and the rest separately, because only the first can be accepted.
func (qp *QP) takeInParts(t *link.Train, n int) {
	qp.takeRequest(t.Split(n))
	qp.takeRequest(t)
}

func (qp *QP) takeSend(t *link.Train) {
	r := &qp.resp
	if t.Opcode.Has(wire.Starts) {
		if qp.chaos != nil && qp.chaos.refuses(t) {
			return
		}
		if !r.hasRecv && !qp.pullReceive() {
			qp.notReady(t)
			return
		}
		r.offset, r.held.n = 0, 0
		if r.recv.Malformed != "" {
			qp.rejectMalformed(t)
			return
		}
	}
	if room := r.room - r.offset; t.Len > room {
		if t.Count > 1 && room >= t.MTU {
			qp.takeInParts(t, room/t.MTU)
			return
		}
		qp.rejectSend(t, LocalLengthError, fmt.Sprintf("of %d bytes is too short for the message from LID %d", r.room, t.SLID))
		return
	}
	j := qp.newJob((*QP).placedSend)
	problem := qp.receivePD().resolve(j, r.recv.SGEs, r.offset-r.held.n, r.held.n+t.Len, LocalWrite)
	if problem != "" {
		j.discard()
		qp.rejectSend(t, LocalProtectionError, problem)
		return
	}
	if t.Last.Has(wire.HasIETH) {
		if problem = qp.invalidate(t.Imm); problem != "" {
			j.discard()
			qp.reject(t, wire.NAKRemoteAccess, "send with invalidate: "+problem)
			return
		}
	}
	r.midMessage = wire.IsSend
	qp.accept(t, j, DidRecv)
}

func (qp *QP) takeWrite(t *link.Train) {
	r := &qp.resp
	starts, ends := t.Opcode.Has(wire.Starts), t.Last.Has(wire.Ends)
	if starts {
		r.va, r.rkey, r.length, r.offset, r.held.n = t.VA, t.RKey, int(t.DMALen), 0, 0
	}
	if rest := r.length - r.offset; t.Len > rest || ends != (t.Len == rest) {
		qp.reject(t, wire.NAKInvalidRequest, fmt.Sprintf("the packets of a write do not add up to its length of %d bytes", r.length))
		return
	}
	if qp.attr.Access&RemoteWrite == 0 {
		qp.reject(t, wire.NAKInvalidRequest, "a write arrived, but the QP's access flags lack REMOTE_WRITE")
		return
	}
	// All that remains is checked each time, as the key may have been taken away meanwhile.
	placed := r.offset - r.held.n
	target, problem := qp.remote(r.rkey, r.va+uint64(placed), uint64(r.length-placed), RemoteWrite)
	if problem != "" && r.length > 0 {
		qp.reject(t, wire.NAKRemoteAccess, fmt.Sprintf("write of %d bytes %s", r.length, problem))
		return
	}
	if t.Last.Has(wire.HasImm) && !r.hasRecv && !qp.pullReceive() {
		if t.Count > 1 {
			qp.takeInParts(t, t.Count-1)
		} else {
			qp.notReady(t)
		}
		return
	}
	r.midMessage = wire.IsWrite
	if ends {
		qp.port.AddHW(node.WriteRequests, 1)
	}
	j := qp.newJob((*QP).placedWrite)
	j.relaxed = qp.chaos != nil && r.length > 0 && qp.adapter.keyEntry(r.rkey).access&relaxedOrdering != 0
	target.Len = uint64(r.held.n + t.Len)
	j.Segments = append(j.Segments, target)
	qp.accept(t, j, DidRecvImm)
}

// accept places t by j, and then completes and acknowledges what t ends.
func (qp *QP) accept(t *link.Train, j *job, completionOp CompletionOp) {
	r := &qp.resp
	r.expected, r.offset = t.PSN.Add(t.Count), r.offset+t.Len
	r.packets, r.bytes = r.packets+t.Count, r.bytes+t.Len
	ends, askedAck := t.Last.Has(wire.Ends), t.AckReq && qp.config.Type == RC
	var done *job
	if ends {
		r.midMessage, r.msn = 0, r.msn+1
		if completionOp == DidRecv || t.Last.Has(wire.HasImm) {
			done = qp.received(t, completionOp, r.offset)
		} else {
			qp.served(t)
		}
	}
	j.train, j.psn = t, t.PSN
	if askedAck && qp.mayCoalesce() {
		cmp.Or(done, j).ack, askedAck = ack{true, qp.credits(), r.expected.Add(-1), r.msn}, false
	}
	if completionOp == DidRecv && done != nil && r.offset == t.Len && t.Len <= qp.config.RecvScatter {
		done.wc.Data = append(done.small[:0], t.Payload()...)
		j.discard()
	} else {
		r.held.submit(j, t.Payload(), ends || t.Adaptive || r.early != nil)
	}
	if done != nil {
		done.submit()
	}
	if askedAck {
		qp.reply(reply{op: wire.Acknowledge, psn: r.expected.Add(-1), syndrome: qp.credits()})
	}
}
