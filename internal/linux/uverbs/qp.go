//go:build linux

package uverbs

import (
	"cmp"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/linux/abi"
)

// A QP is a queue pair and its rings. An XRC receive QP has no rings or CQs, and one QP for each of its handles.
type QP struct {
	*adapter.QP
	Rings QPRings
	// strict is nil unless the fabric is strict.
	strict *strictQP
	// end and locked are for the checks of a strict fabric too.
	end    *connectionEnd
	locked lockCharge

	source
	context        *Context
	recv           adapter.RecvQueue // unused if there is an SRQ
	srq            *SRQ
	SendCQ, RecvCQ *CQ
	granted        abi.UverbsQPCap
	signalAll      bool
	// shared and domain are set for an XRC receive QP.
	shared *sharedQP
	domain *xrcDomain
	// watched is set while it is among the context's failed QPs.
	watched bool
	// groups holds each LID with which a GID has been attached.
	groups map[wire.GID][]uint16
}

// QP returns the queue pair that has a handle.
func (c *Context) QP(handle uint32) (*QP, error) { return c.qps.find(handle) }

// Doorbell says that the send ring has more requests. It reports false if the QP's state does not allow them.
func (q *QP) Doorbell() bool {
	if q.strict == nil || q.State() < adapter.RTS {
		return q.QP.Doorbell()
	}
	q.strict.doorbell()
	return true
}

func (c *Context) findQP(cmd *Command, handle uint32) (q *QP, err error) {
	cmd.about, err = c.qps.find(handle)
	return cmd.about, err
}

func (c *Context) createQP(cmd *Command, req *abi.UverbsCreateQP, resp *abi.UverbsCreateQPResp) error {
	return c.makeQP(cmd, &req.UverbsQPInit, resp)
}

func (c *Context) createQPEx(cmd *Command, req *abi.UverbsExCreateQP, resp *abi.UverbsExCreateQPResp) error {
	if req.CompMask != 0 || req.CreateFlags != 0 {
		return Unsupported("QP creation flags or indirection tables")
	}
	resp.UverbsExResp = extendedResponse(cmd, resp)
	return c.makeQP(cmd, &req.UverbsQPInit, &resp.Base)
}

func (c *Context) makeQP(cmd *Command, req *abi.UverbsQPInit, resp *abi.UverbsCreateQPResp) error {
	switch req.QPType {
	case abi.IB_UVERBS_QPT_RC, abi.IB_UVERBS_QPT_UC, abi.IB_UVERBS_QPT_UD:
	case abi.IB_UVERBS_QPT_XRC_INI:
		if err := c.provider.checkXRC(); err != nil {
			return err
		}
		req.RecvCQHandle, req.IsSRQ, req.Cap.MaxRecvWR, req.Cap.MaxRecvSGE = req.SendCQHandle, 0, 0, 0 // it receives nothing
	case abi.IB_UVERBS_QPT_XRC_TGT:
		return c.createReceiveQP(req, resp)
	default:
		// UCX looks for DC by making a QP on a CQ of one entry, and expects to fail. This error is not recorded.
		if cq := c.cqs.at(req.RecvCQHandle); cq != nil && cq.load.size == 1 {
			return adapter.ErrUnsupported
		}
		return Unsupported("DC, raw packet or other vendor QPs")
	}
	q := &QP{context: c, source: source{cookie: req.UserHandle}, signalAll: req.SQSigAll != 0}
	var missing [4]error
	var pd *adapter.PD
	pd, missing[0] = c.pds.find(req.PDHandle)
	q.SendCQ, missing[1] = c.cqs.find(req.SendCQHandle)
	q.RecvCQ, missing[2] = c.cqs.find(req.RecvCQHandle)
	if req.IsSRQ != 0 {
		q.srq, missing[3] = c.srqs.find(req.SRQHandle)
	}
	if err := cmp.Or(missing[:]...); err != nil {
		return err
	}
	if err := cmp.Or(c.provider.checkQP(&req.Cap, q.srq != nil), c.provider.checkSendRing(req)); err != nil {
		return err
	}
	if err := q.create(cmd, pd, req); err != nil {
		return err
	}
	*resp = abi.UverbsCreateQPResp{QPHandle: c.qps.add(q), QPN: uint32(q.Number()), Cap: q.granted}
	return nil
}

func (q *QP) create(cmd *Command, pd *adapter.PD, req *abi.UverbsQPInit) (err error) {
	c := q.context
	config := adapter.QPConfig{Type: adapter.QPType(req.QPType), SendCQ: q.SendCQ.CQ, RecvCQ: q.RecvCQ.CQ, SignalAll: q.signalAll}
	if q.granted = req.Cap; q.srq != nil {
		config.SRQ, q.granted.MaxRecvWR, q.granted.MaxRecvSGE = q.srq.SRQ, 0, 0
	}
	if q.Rings, err = c.rings.NewQP(cmd, q, &config, &q.granted); err != nil {
		return err
	}
	if c.IsStrict() {
		q.strict = newStrictQP(q, &config, &req.Cap)
	}
	if q.QP, err = pd.CreateQP(config); err != nil {
		q.Rings.Release()
		return err
	}
	q.Context, q.recv = q, config.Recv
	q.enableChaos(cmd)
	c.observe(q.QP)
	q.OnEvent = func(event adapter.EventType) {
		q.raise(c, event)
		q.watchIfFailed()
	}
	q.Rings.Start()
	q.locked = c.lock(qpCharge(cmd, &req.Cap, q.srq != nil), "a new QP")
	q.strict.start()
	c.know(q.cookie, q)
	cmd.about, cmd.made = q, true
	return nil
}

func (q *QP) destroy() error {
	if q.shared != nil {
		return q.closeShared()
	}
	return q.Destroy()
}

// release follows destroy.
func (q *QP) release() {
	q.strict.stop()
	q.disconnect()
	q.context.unlock(q.locked)
	q.context.know(q.cookie, nil)
	if q.Rings != nil {
		q.Rings.Release()
	}
}

func (c *Context) destroyQP(cmd *Command, req *abi.UverbsObject, resp *abi.UverbsDestroyResp) error {
	q, err := c.qps.destroy(req.Handle, (*QP).destroy)
	if err != nil {
		return err
	}
	cmd.staleCQs = q.strict.noteStaleCompletions("destroyed")
	q.release()
	resp.EventsReported = q.withdraw(c)
	return nil
}
