package adapter

import (
	"github.com/softib/softib/internal/engine/wire"
)

// Progress says how far a QP has come with its requests. Hardware shows a program little of this.
type Progress struct {
	// Sends counts the send requests that are posted and not done, and Receives the receive
	// requests that wait in the QP or in its SRQ.
	Sends    int `json:"sends"`
	Receives int `json:"receives"`
	// Oldest names the operation of the first of Sends, if the adapter has begun it.
	Oldest string `json:"oldest,omitempty"`
	// Unsignalled counts the requests that have followed the last signalled one.
	Unsignalled int `json:"unsignalled"`
	// SendPSN is for the next new packet, UnackedPSN is the first that has no ACK, and RecvPSN is the next expected.
	SendPSN    wire.PSN `json:"send_psn"`
	UnackedPSN wire.PSN `json:"unacked_psn"`
	RecvPSN    wire.PSN `json:"recv_psn"`
	// Retries and RNRRetries count those since the last ACK.
	Retries    int `json:"retries"`
	RNRRetries int `json:"rnr_retries"`
	// Unanswered is set if an ACK is due, and neither it nor its request is on the way.
	Unanswered bool `json:"unanswered"`
}

// A ProgramQP is the Context of a QP that a program has made.
type ProgramQP interface {
	// Pid returns the program's process.
	Pid() int
	// Outstanding counts the send requests that are not done, with those that the adapter has not yet taken.
	Outstanding() int
}

// Progress returns the QP's.
func (qp *QP) Progress() Progress {
	s := &qp.req
	p := Progress{
		Unsignalled: s.unsignalled, SendPSN: s.psn(s.sent), UnackedPSN: s.psn(s.acked), RecvPSN: qp.resp.expected,
		Retries: int(s.tries), RNRRetries: int(s.rnrTries),
	}
	for r := s.head; r != nil; r = r.next {
		p.Sends++
	}
	if s.head != nil {
		p.Oldest, p.Unanswered = s.head.Op.String(), s.acked < s.ackRequested && !s.inRNRWait && !qp.inTransit()
	}
	if program, ok := qp.Context.(ProgramQP); ok {
		p.Sends = max(p.Sends, program.Outstanding())
	}
	switch c := &qp.config; {
	case qp.xrc != 0:
	case c.SRQ != nil:
		p.Receives = c.SRQ.Len()
	case c.Recv != nil:
		p.Receives = c.Recv.Len()
	}
	if qp.resp.hasRecv {
		p.Receives++
	}
	return p
}

// countSignal keeps the count of unsignalled requests.
func (qp *QP) countSignal(r *request) {
	if qp.req.unsignalled++; r.Flags&Signaled != 0 || qp.config.SignalAll {
		qp.req.unsignalled = 0
	}
}

// HasPeer reports whether the QP is of a connected service, and has been told of the other end.
func (qp *QP) HasPeer() bool {
	return qp.config.Type.isConnected() && qp.attr.State >= RTR && qp.attr.Path.DLID != 0
}

// Len returns how many receive requests wait in the SRQ.
func (s *SRQ) Len() int { return s.queue.Len() }

// Armed reports whether a completion would cause a notification, and whether it would have to be solicited.
func (cq *CQ) Armed() (armed, solicitedOnly bool) {
	return cq.armed != unarmed, cq.armed == armedSolicited
}

// Completed returns how many completions the CQ has been given.
func (cq *CQ) Completed() uint64 { return cq.completed }
