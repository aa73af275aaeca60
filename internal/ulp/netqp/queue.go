package netqp

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/ibcm"
)

// Handlers are told what happens on a Queue. They may call any of its methods.
type Handlers struct {
	// Receive gets each message. That of a datagram starts with the room for a GRH.
	Receive func(*Packet, *adapter.Completion)
	// Failed says that the queue pair is in error, and must be closed.
	Failed func()
}

// A Queue is a queue pair that sends and receives packets, with all that it needs.
type Queue struct {
	on     Handlers
	env    *link.Env
	port   *ibcm.Port
	pd     *adapter.PD
	region *adapter.Region
	cq     *adapter.CQ
	qp     *adapter.QP
	closed bool

	qkey        uint32
	receiveSize int
	handles     map[node.Address]*adapter.AH

	memory       memory
	destinations [depth]destination
	// These count requests, and only grow.
	posted, given, sent uint64
	taken, received     uint64
	completions         []adapter.Completion
	poll                link.Work
}

// AdapterOf returns the adapter that has a port.
func AdapterOf(p *ibcm.Port) *adapter.Adapter { return p.Node.Self.(*adapter.Adapter) }

// newQueue returns a queue pair in the Init state.
func newQueue(port *ibcm.Port, pkey wire.PKey, kind adapter.QPType, qkey uint32, on Handlers) (*Queue, error) {
	index := port.IndexOfPKey(pkey)
	if index < 0 {
		return nil, ibcm.ErrNoPartition
	}
	q := &Queue{on: on, env: port.Node.Env, port: port, qkey: qkey, receiveSize: MaxPacket}
	q.poll.Run, q.poll.Urgent = q.complete, true
	ready := adapter.Init
	if kind == adapter.UD {
		ready, q.receiveSize, q.handles = adapter.RTS, smallPacket, map[node.Address]*adapter.AH{}
	}
	err := q.create(kind)
	if err == nil {
		err = q.qp.Advance(ready, adapter.QPAttr{QKey: qkey, Path: adapter.Path{Port: port.Number, PKeyIndex: uint16(index)}}, 0)
	}
	if err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Queue) create(kind adapter.QPType) (err error) {
	a := AdapterOf(q.port)
	if q.pd, err = a.AllocPD(); err != nil {
		return err
	}
	whole := adapter.Memory{Space: &q.memory, Len: uint64(len(q.memory)) << slotShift, Access: adapter.LocalWrite}
	if q.region, err = q.pd.Register(whole); err != nil {
		return err
	}
	if q.cq, err = a.CreateCQ((*completionRing)(q)); err != nil {
		return err
	}
	q.qp, err = q.pd.CreateQP(adapter.QPConfig{
		Type: kind, SendCQ: q.cq, RecvCQ: q.cq, Send: (*sendRing)(q), Recv: (*receiveRing)(q), SignalAll: true,
	})
	if err == nil {
		q.qp.OnEvent = func(adapter.EventType) { q.env.Schedule(&q.poll) }
	}
	return err
}

// newDatagram returns a UD queue pair that is ready.
func newDatagram(port *ibcm.Port, pkey wire.PKey, qkey uint32, on Handlers) (*Queue, error) {
	return newQueue(port, pkey, adapter.UD, qkey, on)
}

// NewConnected returns an RC queue pair, for Connect.
func NewConnected(port *ibcm.Port, pkey wire.PKey, on Handlers) (*Queue, error) {
	return newQueue(port, pkey, adapter.RC, 0, on)
}

// Connect makes the queue pair ready, on the terms that the two ends of c have agreed.
func (q *Queue) Connect(c *ibcm.Conn) error {
	return q.qp.Advance(adapter.RTS, adapter.QPAttr{
		MTU: c.Primary.MTU, DestQP: c.Remote.QPN, RecvPSN: c.Local.PSN, SendPSN: c.Remote.PSN,
		Path:       adapter.Path{Address: c.Primary.Address(), Timeout: c.Primary.AckTimeout()},
		RetryCount: c.Local.RetryCount, RNRRetry: c.Remote.RNRRetryCount, MinRNRTimer: 1,
	}, 0)
}

// QPN returns the queue pair's number.
func (q *Queue) QPN() wire.QPN { return q.qp.Number() }

// Send sends a message on a connection.
func (q *Queue) Send(p *Packet) { q.post(p, destination{}) }

// sendTo sends a datagram.
func (q *Queue) sendTo(p *Packet, to *node.Address, qpn wire.QPN) {
	const keepHandles = 4096
	ah := q.handles[*to]
	if ah == nil {
		if len(q.handles) >= keepHandles && q.sent == q.posted {
			q.dropHandles()
		}
		var err error
		if ah, err = q.pd.CreateAH(q.port.Number, *to); err != nil {
			p.Free() // the adapter has recorded why
			return
		}
		q.handles[*to] = ah
	}
	q.post(p, destination{ah, qpn})
}

func (q *Queue) post(p *Packet, to destination) {
	if q.posted-q.sent == depth {
		q.qp.Adapter().ExplainDrop(why.Overflow, q.QPN(), "a network packet was dropped, because %d were already waiting to be sent", depth)
		p.Free()
		return
	}
	slot := q.posted % depth
	q.posted++
	q.memory[slot], q.destinations[slot] = p, to
	q.qp.Doorbell()
}

func (q *Queue) complete() {
	failed := false
	for i := 0; i < len(q.completions) && !q.closed; i++ {
		c := &q.completions[i]
		if c.Status != adapter.Success {
			failed = true // its packet is left alone: a copy may still be under way
			continue
		}
		p := q.memory[c.ID]
		q.memory[c.ID] = nil
		if c.ID < depth {
			q.sent++
			p.Free()
		} else {
			q.received++
			p.Data = p.Data[:c.Len]
			q.on.Receive(p, c)
		}
	}
	q.completions = q.completions[:0]
	if !q.closed && (failed || q.qp.State() == adapter.Error) {
		q.on.Failed()
	}
}

func (q *Queue) dropHandles() {
	for _, ah := range q.handles {
		ah.Destroy()
	}
	clear(q.handles)
}

// Close frees the queue pair. There is no callback after it.
func (q *Queue) Close() {
	if q.closed {
		return
	}
	q.closed = true
	q.dropHandles()
	// Each object is freed after all that use it, so none can refuse.
	if q.qp != nil {
		q.qp.DetachAll()
		_ = q.qp.Destroy()
	}
	if q.cq != nil {
		_ = q.cq.Destroy()
	}
	if q.region != nil {
		_ = q.region.Deregister()
	}
	if q.pd != nil {
		_ = q.pd.Dealloc()
	}
}
