package adapter

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/dma"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// chunkLen is the most payload in a train. A long message asks for an ACK after each chunk.
	chunkLen = dma.MaxBuffer
	// windowLen is about the most that is sent ahead of the ACKs.
	windowLen = 16 * chunkLen
	// maxOutstanding is half of all PSNs: beyond it, old and new cannot be told apart.
	maxOutstanding = 1 << 23
)

// A requester is the sending half of a QP. It numbers packets from 0, without wrapping.
type requester struct {
	// The list holds the requests under way. Cursor is the one that next is in, if any.
	head, tail, cursor *request

	firstPSN wire.PSN
	// The packets before acked are acknowledged, those before high have been sent, and
	// those before assigned belong to a request. Next is the one to send now.
	acked, next, high, assigned uint64
	// asked is past the last packet that asked for an answer.
	asked uint64
	// probe must be acknowledged before more is sent, when the peer has offered no credits.
	probe uint64

	// receives counts the requests that take one of the peer's receive requests, received
	// those that are done, and credit those that the peer has room for, if limited.
	receives, received, credit uint32
	limited                    bool
	// reads counts the requests that await a response.
	reads int
	// round changes when sending starts over, and voids the trains being fetched.
	round uint32
	// blocked is set if a response may let more be sent.
	blocked bool
	// failed is set once an error has been reported. What follows it is flushed.
	failed bool
	// ahead is for the payload that is sent, and held for the responses to reads.
	ahead readAhead
	held  heldBack

	timer clock.Timer
	retries
}

func (s *requester) psn(sequence uint64) wire.PSN {
	return (s.firstPSN + wire.PSN(sequence)) & wire.PSNMask
}

// emit makes the requester's next train, and reports whether it may have more.
func (qp *QP) emit(o *outlet) bool {
	s, state := &qp.req, qp.attr.State
	if state != RTS && state != SQD || s.resting {
		return false
	}
	r := s.cursor
	if r == nil && state == RTS {
		r = qp.load()
	}
	switch {
	case r == nil:
		return false
	case !qp.mayGo(r):
		s.blocked = true
		return false
	case r.status != Success:
		qp.failSend()
		return false
	case r.local:
		return qp.runLocal(r)
	case !qp.config.Type.isConnected():
		qp.emitDatagram(o, r)
	case r.answered:
		qp.emitQuestion(o, r)
	default:
		qp.emitData(o, r)
	}
	return true
}

// mayGo reports whether r's next step need wait for nothing.
func (qp *QP) mayGo(r *request) bool {
	s := &qp.req
	switch {
	case !r.begun && qp.attr.State == SQD:
		return false
	case r.status != Success || r.local:
		return s.head == r
	case s.acked < s.probe || int(s.next-s.acked)*qp.mtu >= windowLen || r.end-s.acked > maxOutstanding:
		return false
	case r.begun:
		return true
	case r.Flags&Fence != 0 && s.reads > 0:
		return false
	case r.answered:
		// Hardware rounds a limit of 0 up, and programs rely on it.
		if s.reads >= int(max(qp.attr.MaxReads, 1)) {
			return false
		}
		s.reads++
	}
	r.begun = true
	return true
}

func (qp *QP) runLocal(r *request) bool {
	var problem string
	status := BindError
	if r.Op == OpBind {
		problem = qp.bind(&r.Bind)
	} else if r.Op == OpLocalInvalidate {
		status, problem = LocalQPOperationError, qp.invalidate(r.Imm)
	}
	if problem != "" {
		qp.spoil(r, status, "failed: "+problem)
		qp.failSend()
		return false
	}
	qp.retire()
	return true
}

