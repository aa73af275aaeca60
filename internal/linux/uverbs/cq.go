//go:build linux

package uverbs

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/linux/abi"
)

const completionSize = int(unsafe.Sizeof(abi.UverbsWC{}))

// A completionQueue is a CQ, its ring and its channel.
type completionQueue struct {
	*adapter.CQ
	source
	ring ring
	// room is how many slots are known to be free. Looking would take a cache line from the poller.
	room int
	// ignoreOverrun makes a full ring lose completions in silence.
	ignoreOverrun bool

	channel  eventPipe
	notified uint32
	load     cqLoad
}

// Push implements adapter.CompletionQueue.
func (cq *completionQueue) Push(c *adapter.Completion) bool {
	if c.Status != adapter.Success {
		c.QP.Context.(*queuePair).watchIfFailed()
	}
	r := &cq.ring
	if cq.room == 0 {
		if cq.room = r.capacity() - r.unpolled(); cq.room == 0 {
			return cq.ignoreOverrun
		}
	}
	cq.room--
	wc := view[abi.UverbsWC](r.slot(r.index))
	*wc = abi.UverbsWC{
		WRID: c.ID, Status: uint32(c.Status), Opcode: uint32(c.Op), ByteLen: c.Len, WCFlags: uint32(c.Flags),
		QPNum: uint32(c.QP.Number()), SrcQP: uint32(c.SrcQP), PKeyIndex: c.PKeyIndex,
		SLID: uint16(c.SLID), SL: uint8(c.SL), DLIDPathBits: c.PathBits, PortNum: c.Port,
	}
	if c.Flags&adapter.WithInvalidate != 0 {
		binary.NativeEndian.PutUint32(wc.Ex[:], c.Imm)
	} else {
		binary.BigEndian.PutUint32(wc.Ex[:], c.Imm)
	}
	r.produce()
	prefetch.ForWriting(&r.slot(r.index)[0])
	return true
}

func (c *context) newCompletionRing(size uint32) (ring, error) {
	if size < 1 || size > adapter.MaxCompletions {
		return ring{}, invalid("a CQ holds from 1 to %d completions, not %d", adapter.MaxCompletions, int32(size))
	}
	return newRing(&c.arena, int(size), completionSize)
}

func (c *context) createCQ(io *ioctl, req *abi.UverbsCreateCQ, resp *abi.UverbsCreateCQResp) error {
	return c.makeCQ(io, &req.UverbsCQInit, 0, resp)
}

func (c *context) createCQEx(io *ioctl, req *abi.UverbsExCreateCQ, resp *abi.UverbsExCreateCQResp) error {
	if req.Flags&^abi.IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN != 0 {
		return unsupported("completion timestamps, nor any CQ flag but IGNORE_OVERRUN")
	}
	resp.UverbsExResp = extendedResponse(io, resp)
	return c.makeCQ(io, &req.UverbsCQInit, req.Flags, &resp.Base)
}

func (c *context) makeCQ(io *ioctl, req *abi.UverbsCQInit, flags uint32, resp *abi.UverbsCreateCQResp) (err error) {
	if req.CompVector >= completionVectors {
		return invalid("completion vector %d is not below %d", int32(req.CompVector), completionVectors)
	}
	cq := &completionQueue{source: source{cookie: req.UserHandle}, ignoreOverrun: flags != 0}
	if req.CompChannel >= 0 {
		pipe := io.Pipe(int(req.CompChannel))
		if pipe == nil {
			return refuse(unix.EBADF, "descriptor %d is not a completion channel", req.CompChannel)
		}
		cq.channel = pipe
	}
	if cq.ring, err = c.newCompletionRing(req.CQE); err != nil {
		return err
	}
	if cq.CQ, err = c.adapter.CreateCQ(cq); err != nil {
		c.arena.release(cq.ring.extent)
		return err
	}
	cq.load.size = int(req.CQE)
	cq.OnEvent = func(event adapter.EventType) { cq.raise(c, event) }
	cq.OnNotify = func() {
		if cq.channel != nil && c.send(cq.channel, abi.Bytes(&cq.cookie)) {
			cq.notified++
		}
	}
	*resp = abi.UverbsCreateCQResp{CQHandle: c.cqs.add(cq), CQE: uint32(cq.ring.capacity())}
	*driverResponse[abi.RxeMminfo](io) = cq.ring.info()
	return nil
}

// resizeCQ relies on the provider, which keeps its pollers out until it has mapped the new ring.
func (c *context) resizeCQ(io *ioctl, req *abi.UverbsObject, resp *abi.UverbsResizeCQResp) error {
	cq, err := c.cqs.find(req.Handle)
	if err != nil {
		return err
	}
	old, held := cq.ring, cq.ring.unpolled()
	if int(req.Arg) < held {
		return invalid("the CQ holds %d completions, which do not fit in %d", held, req.Arg)
	}
	resized, err := c.newCompletionRing(req.Arg)
	if err != nil {
		return err
	}
	resized.fill(&old, old.index-uint32(held), held)
	resized.index = uint32(held)
	cq.ring, cq.room, cq.load.size = resized, 0, int(req.Arg)
	c.arena.release(old.extent)
	resp.CQE = uint32(resized.capacity())
	*driverResponse[abi.RxeMminfo](io) = resized.info()
	return nil
}

func (c *context) reqNotifyCQ(_ *ioctl, req *abi.UverbsReqNotifyCQ, _ *none) error {
	cq, err := c.cqs.find(req.CQHandle)
	if err == nil {
		cq.Arm(req.SolicitedOnly != 0)
	}
	return err
}

func (c *context) destroyCQ(io *ioctl, req *abi.UverbsObject, resp *abi.UverbsDestroyCQResp) error {
	cq, err := c.cqs.destroy(req.Handle, (*completionQueue).Destroy)
	if err != nil {
		return err
	}
	io.destroyed = cq
	c.arena.release(cq.ring.extent)
	resp.CompEventsReported = cq.withdrawFrom(cq.channel, int(unsafe.Sizeof(cq.cookie)), cq.notified)
	resp.AsyncEventsReported = cq.withdraw(c)
	return nil
}
