//go:build linux

package uverbs

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/finding"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/plural"
)

// Posting a receive request and polling make no system call, and on a ConnectX neither does posting a
// send request. A strict fabric has the supervisor stop the program at the provider's functions for them.
// It finds those in the public structures of libibverbs, whose layout programs are compiled against.
const (
	// These are offsets in struct ibv_context.
	pollCQOffset, postSRQOffset, postSendOffset, postRecvOffset = 96, 168, 208, 216
	// startPollOffset is in struct ibv_cq_ex, and the others in struct ibv_qp_ex. They are 0 in a plain CQ or QP.
	startPollOffset, wrStartOffset, wrCompleteOffset = 144, 320, 328
)

// A stop costs the program tens of microseconds, so only so many calls are seen.
const (
	// seenReceives is counted from the last time that the process made a QP or an SRQ.
	seenReceives = 1024
	// seenPolls is counted from the end of a QP that has left completions.
	seenPolls = 64
)

// A structure is the address of an object of libibverbs in a process.
type structure struct {
	process *supervisor.Process
	addr    uint64
}

// at follows a pointer in the structure. Its address is 0 if that cannot be read.
func (s structure) at(offset uint64) structure {
	next := structure{process: s.process}
	if s.addr != 0 && s.process != nil {
		_ = s.process.Read(abi.Bytes(&next.addr), s.addr+offset)
	}
	return next
}

// context returns the struct ibv_context of a CQ, a QP or an SRQ, each of which begins with a pointer to it.
func (s structure) context() structure { return s.at(0) }

// A workRequest is the start of a struct ibv_recv_wr or ibv_send_wr.
type workRequest struct {
	_, next, _ uint64
	sges       int32
	_          uint32
}

// know lets calls that name a structure find the checker of its QP, SRQ or CQ. Nil forgets it.
func (c *Context) know(addr uint64, queue any) {
	switch key := (structure{c.opener, addr}); {
	case !c.IsStrict() || addr == 0:
	case queue == nil:
		delete(c.queues, key)
	case c.queues == nil:
		c.queues = map[structure]any{key: queue}
	default:
		c.queues[key] = queue
	}
}

// named returns the queue that is a call's first argument, or nil.
func named[T any](d *Driver, call supervisor.FunctionCall) *T {
	queue, _ := d.queues[structure{call.Process, call.Args[0]}].(*T)
	return queue
}

// watchQP runs after a QP has been made or modified.
func (c *Context) watchQP(cmd *Command) {
	q := cmd.about
	if q == nil || q.strict == nil {
		return
	}
	c.watchPolls(cmd)
	qp := structure{cmd.Process, q.cookie}
	switch rings, widens := q.Rings.(widener); {
	case cmd.made:
		context := structure{cmd.Process, q.SendCQ.cookie}.context() // the QP's own structure is not filled in yet
		if !c.provider.heldToConnectX {
			cmd.Watch(context.at(postSendOffset).addr, math.MaxInt, c.atPostSend)
		}
		if q.srq == nil {
			cmd.Watch(context.at(postRecvOffset).addr, seenReceives, c.atPostReceive)
		} else {
			cmd.Watch(context.at(postSRQOffset).addr, seenReceives, c.atPostReceive)
		}
	case widens:
		rings.Widen(cmd.Process)
	default:
		// The provider chooses its wr_complete only after the QP has reached RTS.
		cmd.Watch(qp.at(wrStartOffset).addr, 1, func(call supervisor.FunctionCall) func(int) {
			call.Watch(structure{call.Process, call.Args[0]}.at(wrCompleteOffset).addr, math.MaxInt, c.atWRComplete)
			return nil
		})
	}
}

// A widener is QPRings whose provider can be made to pass on requests that are larger than the QP was made for.
type widener interface {
	Widen(*supervisor.Process)
}

// watchSRQ runs after an SRQ has been made.
func (c *Context) watchSRQ(cmd *Command) {
	if !c.IsStrict() {
		return
	}
	context := structure{cmd.Process, cmd.srq.cookie}.context()
	c.Fabric.Enter()
	for cq := range c.cqs.all() { // the SRQ's own structure may not be filled in yet
		if context.addr == 0 {
			context = structure{cmd.Process, cq.cookie}.context()
		}
	}
	c.Fabric.Leave()
	cmd.Watch(context.at(postSRQOffset).addr, seenReceives, c.atPostReceive)
}

// watchPolls runs after a QP has been destroyed or modified.
func (c *Context) watchPolls(cmd *Command) {
	for _, cq := range cmd.staleCQs {
		s := structure{cmd.Process, cq.cookie}
		poll := s.at(startPollOffset)
		if poll.addr == 0 {
			poll = s.context().at(pollCQOffset)
		}
		cmd.Watch(poll.addr, seenPolls, c.atPoll)
	}
}

// mayBeInBatch reports whether the program polls by ibv_start_poll. It then says how far it has come only at ibv_end_poll.
func (cq *CQ) mayBeInBatch() bool {
	return structure{cq.context.opener, cq.cookie}.at(startPollOffset).addr != 0
}

