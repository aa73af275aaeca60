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
	// head and tail are the ends of the list of requests under way. Cursor is the request that has packet next, if any.
	head, tail, cursor *request

	firstPSN wire.PSN
	// These are sequence numbers. The packets before acked are acknowledged, those before sent have
	// been sent at least once, and those before assigned belong to a request. Next is the one to send now.
	acked, next, sent, assigned uint64
	// ackRequested follows the last packet that asked for an ACK or a response.
	ackRequested uint64
	// probe must be acknowledged before more is sent, when the peer has offered no credits.
	probe uint64

	// These are running counts of the requests that use one of the peer's receive requests: receives
	// of those loaded, and received of those done. If limited is set, the peer has room up to credit.
	receives, received, credit uint32
	limited                    bool
	// reads counts the requests that await a response.
	reads int
	// unsignalled counts the requests that have followed the last signalled one.
	unsignalled int
	// attempt changes when sending starts over. Trains that an earlier attempt is still fetching are not sent.
	attempt uint32
	// blocked is set if a response may let more be sent.
	blocked bool
	// failed is set once an error has been reported. What follows it is flushed.
	failed bool
	// ahead is for the payload that is sent, and held for the responses to reads.
	ahead readAhead
	held  heldBack
	// early is nil unless responses wait for one that they have overtaken.
	early *reorderBuffer

	timer clock.Timer
	retries
}

func (s *requester) psn(sequence uint64) wire.PSN {
	return (s.firstPSN + wire.PSN(sequence)) & wire.PSNMask
}

// emit makes the requester's next train, and reports whether it may have more.
func (qp *QP) emit(sched *scheduler) bool {
	s, state := &qp.req, qp.attr.State
	if state != RTS && state != SQD || s.inRNRWait {
		return false
	}
	r := s.cursor
	if r == nil && state == RTS {
		r = qp.load()
	}
	switch {
	case r == nil:
		return false
	case qp.chaos != nil && !r.begun && qp.chaos.holdsBack(r):
		return false
	case !qp.canSend(r):
		s.blocked = true
		return false
	case r.status != Success:
		qp.failSend()
		return false
	case r.local:
		return qp.runLocal(r)
	case !qp.config.Type.isConnected():
		qp.emitDatagram(sched, r)
	case r.needsResponse:
		qp.emitReadOrAtomic(sched, r)
	default:
		qp.emitData(sched, r)
	}
	return true
}

// canSend reports whether r's next step can be taken now. If so, it marks r as begun.
func (qp *QP) canSend(r *request) bool {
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
	case r.needsResponse:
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
	switch r.Op {
	case OpBind:
		problem = qp.bind(&r.Bind)
	case OpLocalInvalidate:
		status, problem = LocalQPOperationError, qp.invalidate(r.Imm)
	default:
	}
	if problem != "" {
		qp.markFailed(r, status, "failed: "+problem)
		qp.failSend()
		return false
	}
	qp.retire()
	return true
}

// emitData sends the next packets of a send or a write.
func (qp *QP) emitData(sched *scheduler, r *request) {
	s := &qp.req
	at, packets, count := int(s.next-r.start), int(r.end-r.start), 1
	askAck := true
	if packets > 1 {
		chunk := chunkLen / qp.mtu
		count = min(packets-at, chunk-at%chunk, qp.longestTrain(sched, r.length/qp.mtu-at))
		askAck = at+count == packets || (at+count)%chunk == 0
	}
	// The peer may have no receive request. So send only up to the packet that needs one, and wait for its ACK.
	if r.takesReceive && s.limited && int32(r.receives-s.credit) > 0 {
		if r.Op != OpWriteImm && at == 0 {
			count, askAck, s.probe = 1, true, s.next+1
		} else if r.Op == OpWriteImm && at+count == packets {
			s.probe = r.end
		}
	}
	t := qp.newTrain(r.opcode(at, packets), s.psn(s.next))
	t.AckReq = askAck && qp.config.Type == RC
	t.Solicited = r.Flags&Solicited != 0 && r.takesReceive && at+count == packets
	t.VA, t.RKey, t.DMALen, t.Imm = r.RemoteAddr, r.RKey, uint32(r.length), r.Imm
	offset := at * qp.mtu
	qp.fetchAndSend(sched, r, t, offset, min(count*qp.mtu, r.length-offset), count, qp.transport|r.opcode(at+count-1, packets))
}

