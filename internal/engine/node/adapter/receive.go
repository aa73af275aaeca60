package adapter

import (
	"fmt"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// pullReceive makes the next receive request the current one, and reports whether there is one.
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

// rejectMalformed rejects t, because its receive request could not be read.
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

// received returns the job that completes the current receive request, for a message that t ends.
func (qp *QP) received(t *link.Train, completionOp CompletionOp, length int) *job {
	j := qp.newReceiveJob()
	c := &j.wc
	*c = Completion{}
	c.Note = t.Note
	c.ID, c.QP, c.Op, c.Len, c.Solicited = qp.resp.recv.ID, qp.owner(), completionOp, uint32(length), t.Solicited
	c.SrcQP, c.SLID, c.SL, c.PathBits = qp.attr.DestQP, t.SLID, t.SL, qp.port.PathBits(t.DLID)
	c.PKeyIndex, c.Port, c.Ethertype = qp.attr.Path.PKeyIndex, uint8(qp.port.Number), t.Ethertype
	if t.Last.Has(wire.HasDETH) {
		c.SrcQP = t.SrcQP
	} else if t.Last.Has(wire.HasXRCETH) {
		c.SRQ, c.SrcQP = qp.resp.srq, wire.QPN(qp.resp.srq.number)
	}
	if t.Last.Has(wire.HasImm) {
		c.Flags, c.Imm = WithImm, t.Imm
	} else if t.Last.Has(wire.HasIETH) {
		c.Flags, c.Imm = WithInvalidate, t.Imm
	}
	qp.resp.hasRecv = false
	return j
}

// failReceive completes the current receive request with an error.
func (qp *QP) failReceive(status Status) {
	j := qp.newReceiveJob()
	j.wc = Completion{ID: qp.resp.recv.ID, QP: qp.owner(), SRQ: qp.resp.srq, Op: DidRecv, Status: status}
	qp.resp.hasRecv = false
	j.submit()
}

func (qp *QP) newReceiveJob() *job {
	j := qp.newJob((*QP).completeReceive)
	j.attempt = qp.owner().epoch
	return j
}

func (qp *QP) completeReceive(j *job) {
	if r := &qp.resp; r.forcedStatus != Success {
		j.wc.Status, r.forcedStatus = r.forcedStatus, Flushed
	}
	switch owner, srq := j.wc.QP, j.wc.SRQ; {
	case owner.epoch != j.attempt:
	case srq == nil:
		owner.config.RecvCQ.push(&j.wc)
	case !srq.destroyed:
		srq.cq.push(&j.wc)
	}
}

// notReady rejects a message for which there is no receive request.
func (qp *QP) notReady(t *link.Train) {
	qp.port.AddHW(node.OutOfBuffer, 1)
	if qp.config.Type != RC {
		qp.resp.midMessage = 0
		qp.drop(t, why.NoReceiver, "a message from LID %d was lost, because no receive request was posted", t.SLID)
		return
	}
	qp.explain(why.NAK, "receiver not ready: a message from LID %d arrived with no receive request posted", t.SLID)
	qp.sendRNRNAK(t)
}

// sendRNRNAK asks for t again later, and frees it.
func (qp *QP) sendRNRNAK(t *link.Train) {
	qp.resp.sentNAK = true
	qp.reply(reply{op: wire.Acknowledge, psn: t.PSN, syndrome: wire.RNRNAK | wire.Syndrome(qp.attr.MinRNRTimer)})
	t.Free()
}

// rejectSend fails the current receive request, which cannot take t, and the QP with it.
func (qp *QP) rejectSend(t *link.Train, status Status, problem string) {
	qp.explainFailure(qp.resp.recv.Posted, qp.resp.recv.SGEs, fmt.Sprintf("a receive request %s (%v)", problem, status))
	syndrome := wire.NAKRemoteOperation
	if status == LocalLengthError {
		syndrome = wire.NAKInvalidRequest
	}
	psn := t.PSN
	t.Free()
	qp.failReceive(status)
	if qp.config.Type == RC {
		qp.sendFatalNAK(psn, syndrome, noEvent)
	}
	if qp.config.Type != RC || qp.context != nil {
		qp.owner().enterError(noEvent)
	}
}

// reject responds to a request with a fatal NAK. An unreliable connection only loses the message.
func (qp *QP) reject(t *link.Train, syndrome wire.Syndrome, problem string) {
	if qp.config.Type != RC {
		qp.resp.midMessage = 0
		qp.drop(t, why.Rejected, "%s", problem)
		return
	}
	qp.explain(why.NAK, "%s", problem)
	event, psn := EventQPRequestError, t.PSN
	if syndrome == wire.NAKRemoteAccess || syndrome == wire.NAKInvalidRDRequest {
		event = EventQPAccessError
		qp.port.AddHW(node.ResponderAccessErrors, 1)
	}
	t.Free()
	qp.sendFatalNAK(psn, syndrome, event)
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

// copyFailed stops the responder at a copy that met a bad address. The ACKs and completions
// that are queued behind that copy were made as if it would succeed, so they are cancelled.
func (qp *QP) copyFailed(j *job, status Status, syndrome wire.Syndrome, what string) {
	r := &qp.resp
	if r.failed && (qp.config.Type != RC || j.psn.Sub(r.failedAt) >= 0) {
		return
	}
	r.failed, r.failedAt, r.forcedStatus = true, j.psn, status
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
	qp.sendFatalNAK(j.psn, syndrome, event)
}
