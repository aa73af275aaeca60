//go:build linux

package uverbs

import (
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
)

// A sharedQueue is an SRQ and its ring.
type sharedQueue struct {
	*adapter.SRQ
	source
	queue recvQueue
	// asked is the number of requests that the program asked room for.
	asked int
}

func (c *context) createSRQ(io *ioctl, req *abi.UverbsCreateSRQ, resp *abi.UverbsCreateSRQResp) error {
	pd, err := c.pds.find(req.PDHandle)
	if err != nil {
		return err
	}
	if req.MaxWR == 0 {
		return invalid("an SRQ needs room for at least one request")
	}
	s := &sharedQueue{source: source{cookie: req.UserHandle}, asked: int(req.MaxWR)}
	if s.queue, err = newRecvQueue(&c.arena, req.MaxWR, req.MaxSGE); err != nil {
		return err
	}
	if s.SRQ, err = pd.CreateSRQ(&s.queue); err != nil {
		c.arena.release(s.queue.extent)
		return err
	}
	s.OnEvent = func(event adapter.EventType) { s.raise(c, event) }
	*resp = abi.UverbsCreateSRQResp{SRQHandle: c.srqs.add(s), MaxWR: uint32(s.queue.capacity()), MaxSGE: uint32(s.queue.maxSGE)}
	driverResponse[abi.RxeCreateSRQResp](io).MI = s.queue.info()
	return nil
}

func (c *context) createSRQEx(io *ioctl, req *abi.UverbsCreateXSRQ, resp *abi.UverbsCreateSRQResp) error {
	if req.SRQType != abi.IB_UVERBS_SRQT_BASIC {
		return unsupported("XRC or tag matching")
	}
	return c.createSRQ(io, &abi.UverbsCreateSRQ{UserHandle: req.UserHandle, PDHandle: req.PDHandle, UverbsSRQAttr: req.UverbsSRQAttr}, resp)
}

// readMapAddress finds where the provider wants to be told of a resized ring.
func readMapAddress(_ *context, io *ioctl) error {
	return io.read(abi.UVERBS_ATTR_UHW_IN, abi.Bytes(&io.mapAddress))
}

// modifySRQ relies on the provider, which keeps its posters out until it has mapped a new ring.
func (c *context) modifySRQ(io *ioctl, req *abi.UverbsModifySRQ, _ *none) error {
	s, err := c.srqs.find(req.SRQHandle)
	if err != nil {
		return err
	}
	resizes, arms := req.AttrMask&abi.IB_SRQ_MAX_WR != 0, req.AttrMask&abi.IB_SRQ_LIMIT != 0
	size, limit, held := s.queue.capacity(), s.Limit(), s.queue.posted()
	if resizes {
		size = int(req.MaxWR)
	}
	if arms {
		limit = int(req.SRQLimit)
	}
	switch {
	case size < max(held, 1):
		return invalid("the SRQ holds %d requests, and cannot shrink to %d", held, size)
	case limit > size:
		return invalid("the limit of %d is above the SRQ's size of %d", limit, size)
	case resizes:
		resized, err := newRecvQueue(&c.arena, req.MaxWR, uint32(s.queue.maxSGE))
		if err != nil {
			return err
		}
		resized.fill(&s.queue.ring, s.queue.index, held)
		c.arena.release(s.queue.extent)
		s.queue, s.asked = resized, size
	}
	s.SetLimit(limit)
	*driverResponse[abi.RxeMminfo](io) = s.queue.info()
	return nil
}

func (c *context) querySRQ(_ *ioctl, req *abi.UverbsObject, resp *abi.UverbsQuerySRQResp) error {
	s, err := c.srqs.find(req.Handle)
	if err == nil {
		resp.UverbsSRQAttr = abi.UverbsSRQAttr{
			MaxWR: uint32(s.queue.capacity()), MaxSGE: uint32(s.queue.maxSGE), SRQLimit: uint32(s.Limit()),
		}
	}
	return err
}

func (c *context) destroySRQ(_ *ioctl, req *abi.UverbsObject, resp *abi.UverbsDestroyResp) error {
	s, err := c.srqs.destroy(req.Handle, (*sharedQueue).Destroy)
	if err == nil {
		c.arena.release(s.queue.extent)
		resp.EventsReported = s.withdraw(c)
	}
	return err
}