// emitData sends the next packets of a send or a write.
func (qp *QP) emitData(o *outlet, r *request) {
	s := &qp.req
	at, packets, count := int(s.next-r.start), int(r.end-r.start), 1
	askAck := true
	if packets > 1 {
		chunk := chunkLen / qp.mtu
		count = min(packets-at, chunk-at%chunk, qp.adapter.Env.MaxTrain)
		askAck = at+count == packets || (at+count)%chunk == 0
	}
	// With no credit, only the packet that takes the receive request is risked.
	if r.consumes && s.limited && int32(r.receives-s.credit) > 0 {
		if r.Op != OpWriteImm && at == 0 {
			count, askAck, s.probe = 1, true, s.next+1
		} else if r.Op == OpWriteImm && at+count == packets {
			s.probe = r.end
		}
	}
	t := qp.newTrain(r.opcode(at, packets), s.psn(s.next))
	t.AckReq = askAck && qp.config.Type == RC
	t.Solicited = r.Flags&Solicited != 0 && r.consumes && at+count == packets
	t.VA, t.RKey, t.DMALen, t.Imm = r.RemoteAddr, r.RKey, uint32(r.length), r.Imm
	offset := at * qp.mtu
	qp.dispatch(o, r, t, offset, min(count*qp.mtu, r.length-offset), count, qp.transport|r.opcode(at+count-1, packets))
}

// dispatch gives t n bytes of r from offset on, and sends it when they are fetched.
func (qp *QP) dispatch(o *outlet, r *request, t *link.Train, offset, n, count int, last wire.Opcode) {
	j := qp.newJob((*QP).sendRequest)
	j.train = t
	mtu := qp.mtu
	if count == 1 {
		mtu = n
	}
	if r.Flags&Inline != 0 {
		buf := qp.adapter.Env.Buffers.Get(n)
		copy(buf.Data, r.Data[offset:])
		t.LoadMany(buf, n, mtu, count, last)
	} else if problem := j.gather(r, offset, n); problem == "" {
		j.fetch(n, mtu, count, last)
	} else {
		j.discard()
		qp.spoil(r, LocalProtectionError, problem)
		return
	}
	qp.launch(o, r, j, count)
}

// emitQuestion sends a request whose response carries the data, or says that it is done.
func (qp *QP) emitQuestion(o *outlet, r *request) {
	s := &qp.req
	offset := int(s.next-r.start) * qp.mtu
	t := qp.newTrain(r.only, s.psn(s.next))
	t.AckReq = true
	t.VA, t.RKey, t.DMALen = r.RemoteAddr+uint64(offset), r.RKey, uint32(r.length-offset)
	t.Compare, t.SwapAdd = r.Compare, r.SwapAdd
	switch r.Op {
	case OpAtomicWrite:
		var word [wordLen]byte
		binary.NativeEndian.PutUint64(word[:], r.SwapAdd)
		t.DMALen = wordLen
		t.LoadCopy(word[:])
	case OpFlush:
		t.DMALen, t.Placement, t.Selectivity = r.FlushLen, r.Placement, r.Selectivity
		t.Load(nil, 0)
	default:
		t.Load(nil, 0)
	}
	j := qp.newJob((*QP).sendRequest)
	j.train = t
	qp.launch(o, r, j, int(r.end-s.next))
}

// launch submits the job for a train that uses up so many sequence numbers.
func (qp *QP) launch(o *outlet, r *request, j *job, numbers int) {
	s := &qp.req
	s.next += uint64(numbers)
	s.high = max(s.high, s.next)
	if s.next == r.end {
		s.cursor = r.next
	}
	if qp.config.Type == RC && !qp.adapter.Env.Timed {
		j.train.SetExchange(&qp.exchange)
	}
	if j.train.AckReq {
		s.asked = max(s.asked, s.next)
		qp.startTimer()
	}
	if qp.context != nil {
		qp.context.address(j.train, r)
	}
	j.request, j.round = r, s.round
	o.charge(j)
	j.submit()
	if qp.config.Type != RC {
		qp.advance(s.next)
	}
}

func (qp *QP) sendRequest(j *job) {
	switch {
	case j.round != qp.req.round:
	case j.Failed:
		qp.spoil(j.request, LocalProtectionError, "could not be read from memory: "+j.describeFailure())
		if qp.config.Type == RC && j.request.end > qp.req.acked {
			// Earlier requests go again and end as they deserve. Then this one fails.
			qp.rewind()
		} else {
			qp.req.round++
			qp.failSend()
		}
	default:
		qp.req.ahead.apply(j)
		j.send()
	}
}