func (d *Driver) atPoll(call supervisor.FunctionCall) func(int) {
	d.Fabric.Enter()
	defer d.Fabric.Leave()
	if cq := named[CQ](d, call); cq != nil {
		cq.reportStale(call.Stack)
	}
	return nil
}

func (d *Driver) atPostReceive(call supervisor.FunctionCall) func(int) {
	n, sges := 0, 0
	for wr := (workRequest{next: call.Args[1]}); wr.next != 0 && n <= adapter.MaxWR+1 && call.Process.Read(abi.Bytes(&wr), wr.next) == nil; n++ {
		sges = max(sges, int(wr.sges))
	}
	d.Fabric.Enter()
	defer d.Fabric.Leave()
	switch s, q := named[SRQ](d, call), named[QP](d, call); {
	case s != nil:
		if s.strict.posting(call.Stack, n, sges); !s.context.provider.heldToConnectX {
			return func(result int) { d.afterPostSRQ(call, s, result) }
		}
	case q == nil:
	case q.srq != nil:
		q.strict.report(finding.InvalidArgument, call.Stack, "ibv_post_recv is for a QP with no SRQ: use ibv_post_srq_recv")
	case q.State() == adapter.Reset:
		q.strict.report(finding.PostedTooEarly, call.Stack, "a receive request is posted while the QP is in state RESET, and it must have reached INIT")
	default:
		q.strict.receives.posting(call.Stack, n, sges)
	}
	return nil
}

// afterPostSRQ is for a ConnectX, whose provider asks for a larger SRQ than it lets the program fill.
func (d *Driver) afterPostSRQ(call supervisor.FunctionCall, s *SRQ, result int) {
	d.Fabric.Enter()
	defer d.Fabric.Leave()
	if unix.Errno(result) == unix.ENOMEM && named[SRQ](d, call) == s {
		s.strict.report(finding.ReceiveQueueOverflow, call.Stack, "the SRQ is full, so ibv_post_srq_recv failed with ENOMEM")
	}
}

func (d *Driver) atPostSend(call supervisor.FunctionCall) func(int) {
	return d.followPost(call, structure{call.Process, call.Args[2]})
}

func (d *Driver) atWRComplete(call supervisor.FunctionCall) func(int) {
	return d.followPost(call, structure{})
}

// followPost takes a post's doorbell before the post returns. Bad is where the provider says which request it has refused.
func (d *Driver) followPost(call supervisor.FunctionCall, bad structure) func(int) {
	d.Fabric.Enter()
	defer d.Fabric.Leave()
	q := named[QP](d, call)
	if q == nil {
		return nil
	}
	q.BeginPost(call.Stack)
	return func(result int) {
		q.context.rings.CatchUp()
		d.Fabric.Enter()
		defer d.Fabric.Leave()
		if q.EndPost(); result != 0 && named[QP](d, call) == q {
			q.strict.reportRefusedPost(call.Stack, unix.Errno(max(result, -result)), bad.at(0))
		}
	}
}

// reportRefusedPost says why the provider has refused a post. The request's address is 0 if it is not known.
func (s *strictQP) reportRefusedPost(at *finding.Stack, errno unix.Errno, request structure) {
	s.receipts.forgetPolled()
	switch {
	case s.q.State() < adapter.RTS:
		s.report(finding.PostedTooEarly, at, "a send request is posted while the QP is in state %v, and it must have reached RTS", s.q.State())
	case request.addr != 0 && s.reportSize(at, request.sges(), request.inlineLen()):
	case errno != unix.ENOMEM:
		s.report(finding.InvalidArgument, at, "the provider has refused a send request with %s", unix.ErrnoName(errno))
	case request.addr != 0 || s.outstanding() >= int(s.asked.MaxSendWR):
		s.reportDepth(at, max(s.outstanding(), int(s.asked.MaxSendWR))+1)
	default:
		s.report(finding.RequestTooLarge, at, "ibv_wr_complete failed with ENOMEM: a request has more than the QP's %s or %s, or the batch does not fit in the send queue",
			plural.Count(int(s.asked.MaxSendSGE), "SGE"), plural.Count(int(s.asked.MaxInlineData), "inline byte"))
	}
}

// sges is for a struct ibv_send_wr.
func (s structure) sges() int { return int(int32(s.at(24).addr)) }

// inlineLen is for a struct ibv_send_wr.
func (s structure) inlineLen() (n int) {
	const listOffset, flagsOffset, sgeSize, lengthOffset = 16, 32, 16, 8
	if adapter.SendFlags(s.at(flagsOffset).addr)&adapter.Inline == 0 {
		return 0
	}
	list := s.at(listOffset)
	for i := range min(s.sges(), adapter.MaxSGE) {
		n += int(uint32(list.at(uint64(i*sgeSize + lengthOffset)).addr))
	}
	return n
}
