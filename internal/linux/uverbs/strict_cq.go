//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/plural"
)

// A cqLoad is what a CQ may be given at once.
type cqLoad struct {
	size, queued int
	// shared counts the QPs that bring each SRQ's requests to the CQ.
	shared map[*SRQ]int
}

func (l *cqLoad) total() int {
	total := l.queued
	for srq := range l.shared {
		total += srq.leastAsked()
	}
	return total
}

// leastAsked returns the fewest requests that the program can have asked room for.
// The mlx5 provider doubles the program's number, and rounds that up to a power of two.
func (s *SRQ) leastAsked() int {
	if s.context.provider.heldToConnectX {
		return s.asked
	}
	return s.asked / 4
}

// load adds the QP's queues to its CQs, or with -1 takes them away.
func (s *strictQP) load(sign int) {
	q, recv := s.q, &s.q.RecvCQ.load
	q.SendCQ.load.queued += sign * int(s.asked.MaxSendWR)
	if q.srq == nil {
		if s.asked.MaxRecvWR > 1 { // a program that never receives often asks for 1
			recv.queued += sign * int(s.asked.MaxRecvWR)
		}
		return
	}
	if recv.shared == nil {
		recv.shared = map[*SRQ]int{}
	}
	if recv.shared[q.srq] += sign; recv.shared[q.srq] == 0 {
		delete(recv.shared, q.srq)
	}
}

func (cq *CQ) checkLoad(qp wire.QPN, name string) {
	if l := &cq.load; l.total() > l.size && cq.strict.reported.first(finding.CQTooSmall) {
		f := cq.context.Adapter.Finding(finding.CQTooSmall, nil, "%s can overrun: the CQ was made for %s, and its queues for %d requests", name, plural.Count(l.size, "completion"), l.total())
		f.QP, f.Related = qp, []finding.Site{cq.Site()}
		cq.context.Adapter.Env.Report(f)
	}
}

// A strictCQ numbers the completions of a CQ from 1.
type strictCQ struct {
	// The program is known to have polled the first polled of the pushed completions.
	pushed, polled uint64
	released       bool
	reported       reported
	// stale is set while the CQ has, or had, completions of a QP that is gone. It is reported if the program polls again.
	stale *finding.Finding
}

// countPolled looks how far the program has polled.
func (cq *CQ) countPolled() uint64 {
	s := cq.strict
	if s.released {
		return s.pushed
	}
	s.polled = max(s.polled, s.pushed-min(uint64(cq.Ring.Unpolled()), s.pushed))
	return s.polled
}

// checkCompletion is called before a completion goes into the ring.
func (cq *CQ) checkCompletion(c *adapter.Completion) {
	s := cq.strict
	if s.pushed-s.polled >= uint64(cq.load.size) {
		cq.countPolled()
	}
	s.pushed++
	posted := cq.giveReceipt(c)
	if held := s.pushed - s.polled; held > uint64(cq.load.size) && !cq.ignoreOverrun && s.reported.first(finding.CQOverrun) {
		f := c.QP.Finding(finding.CQOverrun, posted, "its CQ was made for %s, and %d wait to be polled", plural.Count(cq.load.size, "completion"), held)
		f.Related = append([]finding.Site{cq.Site()}, f.Related...)
		cq.context.Adapter.Env.Report(f)
	}
}

// giveReceipt tells the queue of a request that its completion is the newest, and returns where it was posted.
func (cq *CQ) giveReceipt(c *adapter.Completion) *finding.Stack {
	var receives *strictReceives
	if c.SRQ != nil {
		receives = c.SRQ.Context.(*SRQ).strict
	} else {
		q := c.QP.Context.(*QP)
		if c.Op < adapter.DidRecv {
			q.strict.completed()
			return q.strict.finished
		}
		q.strict.receivedUpTo, q.strict.answered = cq.strict.pushed, true
		if receives = q.strict.receives; q.srq != nil {
			receives = q.srq.strict
		}
	}
	receives.receipts.add(cq, 1, receives.requests)
	return receives.latest
}

// receipts are the completions of one work queue that the program may not have polled.
type receipts struct {
	list []receipt
	// slots counts the requests that they stand for.
	slots int
}

type receipt struct {
	cq     *CQ
	number uint64
	slots  int
}

// add is for the newest completion of a CQ. It frees so many slots of a queue that has a depth.
func (r *receipts) add(cq *CQ, slots, depth int) {
	if len(r.list) > 2*depth {
		r.forgetPolled()
	}
	if !cq.ignoreOverrun && len(r.list) <= 2*depth { // or the program need not say how far it has polled, or is far over already
		r.list, r.slots = append(r.list, receipt{cq, cq.strict.pushed, slots}), r.slots+slots
	}
}

func (r *receipts) forgetPolled() {
	var (
		last   *CQ
		polled uint64
	)
	r.list = slices.DeleteFunc(r.list, func(x receipt) bool {
		if x.cq != last {
			last, polled = x.cq, x.cq.countPolled()
			if polled < x.cq.strict.pushed && x.cq.mayBeInBatch() {
				polled = x.cq.strict.pushed
			}
		}
		if x.number <= polled {
			r.slots -= x.slots
		}
		return x.number <= polled
	})
}

// noteStaleCompletions is called when a QP is destroyed or reset, and returns the CQs that still have its completions.
func (s *strictQP) noteStaleCompletions(what string) (cqs []*CQ) {
	if s == nil {
		return nil
	}
	q := s.q
	note := func(cq *CQ, last uint64) {
		if !cq.ignoreOverrun && last > cq.countPolled() && !slices.Contains(cqs, cq) {
			f := q.Finding(finding.StaleCompletions, q.context.Adapter.Env.Caller, "the QP was %s while its CQ had completions of it, and the program went on to poll that CQ", what)
			cq.strict.stale, cqs = &f, append(cqs, cq)
		}
	}
	note(q.SendCQ, s.sentUpTo)
	note(q.RecvCQ, s.receivedUpTo)
	s.sentUpTo, s.receivedUpTo = 0, 0
	return cqs
}

// reportStale is called when the program polls the CQ.
func (cq *CQ) reportStale(at *finding.Stack) {
	if f := cq.strict.stale; f != nil {
		cq.strict.stale = nil
		f.Related = append([]finding.Site{{Label: "the CQ was polled at", Stack: at}}, f.Related...)
		cq.context.Adapter.Env.Report(*f)
	}
}
