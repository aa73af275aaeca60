//go:build linux

package uverbs

import (
	"fmt"
	"hash/crc32"
	"os"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
)

const (
	// holdTime is how long a strict fabric leaves a send buffer unread, as hardware might.
	holdTime = 200 * clock.Microsecond
	// sampleLen is how much of each end of an SGE is watched for changes.
	sampleLen = 16 << 10
)

func (c *Context) isStrict() bool { return c.Adapter.Env.Strict }

func (c *Context) warn(qp wire.QPN, format string, args ...any) {
	event := why.Event{Place: c.Adapter.Place(), Cause: fmt.Sprintf(format, args...)}
	event.QP = qp
	c.Adapter.Env.Warn(event)
}

// pinnedSize returns the size of the pages that hardware would pin for r.
func pinnedSize(r *region) uint64 {
	m, page := r.Memory(), uint64(os.Getpagesize())
	if m.Access&adapter.OnDemand != 0 || r.deviceMemory != nil {
		return 0
	}
	return (m.Addr%page + m.Len + page - 1) / page * page
}

// pin warns when a process first goes over its limit of locked memory.
func (c *Context) pin(r *region) {
	if c.locked == nil {
		c.locked = map[*supervisor.Process]uint64{}
	}
	before := c.locked[r.owner]
	after := before + pinnedSize(r)
	c.locked[r.owner] = after
	var limit unix.Rlimit
	if unix.Prlimit(r.owner.Pid(), unix.RLIMIT_MEMLOCK, nil, &limit) == nil && before <= limit.Cur && after > limit.Cur {
		c.warn(0, "process %d has registered %d KiB, and its RLIMIT_MEMLOCK is %d KiB: on hardware, ibv_reg_mr would fail for an ordinary user",
			r.owner.Pid(), after>>10, limit.Cur>>10)
	}
}

func (c *Context) unpin(r *region) {
	if c.locked[r.owner] -= pinnedSize(r); c.locked[r.owner] == 0 {
		delete(c.locked, r.owner)
	}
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
	held        []heldRequest
	released    int
	timer       clock.Timer
	unsignalled int

	warnedOfChange, warnedOfSignals bool
}

type heldRequest struct {
	adapter.SendWR
	// sum is the checksum of its buffer when it was posted.
	sum uint32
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
		cq.context.warn(qp, "%s can overrun: the CQ was made for %d completions, and its queues for %d requests", name, l.size, l.total())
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
		s.held = append(s.held, heldRequest{wr, c.checksum(&wr)})
		if s.unsignalled++; q.signalAll || wr.Flags&adapter.Signaled != 0 {
			s.unsignalled = 0
		}
		if s.unsignalled >= q.Rings.SendCapacity() && !s.warnedOfSignals {
			s.warnedOfSignals = true
			c.warn(q.Number(), "%d unsignalled requests in a row fill the send queue: hardware frees their slots only at a later completion", s.unsignalled)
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
	q, c := s.q, s.q.context
	for ; s.released < len(s.held); s.released++ {
		if r := &s.held[s.released]; !s.warnedOfChange && c.checksum(&r.SendWR) != r.sum {
			s.warnedOfChange = true
			c.warn(q.Number(), "the buffer of a %v, at %#x, was changed before its completion: hardware may send either content", r.Op, r.SGEs[0].Addr)
		}
	}
	q.QP.Doorbell()
}

// Next implements adapter.SendQueue.
func (s *strictQP) Next(wr *adapter.SendWR) bool {
	if s.released == 0 {
		return false
	}
	sges, data := append(wr.SGEs, s.held[0].SGEs...), append(wr.Data, s.held[0].Data...) //nolint:gocritic // they go back into wr
	*wr = s.held[0].SendWR
	wr.SGEs, wr.Data = sges, data
	s.held, s.released = s.held[1:], s.released-1
	return true
}

// Retire implements adapter.SendQueue.
func (s *strictQP) Retire() { s.queue.Retire() }

// Reset implements adapter.SendQueue.
func (s *strictQP) Reset() {
	s.held, s.released = nil, 0
	s.queue.Reset()
}

// checksum covers the memory that wr sends. A fenced request may wait for a read to fill that.
func (c *Context) checksum(wr *adapter.SendWR) (sum uint32) {
	sends := wr.Op <= adapter.OpSendImm || wr.Op == adapter.OpSendInvalidate
	if !sends || wr.Flags&adapter.Fence != 0 {
		return 0
	}
	for _, e := range wr.SGEs {
		r := c.byKey[e.LKey]
		if r == nil {
			continue
		}
		m, sample := r.Memory(), make([]byte, min(e.Len, sampleLen))
		start := m.Addr + (e.Addr - m.IOVA)
		for _, addr := range [...]uint64{start, start + uint64(e.Len) - uint64(len(sample))} {
			if m.Space.Read([][]byte{sample}, []supervisor.Range{{Addr: addr, Len: uint64(len(sample))}}) == len(sample) {
				sum = crc32.Update(sum, crc32.IEEETable, sample)
			}
		}
	}
	return sum
}
