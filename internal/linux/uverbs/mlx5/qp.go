//go:build linux

package mlx5

import (
	"cmp"
	"slices"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/uverbs"
)

// A queuePair is a QP and its rings. One buffer holds the receive ring, and then the send ring.
type queuePair struct {
	*uverbs.QP
	send sendQueue
	recv recvQueue
	// user is the number by which the provider finds the QP of a completion.
	user uint32

	rings    *rings
	page     *uar
	buffer   buffer
	capacity int
}

// NewQP implements uverbs.Rings.
func (c *rings) NewQP(cmd *uverbs.Command, qp *uverbs.QP, config *adapter.QPConfig, size *abi.UverbsQPCap) (_ uverbs.QPRings, err error) {
	req := uverbs.DriverRequest[abi.Mlx5CreateQP](cmd)
	q := &queuePair{QP: qp, rings: c, user: req.Uidx, capacity: int(size.MaxSendWR)}
	q.page, err = c.page(req.BfregIndex)
	if err = cmp.Or(checkQP(req), err, checkRecord(cmd.Process, req.DBAddr)); err != nil {
		return nil, err
	}
	recvSize := int(req.RQWQECount) << req.RQWQEShift
	if q.buffer, err = c.adopt(cmd, req.BufAddr, recvSize+int(req.SQWQECount)*blockSize); err != nil {
		return nil, err
	}
	q.recv = recvQueue{
		ring: q.buffer, slots: int(req.RQWQECount), slotSize: 1 << req.RQWQEShift, record: recordAt(cmd.Process, req.DBAddr, 0), wqe: &c.recvWQE,
	}
	if req.Flags&abi.MLX5_QP_FLAG_SIGNATURE != 0 {
		q.recv.head = segmentSize
	}
	q.send = sendQueue{
		ring: q.buffer.from(recvSize), blocks: uint16(req.SQWQECount), record: recordAt(cmd.Process, req.DBAddr, 1),
		format: wqeFormat(config.Type), window: &c.window,
	}
	config.Send, config.Recv, config.NoCredits = &q.send, &q.recv, true
	config.MaskedAtomics = config.Type == adapter.RC
	if req.Flags&abi.MLX5_QP_FLAG_SCATTER_CQE != 0 && (config.Type == adapter.RC || config.Type == adapter.UC) {
		config.RecvScatter = qp.RecvCQ.Ring.(*completionRing).slotSize / 2
		if config.SignalAll || req.Flags&abi.MLX5_QP_FLAG_ALLOW_SCATTER_CQE != 0 {
			config.SendScatter = qp.SendCQ.Ring.(*completionRing).slotSize / 2
		}
	}
	size.MaxRecvWR, size.MaxRecvSGE = req.RQWQECount, min(req.RQWQECount, 1)*uint32((q.recv.slotSize-q.recv.head)/segmentSize)
	return q, nil
}

func checkQP(req *abi.Mlx5CreateQP) error {
	const known = abi.MLX5_QP_FLAG_SIGNATURE | abi.MLX5_QP_FLAG_SCATTER_CQE | abi.MLX5_QP_FLAG_ALLOW_SCATTER_CQE | abi.MLX5_QP_FLAG_UAR_PAGE_INDEX
	slotSize := uint64(1) << req.RQWQEShift
	switch {
	case req.Flags&^known != 0:
		return uverbs.Unsupported("DC, tunnel offloads or packet-based credits")
	case !isPowerOfTwo(req.SQWQECount) || !isPowerOfTwo(req.RQWQECount) || max(req.SQWQECount, req.RQWQECount) > maxSlots:
		return uverbs.Invalid("rings of %d and %d slots are not powers of two up to %d", req.SQWQECount, req.RQWQECount, maxSlots)
	case slotSize == 0 || slotSize > maxRecvWQE || req.RQWQECount > 0 && slotSize < segmentSize:
		return uverbs.Invalid("a receive WQE has from %d to %d bytes", segmentSize, maxRecvWQE)
	}
	return nil
}

// Start implements uverbs.QPRings.
func (q *queuePair) Start() {
	q.rings.qps[uint32(q.Number())] = q
	q.page.qps = append(q.page.qps, q)
}

// announce tells the adapter that the send ring is posted up to a position.
func (q *queuePair) announce(position uint16) {
	if q.send.announce(position) && !q.Doorbell() {
		_ = q.RefusePost("; the program is not told")
	}
}

// Outstanding implements uverbs.QPRings.
func (q *queuePair) Outstanding() int { return q.send.given + q.send.unread() }

// SendCapacity implements uverbs.QPRings.
func (q *queuePair) SendCapacity() int { return q.capacity }

// Release implements uverbs.QPRings.
func (q *queuePair) Release() {
	if i := slices.Index(q.page.qps, q); i >= 0 {
		q.page.qps = slices.Delete(q.page.qps, i, i+1)
		delete(q.rings.qps, uint32(q.Number()))
	}
	q.send.Reset()
	q.send.blocks, q.recv.slots = 0, 0
	unshare(q.buffer.shared)
}
