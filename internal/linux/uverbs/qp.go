//go:build linux

package uverbs

import (
	"cmp"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

// A queuePair is a QP and its rings.
type queuePair struct {
	*adapter.QP
	send sendQueue
	// successor is the QP whose doorbell came next, the last time that this one's was rung.
	successor *queuePair
	// strict is nil unless the fabric is strict.
	strict *strictQP

	source
	context        *context
	recv           recvQueue // unused if there is an SRQ
	srq            *sharedQueue
	sendCQ, recvCQ *completionQueue
	signalAll      bool
	// position is its place in context.live, or -1 once it is destroyed.
	position int
	// watched is set while it is among the context's failed QPs.
	watched bool
	// groups holds each LID with which a GID has been attached.
	groups map[wire.GID][]uint16
}

func (c *context) findQP(io *ioctl, handle uint32) (q *queuePair, err error) {
	io.about, err = c.qps.find(handle)
	return io.about, err
}

func (c *context) createQP(io *ioctl, req *abi.UverbsCreateQP, resp *abi.UverbsCreateQPResp) error {
	return c.makeQP(io, &req.UverbsQPInit, resp)
}

func (c *context) createQPEx(io *ioctl, req *abi.UverbsExCreateQP, resp *abi.UverbsExCreateQPResp) error {
	if req.CompMask != 0 || req.CreateFlags != 0 {
		return unsupported("QP creation flags or indirection tables")
	}
	resp.UverbsExResp = extendedResponse(io, resp)
	return c.makeQP(io, &req.UverbsQPInit, &resp.Base)
}

func (c *context) makeQP(io *ioctl, req *abi.UverbsQPInit, resp *abi.UverbsCreateQPResp) error {
	if req.QPType < abi.IB_UVERBS_QPT_RC || req.QPType > abi.IB_UVERBS_QPT_UD {
		return unsupported("XRC, raw packet or vendor QPs")
	}
	q := &queuePair{context: c, source: source{cookie: req.UserHandle}, signalAll: req.SQSigAll != 0}
	var missing [4]error
	var pd *adapter.PD
	pd, missing[0] = c.pds.find(req.PDHandle)
	q.sendCQ, missing[1] = c.cqs.find(req.SendCQHandle)
	q.recvCQ, missing[2] = c.cqs.find(req.RecvCQHandle)
	if req.IsSRQ != 0 {
		q.srq, missing[3] = c.srqs.find(req.SRQHandle)
	}
	if err := cmp.Or(missing[:]...); err != nil {
		return err
	}
	if err := q.create(pd, req); err != nil {
		q.releaseRings()
		return err
	}
	q.position, c.live = len(c.live), append(c.live, q)
	c.listFew()
	if c.isStrict() {
		q.strict = newStrictQP(q, &req.Cap)
	}
	*resp = abi.UverbsCreateQPResp{QPHandle: c.qps.add(q), QPN: uint32(q.Number()), Cap: q.granted()}
	*driverResponse[abi.RxeCreateQPResp](io) = abi.RxeCreateQPResp{RQ: q.recv.info(), SQ: q.send.info()}
	return nil
}

func (q *queuePair) create(pd *adapter.PD, req *abi.UverbsQPInit) (err error) {
	c := q.context
	config := adapter.QPConfig{
		Type: adapter.QPType(req.QPType), SendCQ: q.sendCQ.CQ, RecvCQ: q.recvCQ.CQ,
		Send: &q.send, Recv: &q.recv, SignalAll: q.signalAll,
	}
	if q.send, err = newSendQueue(&c.arena, &req.Cap); err != nil {
		return err
	}
	if config.Type == adapter.UD {
		q.send.ahs = &c.ahs
	}
	if q.srq != nil {
		config.SRQ = q.srq.SRQ
	} else if q.recv, err = newRecvQueue(&c.arena, req.Cap.MaxRecvWR, req.Cap.MaxRecvSGE); err != nil {
		return err
	}
	if q.QP, err = pd.CreateQP(config); err != nil {
		return err
	}
	q.Context = q
	q.OnEvent = func(event adapter.EventType) {
		q.raise(c, event)
		q.watchIfFailed()
	}
	return nil
}

func (q *queuePair) granted() abi.UverbsQPCap {
	caps := abi.UverbsQPCap{
		MaxSendWR: uint32(q.send.capacity()), MaxSendSGE: uint32(q.send.maxSGE), MaxInlineData: uint32(q.send.maxInline),
	}
	if q.srq == nil {
		caps.MaxRecvWR, caps.MaxRecvSGE = uint32(q.recv.capacity()), uint32(q.recv.maxSGE)
	}
	return caps
}

func (q *queuePair) releaseRings() {
	for _, e := range []extent{q.send.extent, q.recv.extent} {
		if e.mem != nil {
			q.context.arena.release(e)
		}
	}
}

func (c *context) destroyQP(_ *ioctl, req *abi.UverbsObject, resp *abi.UverbsDestroyResp) error {
	q, err := c.qps.destroy(req.Handle, (*queuePair).Destroy)
	if err != nil {
		return err
	}
	last := len(c.live) - 1
	c.live[last].position, c.live[q.position] = q.position, c.live[last]
	c.live[last], c.live = nil, c.live[:last]
	q.position, q.successor = -1, nil
	c.listFew()
	q.strict.stop()
	q.releaseRings()
	resp.EventsReported = q.withdraw(c)
	return nil
}
