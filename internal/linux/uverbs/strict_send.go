//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/plural"
)

// A strictQP stands between a QP's send ring and the adapter. The methods that the QP's lifetime calls accept nil.
type strictQP struct {
	q     *QP
	queue adapter.SendQueue
	asked abi.UverbsQPCap
	// receives is nil if the QP has an SRQ.
	receives *strictReceives
	buffers  sendBuffers
	reported reported

	// poster is where a thread is posting now, and posters how many are.
	poster  *finding.Stack
	posters int
	hold    hold
	// unfinished has the place of each request that the adapter has not finished, and finished that of the last one that it has.
	unfinished []*finding.Stack
	finished   *finding.Stack
	// A request that is finished keeps its slot. Uncovered counts those that no completion follows yet.
	uncovered int
	receipts  receipts
	// unsignalled counts the requests since the last that was signalled, if any was.
	unsignalled   int
	everSignalled bool
	// latest is the place of the newest request.
	latest *finding.Stack
	// answered is set if a message has been received since.
	answered bool
	// sentUpTo and receivedUpTo are the positions in the CQs after the QP's last completions.
	sentUpTo, receivedUpTo uint64
}

// newStrictQP puts checkers in place of the queues of config.
func newStrictQP(q *QP, config *adapter.QPConfig, asked *abi.UverbsQPCap) *strictQP {
	s := &strictQP{q: q, queue: config.Send, asked: *asked}
	if config.Send = s; q.srq == nil {
		s.receives = &strictReceives{RecvQueue: config.Recv, requests: int(asked.MaxRecvWR), sges: int(asked.MaxRecvSGE), report: s.report}
		config.Recv = s.receives
	}
	return s
}

func (s *strictQP) start() {
	if s == nil {
		return
	}
	q := s.q
	s.load(1)
	q.SendCQ.checkLoad(q.Number(), "its CQ")
	q.RecvCQ.checkLoad(q.Number(), "its CQ")
}

func (s *strictQP) stop() {
	if s != nil {
		s.load(-1)
		s.forgetRequests()
	}
}

func (s *strictQP) report(kind *finding.Kind, at *finding.Stack, format string, args ...any) {
	if s.reported.first(kind) {
		s.q.Report(kind, at, format, args...)
	}
}

// BeginPost says that the requests of the next doorbell are posted from a place. EndPost follows it. They are for a strict fabric.
func (q *QP) BeginPost(at *finding.Stack) {
	q.strict.poster = at
	q.strict.posters++
}

// EndPost follows BeginPost.
func (q *QP) EndPost() {
	if q.strict.posters--; q.strict.posters == 0 {
		q.strict.poster = nil
	}
}

// doorbell takes and checks the requests that a doorbell has announced.
func (s *strictQP) doorbell() {
	for len(s.hold.requests) <= adapter.MaxWR {
		wr := adapter.SendWR{Posted: s.poster}
		if !s.queue.Next(&wr) {
			break
		}
		s.hold.requests, s.unfinished, s.latest = append(s.hold.requests, wr), append(s.unfinished, wr.Posted), wr.Posted
		s.answered = false
		s.buffers.posted(s.q, &wr)
		s.checkSize(&wr)
		s.checkDepth(&wr)
	}
	s.holdOrRelease()
}

func (s *strictQP) checkSize(wr *adapter.SendWR) {
	c := s.q.context
	if !c.provider.heldToConnectX {
		return // the mlx5 provider checks sizes itself
	}
	inline := 0
	if wr.Flags&adapter.Inline != 0 {
		inline = len(wr.Data)
	}
	s.reportSize(wr.Posted, len(wr.SGEs), inline)
	if wr.Op == adapter.OpFlush || wr.Op == adapter.OpAtomicWrite {
		s.report(finding.OverLimit, wr.Posted, "a ConnectX-6 has no %v operation", wr.Op)
	}
}

// reportSize reports whether a request is larger than the QP was made for.
func (s *strictQP) reportSize(at *finding.Stack, sges, inline int) (tooLarge bool) {
	switch {
	case sges > int(s.asked.MaxSendSGE):
		s.report(finding.RequestTooLarge, at, "a send request has %s, and the QP's max_send_sge is %d", plural.Count(sges, "SGE"), s.asked.MaxSendSGE)
	case inline > int(s.asked.MaxInlineData):
		s.report(finding.RequestTooLarge, at, "a send request has %s, and the QP's max_inline_data is %d", plural.Count(inline, "inline byte"), s.asked.MaxInlineData)
	default:
		return false
	}
	return true
}

func (s *strictQP) checkDepth(wr *adapter.SendWR) {
	if s.unsignalled++; s.q.signalAll || wr.Flags&adapter.Signaled != 0 {
		s.unsignalled, s.everSignalled = 0, true
	}
	depth := int(s.asked.MaxSendWR)
	switch {
	case wr.Posted == nil:
		// It may come from a program that writes the ring itself, and so knows its true size.
		if s.unsignalled >= s.q.Rings.SendCapacity() {
			s.reportDepth(nil, s.unsignalled)
		}
	case s.outstanding() > depth:
		if s.receipts.forgetPolled(); s.outstanding() > depth {
			s.reportDepth(wr.Posted, s.outstanding())
		}
	}
}

// outstanding counts the requests whose slots are not known to be free.
func (s *strictQP) outstanding() int { return len(s.unfinished) + s.uncovered + s.receipts.slots }

func (s *strictQP) reportDepth(at *finding.Stack, n int) {
	reason := "their completions have not been polled"
	if s.unsignalled >= int(s.asked.MaxSendWR) {
		reason = "they are unsignalled, so no completion will free their slots"
	}
	s.report(finding.SendQueueOverflow, at, "the send queue was made for %s, and %d are outstanding: %s", plural.Count(int(s.asked.MaxSendWR), "request"), n, reason)
}

// Retire implements adapter.SendQueue.
func (s *strictQP) Retire() {
	s.finished, s.unfinished = s.unfinished[0], s.unfinished[1:]
	s.uncovered++
	s.buffers.retired()
	s.queue.Retire()
}

// completed follows Retire if the request has a completion, which is the newest in the send CQ.
func (s *strictQP) completed() {
	s.sentUpTo = s.q.SendCQ.strict.pushed
	s.receipts.add(s.q.SendCQ, s.uncovered, int(s.asked.MaxSendWR))
	s.uncovered = 0
}

// Reset implements adapter.SendQueue.
func (s *strictQP) Reset() {
	s.forgetRequests()
	s.queue.Reset()
}

func (s *strictQP) forgetRequests() {
	s.hold.requests, s.hold.released = nil, 0
	s.unfinished, s.uncovered, s.unsignalled, s.receipts = nil, 0, 0, receipts{}
	s.buffers.reset()
}
