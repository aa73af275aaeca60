//go:build linux

package rxe

import (
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/prefetch"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/internal/linux/supervisor"
	"github.com/softib/softib/internal/linux/uverbs"
)

// Provider is that of the generic adapter.
var Provider = &uverbs.Provider{
	ABIVersion: abi.RXE_UVERBS_ABI_VERSION,
	DriverID:   abi.RDMA_DRIVER_RXE,
	Capabilities: abi.IB_UVERBS_DEVICE_CURR_QP_STATE_MOD | abi.IB_UVERBS_DEVICE_SRQ_RESIZE |
		abi.IB_UVERBS_DEVICE_FLUSH_GLOBAL | abi.IB_UVERBS_DEVICE_ATOMIC_WRITE,
	MaxWR: adapter.MaxWR, MaxSGE: adapter.MaxSGE, MaxSRQSGE: adapter.MaxSGE, MaxReads: adapter.MaxReads,
	Open: func(c *uverbs.Context, memory int) uverbs.Rings { return &rings{Context: c, arena: newArena(memory)} },
}

// rings are those of one context.
type rings struct {
	*uverbs.Context
	arena arena

	// live holds the QPs with no gaps, in no order.
	live []*queuePair
	// few is a copy of live that needs no lock, or nil if that is long.
	few     atomic.Pointer[[]*queuePair]
	guesses guesses
	// rung is the QP of the latest doorbell.
	rung    *queuePair
	polling polling

	doorbells uint
	footprint prefetch.Footprint
}

// Greet implements uverbs.Rings.
func (*rings) Greet(*uverbs.Command) error { return nil }

// Map implements uverbs.Rings.
func (*rings) Map(*supervisor.Call, int64, int) (int, error) { return supervisor.OwnMemory, nil }

// Method implements uverbs.Rings.
func (*rings) Method(*uverbs.Command, uint16, uint16) error { return unix.EPROTONOSUPPORT }

// Close implements uverbs.Rings.
func (c *rings) Close() {
	c.Fabric.StopPolling(c)
	c.Fabric.Enter()
	c.polling.log.close()
	c.Fabric.Leave()
	c.arena.close()
}

// A queuePair is a QP and its rings.
type queuePair struct {
	*uverbs.QP
	send sendQueue
	// successor is the QP whose doorbell came next, the last time that this one's was rung.
	successor *queuePair

	rings *rings
	recv  recvQueue // unused if there is an SRQ
	// position is its place in rings.live, or -1 if it is not there.
	position int

	// These are for Widen. told has the sizes that the program was told of.
	told     abi.UverbsQPCap
	sendInfo abi.RxeMminfo
	widened  atomic.Bool
}

// NewQP implements uverbs.Rings.
func (c *rings) NewQP(cmd *uverbs.Command, qp *uverbs.QP, config *adapter.QPConfig, size *abi.UverbsQPCap) (_ uverbs.QPRings, err error) {
	q := &queuePair{QP: qp, rings: c, position: -1}
	room := size
	if c.IsStrict() {
		room = roomier(*size)
	}
	if q.send, err = newSendQueue(&c.arena, room); err == nil && config.SRQ == nil {
		q.recv, err = newRecvQueue(&c.arena, int(room.MaxRecvWR), int(room.MaxRecvSGE))
	}
	if err != nil {
		q.Release()
		return nil, err
	}
	if config.Type == adapter.UD {
		q.send.handles = c.Context
	}
	config.Send, config.Recv = &q.send, &q.recv
	if c.IsStrict() {
		size.MaxRecvSGE = min(max(size.MaxRecvSGE, 1), uint32(q.recv.maxSGE))
		q.told, q.sendInfo, q.send.strict = *size, q.send.info(), qp
	} else {
		*size = abi.UverbsQPCap{
			MaxSendWR: uint32(q.send.capacity()), MaxSendSGE: uint32(q.send.maxSGE), MaxInlineData: uint32(q.send.maxInline),
			MaxRecvWR: uint32(q.recv.capacity()), MaxRecvSGE: uint32(q.recv.maxSGE),
		}
	}
	*uverbs.DriverResponse[abi.RxeCreateQPResp](cmd) = abi.RxeCreateQPResp{RQ: q.recv.info(), SQ: q.send.info()}
	return q, nil
}

// Start implements uverbs.QPRings.
func (q *queuePair) Start() {
	c := q.rings
	q.position, c.live = len(c.live), append(c.live, q)
	c.listFew()
}

// Outstanding implements uverbs.QPRings.
func (q *queuePair) Outstanding() int { return q.send.posted() }

// SendCapacity implements uverbs.QPRings.
func (q *queuePair) SendCapacity() int { return q.send.capacity() }

// Release implements uverbs.QPRings.
func (q *queuePair) Release() {
	c := q.rings
	if last := len(c.live) - 1; q.position >= 0 {
		c.live[last].position, c.live[q.position] = q.position, c.live[last]
		c.live[last], c.live = nil, c.live[:last]
		q.position, q.successor = -1, nil
		c.listFew()
	}
	for _, e := range []extent{q.send.extent, q.recv.extent} {
		if e.mem != nil {
			c.arena.release(e)
		}
	}
}
