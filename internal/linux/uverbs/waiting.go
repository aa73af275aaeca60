//go:build linux

package uverbs

import (
	"slices"

	"github.com/softib/softib/internal/hang"
	"github.com/softib/softib/internal/linux/supervisor"
)

// An ArmedRing is a CQRing that is armed by a doorbell of its own, and not by a command.
type ArmedRing interface {
	Armed() (armed, solicitedOnly bool)
	// Behind reports whether a doorbell of its context has been rung, and not yet acted on.
	Behind() bool
}

// Pid implements adapter.ProgramQP.
func (q *QP) Pid() int {
	if q.context.opener == nil {
		return 0
	}
	return q.context.opener.Pid()
}

// Outstanding implements adapter.ProgramQP.
func (q *QP) Outstanding() int {
	if q.Rings == nil {
		return 0
	}
	return q.Rings.Outstanding()
}

// Openers returns the process that opened each open device. It is called with the lock.
func (d *Driver) Openers() (list []*supervisor.Process) {
	for _, c := range d.open {
		if c.unsubscribe != nil {
			list = append(list, c.opener)
		}
	}
	return list
}

// Describe adds the queues of a process to p. It is called with the lock.
func (d *Driver) Describe(process *supervisor.Process, p *hang.Process) {
	for _, c := range d.open {
		if c.opener == process && c.unsubscribe != nil {
			c.describe(p)
		}
	}
}

func (c *Context) describe(p *hang.Process) {
	p.AsyncFiles = append(p.AsyncFiles, fileOf(c.async))
	indexes := map[*CQ]int{}
	for cq := range c.cqs.all() {
		indexes[cq] = len(p.CQs)
		p.CQs = append(p.CQs, cq.describe())
	}
	for s := range c.srqs.all() {
		if s.cq != nil {
			p.CQs[indexes[s.cq]].XRCReceives += s.Len()
		}
	}
	for q := range c.qps.all() {
		if q.shared == nil {
			described := hang.Describe(c.Adapter, q.QP)
			described.SendCQ, described.RecvCQ = indexes[q.SendCQ], indexes[q.RecvCQ]
			p.QPs = append(p.QPs, described)
		}
	}
}

func (cq *CQ) describe() hang.CQ {
	described := hang.CQ{
		Adapter: cq.context.Adapter.Info.Name, Handle: uint32(slices.Index(cq.context.cqs.slots, cq) + 1), Channel: fileOf(cq.channel),
		Completed: cq.Completed(), Events: cq.notified, Changing: cq.moderation.timer.IsSet(),
	}
	described.Unpolled = cq.knownUnpolled()
	described.Armed, described.SolicitedOnly = cq.arming()
	if ring, ok := cq.Ring.(ArmedRing); ok {
		described.Changing = described.Changing || ring.Behind()
	}
	return described
}

// knownUnpolled is 0 for a CQ that ignores overruns, since the program then need not say how far it has polled.
func (cq *CQ) knownUnpolled() int {
	if cq.ignoreOverrun {
		return 0
	}
	return cq.Ring.Unpolled()
}

func (cq *CQ) arming() (armed, solicitedOnly bool) {
	if ring, ok := cq.Ring.(ArmedRing); ok {
		return ring.Armed()
	}
	return cq.Armed()
}

func fileOf(events eventPipe) hang.File {
	if pipe, ok := events.(*supervisor.Pipe); ok && pipe != nil {
		return pipe.File()
	}
	return hang.File{}
}
