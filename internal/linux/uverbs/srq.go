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
	s.cookie, s.asked = req.UserHandle, int(req.MaxWR)
	if s.Ring, err = c.rings.NewSRQ(cmd, int(req.MaxWR), int(req.MaxSGE)); err != nil {
		return err
	}
	if s.domain == nil {
		s.SRQ, err = pd.CreateSRQ(s.Ring)
	} else {
		s.SRQ, err = s.domain.CreateSRQ(pd, s.Ring, s.cq.CQ)
	}
	if err != nil {
		s.Ring.Release()
		return err
	}
	s.Context, s.context, s.locked = s, c, c.lock(srqCharge(cmd, req.MaxWR, req.MaxSGE), "a new SRQ")
	s.Ring.Start(cmd, s.Number())
	s.OnEvent = func(event adapter.EventType) { s.raise(c, event) }
	resp.SRQHandle = c.srqs.add(s)
	resp.MaxWR, resp.MaxSGE = s.Ring.Capacity()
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

// release follows the end of the adapter's SRQ.
func (s *SRQ) release() {
	s.Ring.Release()
	s.context.unlock(s.locked)
	if s.domain != nil {
		s.domain.users--
		s.cq.load.queued -= s.asked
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
		resp.MaxWR, resp.MaxSGE = s.Ring.Capacity()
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
