package adapter

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// pullReceive takes the next receive request in hand, if there is one.
func (qp *QP) pullReceive() bool {
	r := &qp.resp
	r.recv = RecvWR{SGEs: r.recv.SGEs[:0]}
	r.hasRecv = qp.takeReceive(&r.recv)
	r.room = totalLen(r.recv.SGEs)
	return r.hasRecv
}

func (qp *QP) takeReceive(wr *RecvWR) bool {
	if srq := qp.config.SRQ; srq != nil {
		return srq.take(wr)
	}
	return qp.config.Recv.Take(wr)
}

// receivePD returns the domain that the keys of receive requests are in.
func (qp *QP) receivePD() *PD {
	if srq := qp.owner().config.SRQ; srq != nil {
		return srq.pd
	}
	return qp.pd
}

// rejectMalformed turns down t, because its receive request could not be read.
func (qp *QP) rejectMalformed(t *link.Train) {
	qp.rejectSend(t, LocalQPOperationError, "is malformed: "+qp.resp.recv.Malformed)
}

// credits returns the syndrome of an ACK.
func (qp *QP) credits() wire.Syndrome {
	if qp.config.SRQ != nil || qp.config.NoCredits || qp.context != nil {
		return wire.ACKNoCredits
	}
	return wire.ACKWithCredits(qp.config.Recv.Len())
}

// received returns the job that completes the request in hand, for a message that t ends.
func (qp *QP) received(t *link.Train, did CompletionOp, length int) *job {
	j := qp.newReceiveJob()
	c := &j.wc
	*c = Completion{}
	c.ID, c.QP, c.Op, c.Len, c.Solicited = qp.resp.recv.ID, qp.owner(), did, uint32(length), t.Solicited
	c.SrcQP, c.SLID, c.SL, c.PathBits = qp.attr.DestQP, t.SLID, t.SL, qp.port.PathBits(t.DLID)
	c.PKeyIndex, c.Port, c.Ethertype = qp.attr.Path.PKeyIndex, uint8(qp.port.Number), t.Ethertype
	if t.Last.Has(wire.HasDETH) {
		c.SrcQP = t.SrcQP
	}
	if t.Last.Has(wire.HasImm) {
		c.Flags, c.Imm = WithImm, t.Imm
	} else if t.Last.Has(wire.HasIETH) {
		c.Flags, c.Imm = WithInvalidate, t.Imm
	}
	qp.resp.hasRecv = false
	return j
}

// failReceive completes the request in hand with an error.
func (qp *QP) failReceive(status Status) {
	j := qp.newReceiveJob()
	j.wc = Completion{ID: qp.resp.recv.ID, QP: qp.owner(), Op: DidRecv, Status: status}
	qp.resp.hasRecv = false
	j.submit()
}

func (qp *QP) newReceiveJob() *job {
	j := qp.newJob((*QP).completeReceive)
	j.round = qp.owner().epoch
	return j
}

func (qp *QP) completeReceive(j *job) {
	if r := &qp.resp; r.poison != Success {
		j.wc.Status, r.poison = r.poison, Flushed
	}
	if owner := j.wc.QP; owner.epoch == j.round {
		owner.config.RecvCQ.push(&j.wc)
	}
}

// notReady turns down a message for which there is no receive request.
func (qp *QP) notReady(t *link.Train) {
	if qp.config.Type != RC {
		qp.resp.within = 0
		qp.drop(t, why.NoReceiver, "a message from LID %d was lost, because no receive request was posted", t.SLID)
		return
	}
	qp.resp.nakked = true
	qp.explain(why.NAK, "receiver not ready: a message from LID %d arrived with no receive request posted", t.SLID)
	qp.reply(reply{op: wire.Acknowledge, psn: t.PSN, syndrome: wire.RNRNAK | wire.Syndrome(qp.attr.MinRNRTimer)})
	t.Free()
}

// rejectSend fails the request in hand, which cannot take t, and the QP with it.
func (qp *QP) rejectSend(t *link.Train, status Status, problem string) {
	qp.explain(why.Failure, "a receive request %s (%v)", problem, status)
	syndrome := wire.NAKRemoteOperation
	if status == LocalLengthError {
		syndrome = wire.NAKInvalidRequest
	}
	psn := t.PSN
	t.Free()
	qp.failReceive(status)
	if qp.config.Type == RC {
		qp.doom(psn, syndrome, noEvent)
	}
	if qp.config.Type != RC || qp.context != nil {
		qp.owner().enterError(noEvent)
	}
}

// reject turns down a request. An unreliable connection loses only that message.
func (qp *QP) reject(t *link.Train, syndrome wire.Syndrome, problem string) {
	if qp.config.Type != RC {
		qp.resp.within = 0
		qp.drop(t, why.Rejected, "%s", problem)
		return
	}
	qp.explain(why.NAK, "%s", problem)
	event, psn := EventQPRequestError, t.PSN
	if syndrome == wire.NAKRemoteAccess {
		event = EventQPAccessError
	}
	t.Free()
	qp.doom(psn, syndrome, event)
}

func (qp *QP) placedSend(j *job) {
	if j.Failed {
		qp.copyFailed(j, LocalProtectionError, wire.NAKRemoteOperation, "a message could not be placed")
	}
}

func (qp *QP) placedWrite(j *job) {
	if j.Failed {
		qp.copyFailed(j, Flushed, wire.NAKRemoteAccess, "a remote access failed")
	}
}

// copyFailed stops the responder at a copy that met a bad address. The ACKs and
// completions that queue behind it took its success for granted, so they are voided.
func (qp *QP) copyFailed(j *job, status Status, syndrome wire.Syndrome, what string) {
	r := &qp.resp
	if r.failed && (qp.config.Type != RC || j.psn.Sub(r.failedAt) >= 0) {
		return
	}
	r.failed, r.failedAt, r.poison = true, j.psn, status
	qp.explain(why.Failure, "%s: %s", what, j.describeFailure())
	event := noEvent
	if status == Flushed {
		event = EventQPAccessError
	}
	if qp.config.Type != RC {
		qp.enterError(event)
		return
	}
	r.replies.truncate(qp, j.psn)
	qp.doom(j.psn, syndrome, event)
}
