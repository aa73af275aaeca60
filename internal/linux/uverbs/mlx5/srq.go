//go:build linux

package mlx5

import (
	"math/bits"

	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// A sharedRing is the ring of an SRQ.
type sharedRing struct {
	recvQueue
	// user is the number by which the provider finds the XRC SRQ of a completion.
	user uint32
}

// NewSRQ implements uverbs.Rings. The provider does not state the ring's shape, which follows
// from the sizes: one more slot than requests, and a link before each list.
func (c *rings) NewSRQ(cmd *uverbs.Command, requests, sges int) (_ uverbs.SRQRing, err error) {
	req := uverbs.DriverRequest[abi.Mlx5CreateSRQ](cmd)
	s := &sharedRing{user: req.Uidx, recvQueue: recvQueue{
		slots: 1 << bits.Len(uint(requests)), slotSize: segmentSize << max(bits.Len(uint(sges)), 1), head: segmentSize, linked: true,
		record: recordAt(cmd.Process, req.DBAddr, 0), wqe: &c.recvWQE,
	}}
	if err := checkRecord(cmd.Process, req.DBAddr); err != nil {
		return nil, err
	}
	s.ring, err = c.adopt(cmd, req.BufAddr, s.slots*s.slotSize)
	return s, err
}

// Start implements uverbs.SRQRing.
func (*sharedRing) Start(cmd *uverbs.Command, number uint32) {
	*uverbs.DriverResponse[uint32](cmd) = number
}

// Capacity implements uverbs.SRQRing.
func (s *sharedRing) Capacity() (requests, sges uint32) {
	return uint32(s.slots - 1), uint32(s.slotSize/segmentSize - 1)
}

// Resize implements uverbs.SRQRing.
func (*sharedRing) Resize(*uverbs.Command, int) error {
	return uverbs.Invalid("a ConnectX cannot resize an SRQ")
}

// Release implements uverbs.SRQRing.
func (s *sharedRing) Release() { unshare(s.ring.shared) }