// longestTrain returns the most packets for the next train, when so many of the full MTU are left.
func (qp *QP) longestTrain(sched *scheduler, full int) int {
	env := qp.adapter.Env
	if !env.TimedTrains || qp.config.Type != RC || sched.head != nil {
		return env.MaxTrain
	}
	return max(min(full, env.TimedTrainLength(&qp.exchange)), 1)
}

// fetchAndSend gives t n bytes of r from offset on, and sends it when they are fetched.
func (qp *QP) fetchAndSend(sched *scheduler, r *request, t *link.Train, offset, n, count int, last wire.Opcode) {
	j := qp.newJob((*QP).sendRequest)
	j.train, t.Note = t, r.note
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
		qp.markFailed(r, LocalProtectionError, problem)
		return
	}
	qp.submitTrain(sched, r, j, count)
}

// emitReadOrAtomic sends a request that needs more than an ACK.
func (qp *QP) emitReadOrAtomic(sched *scheduler, r *request) {
	s := &qp.req
	offset := int(s.next-r.start) * qp.mtu
	t := qp.newTrain(r.only, s.psn(s.next))
	t.AckReq, t.Note = true, r.note
	t.VA, t.RKey, t.DMALen = r.RemoteAddr+uint64(offset), r.RKey, uint32(r.length-offset)
	t.Compare, t.SwapAdd = r.Compare, r.SwapAdd
	switch r.Op {
	case OpAtomicWrite:
		var word [wordLen]byte
		binary.NativeEndian.PutUint64(word[:], r.SwapAdd)
		t.DMALen = wordLen
		t.LoadCopy(word[:])
	case OpMaskedCompareSwap, OpMaskedFetchAdd:
		loadMasks(t, r)
	case OpFlush:
		t.DMALen, t.Placement, t.Selectivity = r.FlushLen, r.Placement, r.Selectivity
		t.Load(nil, 0)
	default:
		t.Load(nil, 0)
	}
	j := qp.newJob((*QP).sendRequest)
	j.train = t
	qp.submitTrain(sched, r, j, int(r.end-s.next))
}

// submitTrain submits the job for a train that uses up the given count of sequence numbers.
func (qp *QP) submitTrain(sched *scheduler, r *request, j *job, numbers int) {
	s := &qp.req
	s.next += uint64(numbers)
	s.sent = max(s.sent, s.next)
	if s.next == r.end {
		s.cursor = r.next
	}
	switch env := qp.adapter.Env; {
	case qp.config.Type != RC:
	case env.TimedTrains:
		j.train.JoinTimed(&qp.exchange)
	case !env.Timed:
		j.train.SetExchange(&qp.exchange)
	}
	if j.train.AckReq {
		s.ackRequested = max(s.ackRequested, s.next)
		qp.startTimer()
	}
	j.train.SRQ = r.RemoteSRQ
	if qp.context != nil {
		qp.context.address(j.train, r)
	}
	j.request, j.attempt = r, s.attempt
	sched.reserve(j)
	j.submit()
	if qp.config.Type != RC {
		qp.advance(s.next)
	}
}

func (qp *QP) sendRequest(j *job) {
	switch {
	case j.attempt != qp.req.attempt:
	case j.Failed:
		qp.markFailed(j.request, LocalProtectionError, "could not be read from memory: "+j.describeFailure())
		if qp.config.Type == RC && j.request.end > qp.req.acked {
			// Earlier requests are sent again, and complete with their own status. Then this one fails.
			qp.rewind()
		} else {
			qp.req.attempt++
			qp.failSend()
		}
	default:
		qp.req.ahead.apply(j)
		j.send()
	}
}
