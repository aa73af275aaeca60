package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
)

// takeResponse handles an ACK, a NAK, or the response to a read or an atomic operation, and frees t.
func (qp *QP) takeResponse(t *link.Train) {
	s := &qp.req
	ahead := t.PSN.Since(s.psn(s.acked))
	if uint64(ahead) >= s.sent-s.acked {
		known := s.psn(s.acked).Since(t.PSN)
		if known >= t.Count || s.sent == s.acked {
			t.Free()
			return
		}
		t.Split(known).Free()
		ahead = 0
	}
	sequence, plain := s.acked+uint64(ahead), t.Opcode.Operation() == wire.Acknowledge
	syndrome, counts := t.Syndrome, t.Opcode.Has(wire.HasAETH) && t.Count == 1
	if plain && syndrome.Kind() == wire.ACK {
		sequence++
	}
	switch {
	case !qp.acknowledge(sequence):
		if !t.Adaptive || !qp.keepEarlyResponse(t) {
			t.Free()
			qp.missResponse()
		}
		return
	case !plain:
		qp.placeResponse(t)
	case syndrome.Kind() != wire.ACK:
		t.Free()
		qp.takeNAK(syndrome)
		return
	default:
		t.Free()
	}
	if counts {
		n, limited := syndrome.Credits()
		s.credit, s.limited = s.received+uint32(n), limited
	}
}

// missResponse sends again, because a later response has come and the one that is due has not.
func (qp *QP) missResponse() {
	qp.port.AddHW(node.ImpliedNAKs, 1)
	qp.retryOnce("a response was lost: a later one came first")
}

// acknowledge ends the packets before a sequence number. It stops, and reports false,
// at a request that still lacks its response.
func (qp *QP) acknowledge(sequence uint64) bool {
	for s := &qp.req; s.acked < sequence; {
		if s.head.needsResponse {
			return false
		}
		qp.advance(min(sequence, s.head.end))
	}
	return true
}

// advance ends the oldest request's packets before a sequence number.
func (qp *QP) advance(sequence uint64) {
	s := &qp.req
	if s.head == nil || sequence <= s.acked {
		return
	}
	s.acked, s.next = sequence, max(s.next, sequence)
	s.retries = retries{inRNRWait: s.inRNRWait, progressed: true}
	if sequence == s.head.end {
		if s.head.status != Success {
			qp.failSend()
			return
		}
		qp.retire()
		qp.checkDrained()
	}
	if s.blocked {
		s.blocked = false
		qp.wake()
	}
}

// placeResponse places a response that starts at the oldest packet outstanding.
func (qp *QP) placeResponse(t *link.Train) {
	s := &qp.req
	r := s.head
	if r == nil {
		t.Free()
		return
	}
	j := qp.newJob((*QP).placedResponse)
	j.train, j.request = t, r
	offset, count := int(s.acked-r.start)*qp.mtu, uint64(t.Count)
	data, n, isAtomic := t.Payload(), t.Len, r.Op.IsAtomic()
	if isAtomic {
		data, n = appendResult(j.small[:0], t.Original, r.length), r.length
	}
	if offset == 0 {
		s.held.n = 0
	}
	var problem string
	status := LocalProtectionError
	switch want := min(t.Count*qp.mtu, r.length-offset); {
	case !r.needsResponse || isAtomic != t.Opcode.Has(wire.HasAtomicAckETH):
		status, problem = BadResponse, fmt.Sprintf("was answered by %v", t.Opcode)
	case n != want || count > r.end-s.acked:
		status, problem = BadResponse, fmt.Sprintf("was answered with %d bytes where %d were due: do both ends have the same path MTU?", n, want)
	default:
		problem = qp.protection().resolve(j, r.SGEs, offset-s.held.n, s.held.n+n, LocalWrite)
	}
	if problem != "" {
		j.discard()
		qp.failOldest(status, problem)
		return
	}
	if !isAtomic && n == r.length && n <= qp.config.SendScatter && (r.Flags&Signaled != 0 || qp.config.SignalAll) {
		r.Data, r.scattered = append(r.Data[:0], data...), true
		j.discard()
	} else {
		s.held.submit(j, data, offset+n == r.length || t.Adaptive || s.early != nil)
	}
	qp.advance(s.acked + count)
}

func (qp *QP) placedResponse(j *job) {
	if j.Failed {
		if j.request.status == Flushed {
			j.request.status = Success
		}
		qp.markFailed(j.request, LocalProtectionError, "could not be written to memory: "+j.describeFailure())
		qp.failSend()
	}
}

// takeNAK acts on a NAK for the oldest packet outstanding.
func (qp *QP) takeNAK(syndrome wire.Syndrome) {
	peer := fmt.Sprintf("QP %#x at LID %d", uint32(qp.attr.DestQP), qp.attr.Path.DLID)
	switch {
	case qp.req.head == nil:
	case syndrome.Kind() == wire.RNRNAK:
		qp.port.AddHW(node.RNRNAKs, 1)
		qp.waitAfterRNR(syndrome)
	case syndrome == wire.NAKSequence:
		qp.port.AddHW(node.SequenceNAKs, 1)
		qp.retryOnce("the peer missed a packet")
	case syndrome == wire.NAKInvalidRequest:
		qp.failOldest(RemoteInvalidRequest, "was turned down as invalid by "+peer)
	case syndrome == wire.NAKRemoteAccess:
		qp.failOldest(RemoteAccessError, "was denied access by "+peer)
	case syndrome == wire.NAKRemoteOperation:
		qp.failOldest(RemoteOperationError, "could not be carried out by "+peer)
	case syndrome == wire.NAKInvalidRDRequest && qp.xrc == XRCSend:
		// Libibverbs has no status for the architecture's XRC violation. A ConnectX gives this one.
		qp.failOldest(RemoteInvalidRequest, fmt.Sprintf("names SRQ %#x, which is not in the XRC domain of %s", qp.req.head.RemoteSRQ, peer))
	case syndrome == wire.NAKInvalidRDRequest:
		qp.failOldest(RemoteInvalidRDRequest, "was turned down by "+peer)
	default:
		qp.failOldest(BadResponse, fmt.Sprintf("was answered with the unknown syndrome %#x", uint8(syndrome)))
	}
}

// failOldest fails the oldest request.
func (qp *QP) failOldest(status Status, problem string) {
	qp.markFailed(qp.req.head, status, problem)
	qp.failSend()
}
