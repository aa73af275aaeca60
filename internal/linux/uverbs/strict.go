//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	// holdTime is how long a strict fabric leaves a send buffer unread, as hardware might.
	holdTime = 200 * clock.Microsecond
)

func (c *Context) isStrict() bool { return c.Adapter.Env.Strict }

// callerOf returns the stack of a thread that is in a call, in a strict fabric. It is called without the lock.
func (c *Context) callerOf(call *supervisor.Call) *finding.Stack {
	if !c.isStrict() {
		return nil
	}
	return call.Stack()
}

// A cqLoad is what a CQ may be given at once. It counts the sizes that the program
// asked for, because hardware may grant no more.
type cqLoad struct {
	size, queued int
	// shared counts the QPs that bring each SRQ's requests to the CQ.
	shared map[*SRQ]int
	warned bool
}

func (l *cqLoad) total() int {
	total := l.queued
	for srq := range l.shared {
		total += srq.asked
	}
	return total
}

// A strictQP looks for misuse of one QP, and gives each warning once. It stands between the
// send ring and the adapter, and holds requests back for a moment. The methods that the QP's
// lifetime calls accept nil.
type strictQP struct {
	q               *QP
	queue           adapter.SendQueue
	sends, receives int
	// held has the requests that were taken from queue. The adapter may have the first released of them.
	held        []adapter.SendWR
	released    int
	timer       clock.Timer
	unsignalled int

	buffers sendBuffers

	warnedOfSignals bool
}

func (s *strictQP) start(asked *abi.UverbsQPCap) {
	if s == nil {
		return
	}
	q := s.q
	s.sends, s.receives = int(asked.MaxSendWR), int(asked.MaxRecvWR)
	s.timer.Fire = s.release
	s.load(1)
	q.SendCQ.checkLoad(q.Number(), "its CQ")
	q.RecvCQ.checkLoad(q.Number(), "its CQ")
}

func (cq *CQ) checkLoad(qp wire.QPN, name string) {
	if l := &cq.load; l.total() > l.size && !l.warned {
		l.warned = true
		f := cq.context.Adapter.Finding(finding.CQTooSmall, nil, "%s can overrun: the CQ was made for %d completions, and its queues for %d requests", name, l.size, l.total())
		f.QP, f.Related = qp, []finding.Site{cq.Site()}
		cq.context.Adapter.Env.Report(f)
	}
}

// load adds the QP's queues to its CQs, or with -1 takes them away.
func (s *strictQP) load(sign int) {
	q, recv := s.q, &s.q.RecvCQ.load
	q.SendCQ.load.queued += sign * s.sends
	if q.srq == nil {
		recv.queued += sign * s.receives
		return
	}
	if recv.shared == nil {
		recv.shared = map[*SRQ]int{}
	}
	if recv.shared[q.srq] += sign; recv.shared[q.srq] == 0 {
		delete(recv.shared, q.srq)
	}
}

func (s *strictQP) stop() {
	if s != nil {
		s.load(-1)
		s.buffers.reset()
		s.q.context.Adapter.Env.Clock.Stop(&s.timer)
	}
}

// hold takes the requests that a doorbell has announced, and has them released a little later.
func (s *strictQP) hold() {
	q, c := s.q, s.q.context
	for {
		var wr adapter.SendWR
		if len(s.held) > adapter.MaxWR || !s.queue.Next(&wr) {
			break
		}
		s.held = append(s.held, wr)
		s.buffers.posted(q, &wr)
		if s.unsignalled++; q.signalAll || wr.Flags&adapter.Signaled != 0 {
			s.unsignalled = 0
		}
		if s.unsignalled >= q.Rings.SendCapacity() && !s.warnedOfSignals {
			s.warnedOfSignals = true
			q.Report(finding.SendQueueOverflow, wr.Posted, "%d unsignalled requests in a row fill the send queue: hardware frees their slots only at a later completion", s.unsignalled)
		}
	}
	if !s.timer.IsSet() {
		c.Adapter.Env.Clock.After(&s.timer, holdTime)
	}
}

// release gives the adapter the requests that were held.
func (s *strictQP) release() {
	if s == nil {
		return
	}
	s.released = len(s.held)
	s.q.QP.Doorbell()
}

// Next implements adapter.SendQueue.
func (s *strictQP) Next(wr *adapter.SendWR) bool {
	if s.released == 0 {
		return false
	}
	sges, data := append(wr.SGEs, s.held[0].SGEs...), append(wr.Data, s.held[0].Data...) //nolint:gocritic // they go back into wr
	*wr = s.held[0]
	wr.SGEs, wr.Data = sges, data
	s.held, s.released = s.held[1:], s.released-1
	s.buffers.taken(s.q)
	return true
}

// Retire implements adapter.SendQueue.
func (s *strictQP) Retire() {
	s.buffers.retired(s.q)
	s.queue.Retire()
}

// Reset implements adapter.SendQueue.
func (s *strictQP) Reset() {
	s.held, s.released = nil, 0
	s.buffers.reset()
	s.queue.Reset()
}
