package sim

import (
	"cmp"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/sim/scenario"
)

// keptConnections is how many a host keeps while they are idle. All-to-all would
// otherwise need memory for every pair.
const keptConnections = 32

// A route is what a host's messages must have in common to share a connection.
type route struct {
	sender *sender
	to     *host
	sl     wire.SL
	// queue tells apart messages that must not wait behind each other.
	queue int
}

// A connection is a QP that sends and one that receives. It is the queue of both, and its
// id is that of all their requests.
type connection struct {
	route
	id       uint64
	out, in  *adapter.QP
	address  *adapter.AH // for datagrams
	messages int         // those that have not ended

	// Messages are linked in order. These are the oldest that are not yet taken by the
	// adapter, completed at the sender, and received.
	unsent, uncompleted, unreceived, last *message
	// partial holds datagram messages by number, since their packets may come in any order.
	partial map[uint32]*message
	number  uint32
	// packets and bytes are what harvest has seen of the receiver's counts.
	packets, bytes int
}

func (h *host) connect(rt route) (*connection, error) {
	if c := h.connections[rt]; c != nil {
		return c, nil
	}
	if err := cmp.Or(h.open(), rt.to.open()); err != nil {
		return nil, err
	}
	r, c := h.run, &connection{route: rt}
	if last := len(r.spareIDs) - 1; last >= 0 {
		c.id, r.spareIDs = r.spareIDs[last], r.spareIDs[:last]
	} else {
		c.id, r.connections = uint64(len(r.connections)), append(r.connections, nil)
	}
	r.connections[c.id], h.connections[rt] = c, c
	kind := adapter.RC
	if rt.sender.traffic.Transport == scenario.UD {
		kind, c.partial = adapter.UD, make(map[uint32]*message)
	}
	var errOut, errIn error
	c.out, errOut = h.pd.CreateQP(adapter.QPConfig{Type: kind, SendCQ: h.cq, RecvCQ: h.cq, Send: c, Recv: noWork{}})
	c.in, errIn = rt.to.pd.CreateQP(adapter.QPConfig{Type: kind, SendCQ: rt.to.cq, RecvCQ: rt.to.cq, Send: noWork{}, Recv: c})
	err := cmp.Or(errOut, errIn)
	if err == nil && kind == adapter.UD {
		c.address, err = h.pd.CreateAH(h.at.Port, c.way(h, rt.to))
	}
	if err != nil {
		return nil, err
	}
	return c, cmp.Or(c.ready(c.out, h, c.in, rt.to), c.ready(c.in, rt.to, c.out, h))
}

// way returns the address from one end to the other. Routers take the SL from the traffic class.
func (c *connection) way(from, to *host) node.Address {
	a := node.Address{DLID: from.nextPort(to).LID, SL: c.sl, StaticRate: uint8(c.sender.traffic.StaticRate)}
	if from.subnet != to.subnet {
		const hopLimit, classShift, classes = 64, 5, 8
		a.Global, a.DGID, a.HopLimit = true, to.port.GID(0), hopLimit
		if c.sl < classes {
			a.TrafficClass = uint8(c.sl) << classShift
		}
	}
	return a
}

// ready takes a QP to RTS.
func (c *connection) ready(qp *adapter.QP, h *host, peerQP *adapter.QP, peer *host) error {
	const retries = 7
	attr := adapter.QPAttr{
		MTU: h.run.mtu, DestQP: peerQP.Number(), RetryCount: retries, RNRRetry: retries,
		Path: adapter.Path{Address: c.way(h, peer), Port: h.at.Port, Timeout: max(exponentOf(h.run.scenario.AckTimeout), 1)},
	}
	return qp.Advance(adapter.RTS, attr, 0)
}

func (c *connection) post(m *message) {
	if c.last != nil {
		c.last.next = m
	}
	c.last, c.unsent, c.uncompleted = m, cmp.Or(c.unsent, m), cmp.Or(c.uncompleted, m)
	if c.partial == nil {
		c.unreceived = cmp.Or(c.unreceived, m)
	} else {
		c.number++
		m.number, c.partial[c.number] = c.number, m
	}
	c.out.Doorbell()
}

// release is for a message that has ended. It closes a connection that has failed or is spare.
func (c *connection) release() {
	h := c.sender.host
	broken := c.out.State() != adapter.RTS
	if c.messages--; h.connections[c.route] == c && (broken || c.messages == 0 && len(h.connections) > keptConnections) {
		delete(h.connections, c.route)
	}
	if c.messages > 0 || h.connections[c.route] == c {
		return
	}
	c.harvest()
	if c.address != nil {
		c.address.Destroy()
	}
	h.run.fail(cmp.Or(c.out.Destroy(), c.in.Destroy()))
	h.run.connections[c.id], h.run.spareIDs = nil, append(h.run.spareIDs, c.id)
}

// harvest adds what the receiver has accepted to the sender's account.
func (c *connection) harvest() {
	packets, bytes := c.in.Received()
	s := c.sender
	s.bytes += bytes - c.bytes
	s.traffic.bytes += bytes - c.bytes
	s.traffic.packets += packets - c.packets
	c.packets, c.bytes = packets, bytes
}

// Next implements adapter.SendQueue. Datagrams carry their message's number, and only the
// last of a message completes.
func (c *connection) Next(wr *adapter.SendWR) bool {
	m, h := c.unsent, c.sender.host
	if m == nil {
		return false
	}
	size := m.size
	wr.ID, wr.Op = c.id, adapter.OpSend
	if c.partial != nil {
		size = min(m.size-m.taken, h.run.mtu.Bytes())
		wr.Op, wr.Imm, wr.AH, wr.RemoteQPN = adapter.OpSendImm, m.number, c.address, c.in.Number()
	}
	wr.SGEs = append(wr.SGEs, adapter.SGE{Len: uint32(size), LKey: h.key})
	if m.taken += size; m.taken == m.size {
		wr.Flags, c.unsent = adapter.Signaled, m.next
	}
	return true
}

// Take implements adapter.RecvQueue, which is never empty.
func (c *connection) Take(wr *adapter.RecvWR) bool {
	wr.ID, wr.SGEs = c.id, append(wr.SGEs, adapter.SGE{Len: adapter.MaxMessage, LKey: c.to.key})
	return true
}

// Len implements adapter.RecvQueue.
func (*connection) Len() int { return adapter.MaxWR }

// Retire implements adapter.SendQueue.
func (*connection) Retire() {}

// Reset implements both queues.
func (*connection) Reset() {}

// Push implements adapter.CompletionQueue for all hosts.
func (r *run) Push(wc *adapter.Completion) bool {
	switch c := r.connections[wc.ID]; {
	case wc.QP == c.out && c.uncompleted != nil:
		m := c.uncompleted
		c.uncompleted = m.next
		m.completed(wc.Status == adapter.Success)
	case wc.QP == c.out || wc.Status != adapter.Success:
	case c.partial == nil:
		m := c.unreceived
		c.unreceived = m.next
		m.arrived()
	default:
		m := c.partial[wc.Imm]
		if m.placed += int(wc.Len) - wire.GRHLen; m.placed == m.size {
			delete(c.partial, wc.Imm)
			m.arrived()
		}
	}
	return true
}

// noWork is the queue of the half of a QP that is not used.
type noWork struct{}

func (noWork) Next(*adapter.SendWR) bool { return false }
func (noWork) Take(*adapter.RecvWR) bool { return false }
func (noWork) Len() int                  { return 0 }
func (noWork) Retire()                   {}
func (noWork) Reset()                    {}
