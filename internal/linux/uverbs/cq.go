//go:build linux

package uverbs

import (
	"cmp"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/record"
)

// A CQ is a completion queue, its ring and its channel.
type CQ struct {
	*adapter.CQ
	Ring CQRing
	// Timestamps is set if the program wants the time of each completion.
	Timestamps bool

	source
	context *Context
	// ignoreOverrun makes a full ring lose completions in silence.
	ignoreOverrun bool
	channel       eventPipe
	notified      uint32
	load          cqLoad
	moderation    moderation
	locked        lockCharge
	// strict is nil unless the fabric is strict.
	strict *strictCQ
	// recorded is nil unless the program is recorded.
	recorded *record.CQ
}

// Push implements adapter.CompletionQueue.
func (cq *CQ) Push(c *adapter.Completion) bool {
	if c.Status != adapter.Success && c.SRQ == nil {
		c.QP.Context.(*QP).watchIfFailed()
	}
	if cq.moderation.timer.IsSet() {
		cq.countHeldCompletion()
	}
	if cq.strict != nil {
		cq.checkCompletion(c)
	}
	if cq.recorded != nil {
		return cq.pushRecorded(c)
	}
	return cq.Ring.Push(c) || cq.ignoreOverrun
}

// IgnoresOverrun reports whether the program has asked that a full ring be no error.
func (cq *CQ) IgnoresOverrun() bool { return cq.ignoreOverrun }

// HasChannel reports whether the program can wait for the CQ's events.
func (cq *CQ) HasChannel() bool { return cq.channel != nil }

func (cq *CQ) sendEvent() {
	if cq.channel != nil && cq.context.SendEvent(cq.channel, abi.Bytes(&cq.cookie)) {
		cq.notified++
	}
}

func checkCQSize(size uint32) error {
	if size < 1 || size > adapter.MaxCompletions {
		return Invalid("a CQ holds from 1 to %d completions, not %d", adapter.MaxCompletions, int32(size))
	}
	return nil
}

func (c *Context) createCQ(cmd *Command, req *abi.UverbsCreateCQ, resp *abi.UverbsCreateCQResp) error {
	return c.makeCQ(cmd, &req.UverbsCQInit, 0, resp)
}

func (c *Context) createCQEx(cmd *Command, req *abi.UverbsExCreateCQ, resp *abi.UverbsExCreateCQResp) error {
	switch {
	case req.Flags&^(abi.IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN|abi.IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION) != 0:
		return Unsupported("CQ flag but IGNORE_OVERRUN and timestamps")
	case req.Flags&abi.IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION != 0 && c.provider.ClockKHz == 0:
		return onlyOnConnectX("completion timestamps")
	}
	resp.UverbsExResp = extendedResponse(cmd, resp)
	return c.makeCQ(cmd, &req.UverbsCQInit, req.Flags, &resp.Base)
}

func (c *Context) makeCQ(cmd *Command, req *abi.UverbsCQInit, flags uint32, resp *abi.UverbsCreateCQResp) (err error) {
	if err := cmp.Or(CheckVector(req.CompVector), checkCQSize(req.CQE)); err != nil {
		return err
	}
	cq := &CQ{context: c, source: source{cookie: req.UserHandle}, ignoreOverrun: flags&abi.IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN != 0}
	cq.Timestamps = flags&abi.IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION != 0
	if req.CompChannel >= 0 {
		pipe := cmd.Pipe(int(req.CompChannel))
		if pipe == nil {
			return Refuse(unix.EBADF, "descriptor %d is not a completion channel", req.CompChannel)
		}
		cq.channel = pipe
	}
	if cq.Ring, err = c.rings.NewCQ(cmd, cq, int(req.CQE)); err != nil {
		return err
	}
	if cq.CQ, err = c.Adapter.CreateCQ(cq); err != nil {
		cq.Ring.Release()
		return err
	}
	if cq.load.size = int(req.CQE); c.IsStrict() {
		cq.strict = new(strictCQ)
		c.know(cq.cookie, cq)
	}
	cq.OnEvent = func(event adapter.EventType) { cq.raise(c, event) }
	cq.enableChaos(cmd)
	cq.record()
	cq.OnNotify, cq.locked = cq.Notify, c.lock(cqCharge(cmd, req.CQE), "a new CQ")
	*resp = abi.UverbsCreateCQResp{CQHandle: c.cqs.add(cq), CQE: c.granted(req.CQE, uint32(cq.Ring.Capacity()))}
	return nil
}

func (c *Context) resizeCQ(cmd *Command, req *abi.UverbsObject, resp *abi.UverbsResizeCQResp) error {
	cq, err := c.cqs.find(req.Handle)
	if err = cmp.Or(err, checkCQSize(req.Arg)); err != nil {
		return err
	}
	if held := cq.Ring.Unpolled(); int(req.Arg) < held {
		return Invalid("the CQ holds %d completions, which do not fit in %d", held, req.Arg)
	}
	if err := cq.Ring.Resize(cmd, int(req.Arg)); err != nil {
		return err
	}
	c.unlock(cq.locked)
	cq.locked = c.lock(cqCharge(cmd, req.Arg), "a resized CQ")
	cq.load.size, resp.CQE = int(req.Arg), c.granted(req.Arg, uint32(cq.Ring.Capacity()))
	return nil
}

func (c *Context) reqNotifyCQ(_ *Command, req *abi.UverbsReqNotifyCQ, _ *none) error {
	cq, err := c.cqs.find(req.CQHandle)
	switch {
	case err != nil:
	case cq.WantsEmptyEvent():
		cq.Notify()
	default:
		cq.Arm(req.SolicitedOnly != 0)
	}
	return err
}

func (c *Context) destroyCQ(cmd *Command, req *abi.UverbsObject, resp *abi.UverbsDestroyCQResp) error {
	cq, err := c.cqs.destroy(req.Handle, (*CQ).Destroy)
	if err != nil {
		return err
	}
	cmd.destroyed = cq
	cq.release()
	resp.CompEventsReported = cq.withdrawFrom(cq.channel, int(unsafe.Sizeof(cq.cookie)), cq.notified)
	resp.AsyncEventsReported = cq.withdraw(c)
	return nil
}
