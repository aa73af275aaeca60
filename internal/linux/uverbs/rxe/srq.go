//go:build linux

package rxe

import (
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// A sharedRing is the ring of an SRQ.
type sharedRing struct {
	recvQueue
	arena *arena
}

// NewSRQ implements uverbs.Rings.
func (c *rings) NewSRQ(cmd *uverbs.Command, requests, sges int) (uverbs.SRQRing, error) {
	if requests == 0 {
		return nil, uverbs.Invalid("an SRQ needs room for at least one request")
	}
	q, err := newRecvQueue(&c.arena, requests, sges)
	uverbs.DriverResponse[abi.RxeCreateSRQResp](cmd).MI = q.info()
	return &sharedRing{q, &c.arena}, err
}

// Start implements uverbs.SRQRing. The provider has no use for the number.
func (*sharedRing) Start(*uverbs.Command, uint32) {}

// Capacity implements uverbs.SRQRing.
func (s *sharedRing) Capacity() (requests, sges uint32) {
	return uint32(s.capacity()), uint32(s.maxSGE)
}

// Resize implements uverbs.SRQRing. The provider keeps its own threads out until it has mapped
// the new ring. Its request is the address at which it wants to be told of that.
func (s *sharedRing) Resize(cmd *uverbs.Command, requests int) error {
	resized, err := newRecvQueue(s.arena, requests, s.maxSGE)
	if err != nil {
		return err
	}
	if err := cmd.Process.Write(abi.Bytes(new(resized.info())), *uverbs.DriverRequest[uint64](cmd)); err != nil {
		s.arena.release(resized.extent)
		return err
	}
	resized.fill(&s.ring, s.index, min(s.posted(), requests))
	s.Release()
	s.recvQueue = resized
	return nil
}

// Release implements uverbs.SRQRing.
func (s *sharedRing) Release() { s.arena.release(s.extent) }
