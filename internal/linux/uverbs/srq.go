//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

// An SRQ is a shared receive queue and its ring.
type SRQ struct {
	*adapter.SRQ
	Ring SRQRing

	source
	// asked is the number of requests that the program asked room for.
	asked int
	// strict is nil unless the fabric is strict.
	strict *strictReceives
	// domain and cq are set for an XRC SRQ.
	domain  *xrcDomain
	cq      *CQ
	context *Context
	locked  lockCharge
}

func (c *Context) createSRQ(cmd *Command, req *abi.UverbsCreateSRQ, resp *abi.UverbsCreateSRQResp) error {
	return c.makeSRQ(cmd, new(SRQ), req, resp)
}

func (c *Context) makeSRQ(cmd *Command, s *SRQ, req *abi.UverbsCreateSRQ, resp *abi.UverbsCreateSRQResp) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	if err := checkQueue("receive", req.MaxWR, adapter.MaxWR, req.MaxSGE, c.provider.MaxSRQSGE); err != nil {
		return err
	}
	s.context, s.cookie, s.asked = c, req.UserHandle, int(req.MaxWR)
	if s.Ring, err = c.rings.NewSRQ(cmd, int(req.MaxWR), int(req.MaxSGE)); err != nil {
		return err
	}
	if queue := c.receiveQueue(s, int(req.MaxSGE)); s.domain == nil {
		s.SRQ, err = pd.CreateSRQ(queue)
	} else {
		s.SRQ, err = s.domain.CreateSRQ(pd, queue, s.cq.CQ)
	}
	if err != nil {
		s.Ring.Release()
		return err
	}
	s.locked = c.lock(srqCharge(cmd, req.MaxWR, req.MaxSGE), "a new SRQ")
	s.Context, cmd.srq = s, s
	c.know(s.cookie, s)
	s.Ring.Start(cmd, s.Number())
	s.OnEvent = func(event adapter.EventType) { s.raise(c, event) }
	resp.SRQHandle = c.srqs.add(s)
	resp.MaxWR, resp.MaxSGE = s.capacity()
	return nil
}

func (c *Context) createSRQEx(cmd *Command, req *abi.UverbsCreateXSRQ, resp *abi.UverbsCreateSRQResp) error {
	basic := &abi.UverbsCreateSRQ{UserHandle: req.UserHandle, PDHandle: req.PDHandle, UverbsSRQAttr: req.UverbsSRQAttr}
	switch req.SRQType {
	case abi.IB_UVERBS_SRQT_BASIC:
		return c.createSRQ(cmd, basic, resp)
	case abi.IB_UVERBS_SRQT_XRC:
		return c.createXRCSRQ(cmd, req.XRCDHandle, req.CQHandle, basic, resp)
	}
	return Unsupported("tag matching")
}

// capacity returns the sizes that the program is told of.
func (s *SRQ) capacity() (requests, sges uint32) {
	if requests, sges = s.Ring.Capacity(); s.strict != nil {
		return s.context.granted(uint32(s.asked), requests), s.context.granted(uint32(max(s.strict.sges, 1)), sges)
	}
	return requests, sges
}

// release follows the end of the adapter's SRQ.
func (s *SRQ) release() {
	s.Ring.Release()
	s.context.unlock(s.locked)
	s.context.know(s.cookie, nil)
	if s.domain != nil {
		s.domain.users--
		s.cq.load.queued -= s.leastAsked()
	}
}

func (c *Context) modifySRQ(cmd *Command, req *abi.UverbsModifySRQ, _ *none) error {
	s, err := c.srqs.find(req.SRQHandle)
	if err != nil {
		return err
	}
	resizes, arms := req.AttrMask&abi.IB_SRQ_MAX_WR != 0, req.AttrMask&abi.IB_SRQ_LIMIT != 0
	size, _ := s.Ring.Capacity()
	limit, held := uint32(s.Limit()), uint32(s.Ring.Len())
	if resizes {
		size = req.MaxWR
	}
	if arms {
		limit = req.SRQLimit
	}
	switch {
	case resizes && c.provider.heldToConnectX:
		return overLimit("a ConnectX cannot resize an SRQ")
	case size < max(held, 1):
		return Invalid("the SRQ holds %d requests, and cannot shrink to %d", held, size)
	case limit > size:
		return Invalid("the limit of %d is above the SRQ's size of %d", limit, size)
	case resizes:
		if err := checkQueue("receive", size, adapter.MaxWR, 0, 0); err != nil {
			return err
		}
		if err := s.Ring.Resize(cmd, int(size)); err != nil {
			return err
		}
		s.asked = int(size)
	}
	s.SetLimit(int(limit))
	return nil
}

func (c *Context) querySRQ(_ *Command, req *abi.UverbsObject, resp *abi.UverbsQuerySRQResp) error {
	s, err := c.srqs.find(req.Handle)
	if err == nil {
		resp.MaxWR, resp.MaxSGE = s.capacity()
		resp.SRQLimit = uint32(s.Limit())
	}
	return err
}

func (c *Context) destroySRQ(_ *Command, req *abi.UverbsObject, resp *abi.UverbsDestroyResp) error {
	s, err := c.srqs.destroy(req.Handle, (*SRQ).Destroy)
	if err == nil {
		s.release()
		resp.EventsReported = s.withdraw(c)
	}
	return err
}
