package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A reply is a response that is due.
type reply struct {
	// op is Acknowledge, AtomicAcknowledge, or ReadResponseOnly for a read of any length.
	op       wire.Opcode
	syndrome wire.Syndrome
	// fatal makes the QP fail, with event, once the reply is on its way.
	fatal bool
	// repeated is set if the request had been answered before.
	repeated bool
	event    EventType
	psn      wire.PSN
	msn      uint32

	// These describe a read, of which sent packets have gone.
	rkey, srq    uint32
	va           uint64
	length, sent int
}

// maxReplies is the length of a replyQueue from which on acknowledgements are merged.
const maxReplies = 1024

// A replyQueue holds reads, which go out as the link has room, and the replies behind them.
type replyQueue struct {
	items []reply
	first int
	// responses counts the items for reads and atomic operations. Repeats counts those of them that
	// answer a duplicate request, which do not count against max_dest_rd_atomic.
	responses, repeats int
}

func (q *replyQueue) count(r *reply, n int) {
	if r.op != wire.Acknowledge {
		q.responses += n
	}
	if r.repeated {
		q.repeats += n
	}
}

func (q *replyQueue) empty() bool { return q.first == len(q.items) }

func (q *replyQueue) clear() { *q = replyQueue{items: q.items[:0]} }

func (q *replyQueue) push(r reply) {
	if r.op != wire.Acknowledge {
		q.count(&r, 1)
	} else if last := &q.items[len(q.items)-1]; last.op == wire.Acknowledge && len(q.items)-q.first >= maxReplies {
		// Acknowledgements are cumulative, so the later one can replace the earlier.
		if r.fatal || r.psn.Sub(last.psn) >= 0 {
			*last = r
		}
		return
	}
	if q.first > 0 && len(q.items) == cap(q.items) {
		q.items, q.first = q.items[:copy(q.items, q.items[q.first:])], 0
	}
	q.items = append(q.items, r)
}

func (q *replyQueue) pop() {
	q.count(&q.items[q.first], -1)
	if q.first++; q.empty() {
		q.clear()
	}
}

// truncate removes the replies that reach psn or beyond.
func (q *replyQueue) truncate(qp *QP, psn wire.PSN) {
	for !q.empty() {
		last := &q.items[len(q.items)-1]
		if last.psn.Add(qp.packets(last.length)-1).Sub(psn) < 0 {
			return
		}
		q.count(last, -1)
		q.items = q.items[:len(q.items)-1]
	}
}

// reply sends r after the replies and copies that came before it.
func (qp *QP) reply(r reply) {
	r.msn = qp.resp.msn
	if r.length == 0 && qp.resp.replies.empty() {
		qp.sendShort(&r)
		return
	}
	qp.resp.replies.push(r)
	qp.wake()
}

// sendFatalNAK queues a NAK after which the QP fails, and accepts no more requests. An
// end-to-end context does not fail: it waits for the peer's Resync.
func (qp *QP) sendFatalNAK(psn wire.PSN, syndrome wire.Syndrome, event EventType) {
	qp.resp.fatalNAK, qp.resp.sentNAK = qp.context == nil, true
	qp.reply(reply{op: wire.Acknowledge, psn: psn, syndrome: syndrome, fatal: qp.resp.fatalNAK, event: event})
}

func (qp *QP) newResponse(r *reply) *link.Train {
	t := qp.newTrain(r.op, r.psn)
	t.Syndrome, t.MSN = r.syndrome, r.msn
	t.SetExchange(qp.resp.exchange)
	if qp.context != nil {
		qp.context.addressResponse(t)
	}
	return t
}

// sendShort sends a reply that has no payload.
func (qp *QP) sendShort(r *reply) {
	j := qp.newJob((*QP).sendReply)
	j.train = qp.newResponse(r)
	j.train.Load(nil, 0)
	j.submit()
	if r.fatal {
		qp.enterError(r.event)
	}
}

// emitReply makes the next train of the oldest reply.
func (qp *QP) emitReply(sched *scheduler) {
	q := &qp.resp.replies
	if q.empty() {
		return
	}
	r := &q.items[q.first]
	if r.length == 0 {
		short := *r
		q.pop()
		qp.sendShort(&short)
		return
	}
	packets, offset := qp.packets(r.length), r.sent*qp.mtu
	count := min(packets-r.sent, chunkLen/qp.mtu, qp.adapter.Env.MaxTrain)
	n, psn := min(count*qp.mtu, r.length-offset), r.psn.Add(r.sent)
	reach := min(n+wordLen-1, r.length-offset)
	qp.useDomainOf(r.srq)
	source, problem := qp.remote(r.rkey, r.va+uint64(offset), uint64(reach), RemoteRead)
	if problem != "" && r.repeated {
		q.pop()
		return
	}
	if problem != "" {
		qp.explain(why.NAK, "read of %d bytes %s", r.length, problem)
		q.clear()
		qp.sendFatalNAK(psn, wire.NAKRemoteAccess, EventQPAccessError)
		return
	}
	j := qp.newJob((*QP).sendReply)
	j.train, j.psn = qp.newResponse(r), psn
	j.train.PSN, j.train.Opcode = psn, qp.transport|readResponse.opcode(r.sent, packets)
	source.Len = uint64(min(n+restOfWord(source.OffsetInWord()+n), reach))
	j.Segments = append(j.Segments, source)
	j.fetch(n, qp.mtu, count, qp.transport|readResponse.opcode(r.sent+count-1, packets))
	if r.sent += count; r.sent == packets {
		q.pop()
	}
	sched.reserve(j)
	j.submit()
}

var readResponse = operation{first: wire.ReadResponseFirst, last: wire.ReadResponseLast, only: wire.ReadResponseOnly}

func (qp *QP) sendReply(j *job) {
	qp.sendAck()
	t, known := j.train, true
	if t.Opcode.Has(wire.HasAtomicAckETH) {
		t.Original, known = qp.resp.results.find(t.PSN)
	}
	switch {
	case j.Failed:
		qp.placedWrite(j)
	case known && !qp.resp.followsFailure(t):
		qp.resp.ahead.apply(j)
		j.send()
	}
}

// followsFailure reports whether the response t would acknowledge a copy that has failed.
func (r *responder) followsFailure(t *link.Train) bool {
	if !r.failed {
		return false
	}
	after := t.PSN.Sub(r.failedAt)
	return after > 0 || after == 0 && t.Syndrome.Kind() != wire.NAK
}
