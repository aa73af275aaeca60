package node

import (
	"math"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// Management is what sits on a node's QP0 and QP1.
type Management interface {
	// Receive takes a MAD. On a switch, p is the port by which it came in, or port 0 if
	// the switch sent it itself. It may change d and its data, and must not keep them.
	Receive(p *Port, d *Datagram)
	// PortChanged says that p's state has changed from the one given.
	PortChanged(p *Port, from link.State)
	// Violation says that p has dropped a packet for its key.
	Violation(p *Port, key Key, h *wire.Header)
}

// A Key is a kind of key that a packet can have wrong.
type Key uint8

// The keys.
const (
	PartitionKey Key = iota
	QueueKey
)

// A Datagram is a MAD, and who is at the other end.
type Datagram struct {
	// Address leads to the other end: for a MAD that has arrived, back to its sender.
	Address
	// LocalQP is QP0 or QP1.
	LocalQP, RemoteQP wire.QPN
	// QKey is the other end's, if that is not QP0 or QP1.
	QKey      uint32
	PKeyIndex uint16
	// SLID, unless 0, replaces the port's own, as the permissive LID does in a directed
	// route. In a MAD that has arrived, Local is the LID that it was sent to.
	SLID, Local wire.LID
	// Loop hands the MAD to the sending port's own node, whatever its DLID is.
	Loop bool
	// Data is one MAD, or a run of directed SMPs that have one route.
	Data []byte
}

// SendMAD sends a copy of d. Nothing is delivered before it returns. A switch sends by
// its forwarding table if p is port 0, and otherwise straight out of p.
func (p *Port) SendMAD(d *Datagram) {
	end := p.EndPort()
	t := p.Env.NewTrain()
	end.Route(&t.Header, &d.Address)
	if d.SLID != 0 {
		t.SLID = d.SLID
	}
	t.Opcode, t.MigReq, t.DestQP, t.SrcQP = wire.UD|wire.SendOnly, true, d.RemoteQP, d.LocalQP
	if d.LocalQP == wire.QP0 {
		t.VL, t.PKey = wire.VL15, wire.DefaultPKey
	} else {
		t.PKey, t.QKey = end.PKey(int(d.PKeyIndex)), d.QKey
		if d.RemoteQP == wire.QP1 {
			t.QKey = wire.GSIQKey
		}
	}
	size := max(len(d.Data), mad.Size)
	buf := p.Env.Buffers.Get(size)
	clear(buf.Data[copy(buf.Data, d.Data):])
	t.LoadMany(buf, size, mad.Size, size/mad.Size, t.Opcode)
	switch {
	case p.trunk != nil:
		p.trunk.Node.Self.(Proxy).ProxyMAD(p, t)
	case d.Loop || p.Number == 0 || p == end && p.HasLID(t.DLID):
		p.Loop(t)
	case t.VL == wire.VL15:
		p.Send(t)
	default:
		p.SendData(0, t)
	}
}

// SendData sends a data packet that came in by port in, on the lane that its SL maps to.
func (p *Port) SendData(in int, t *link.Train) {
	if t.VL = p.Lane(in, t.SL); t.VL == wire.VL15 {
		p.Drop(t, link.XmitDiscards, why.NoLane, "the SL-to-VL table discards SL %d", t.SL)
		return
	}
	p.Send(t)
}

func isMAD(t *link.Train) bool {
	return !t.IsRaw() && t.DestQP <= wire.QP1 && t.Opcode == wire.UD|wire.SendOnly && t.Len == t.Count*mad.Size && t.Buf != nil
}

// ReceiveMAD takes over a packet that came in by p for the node's QP0 or QP1.
func (p *Port) ReceiveMAD(t *link.Train) {
	end, d := p.EndPort(), &p.Node.scratch
	smp := t.DestQP == wire.QP0
	switch {
	case !isMAD(t):
		p.Drop(t, link.Uncounted, why.Malformed, "%v of %d bytes to QP %#x is not a MAD", t.Opcode, t.Len, uint32(t.DestQP))
		return
	case smp != (t.VL == wire.VL15):
		p.Drop(t, link.MalformedPackets, why.Malformed, "a packet for QP%d came on VL%d: VL15 is for QP0, and QP0 uses no other", t.DestQP, t.VL)
		return
	case p.Node.Management == nil:
		p.Drop(t, link.Uncounted, why.NoReceiver, "the node has no management agent")
		return
	}
	index := 0
	if !smp {
		if index = end.MatchPKey(t.PKey); index < 0 {
			end.Violate(t, PartitionKey, "a MAD's P_Key %#04x matches none of the port's", uint16(t.PKey))
			return
		}
		if t.QKey != wire.GSIQKey {
			end.Violate(t, QueueKey, "a MAD has Q_Key %#x, and QP1 takes only %#x", t.QKey, wire.GSIQKey)
			return
		}
	}
	*d = Datagram{
		Address: end.Return(&t.Header), LocalQP: t.DestQP, RemoteQP: t.SrcQP, QKey: t.QKey,
		PKeyIndex: uint16(index), Local: t.DLID, Data: t.Payload(),
	}
	p.Node.arrived = t
	if p.Node.Management.Receive(p, d); p.Node.arrived != nil {
		p.Node.arrived = nil
		t.Free()
	}
}

// RelaySMP sends on a directed SMP that has come into a switch by p, if its route simply leads out of another
// port. Otherwise it changes nothing, and reports false. It gives the same result as ReceiveMAD, in a third of the
// time, which counts because a sweep's SMPs spend most of their hops in this way.
func (p *Port) RelaySMP(t *link.Train) bool {
	if !isMAD(t) || t.DestQP != wire.QP0 || t.HasGRH() || p.Env.Timed || p.Node.Management == nil {
		return false
	}
	m := mad.MAD(t.Payload())
	if left := m.HopsLeft(); m.Class() != mad.ClassSMDirected || m.HopCount() > mad.MaxHops || left <= 0 || left > m.HopCount() {
		return false
	}
	number, pointer := m.NextHop()
	out := p.Node.Port(number)
	if out == nil || number == 0 || out.trunk != nil {
		return false
	}
	m.NoteEntry(p.Number)
	m.SetHopPointers(pointer)
	out.sendDirected(t)
	return true
}

func (p *Port) sendDirected(t *link.Train) {
	t.DLID, t.SLID, t.Hops = wire.PermissiveLID, wire.PermissiveLID, 0
	p.Send(t)
}

// PassOn sends an SMP out of p to the permissive LID. One that has just arrived goes on
// in the same packet, so its data must not be touched again.
func (p *Port) PassOn(d *Datagram) {
	t := p.Node.arrived
	if d != &p.Node.scratch || len(d.Data) != t.Len || t.HasGRH() || p.trunk != nil || p.Env.Timed {
		d.DLID, d.SLID = wire.PermissiveLID, wire.PermissiveLID
		p.SendMAD(d)
		return
	}
	p.Node.arrived = nil
	p.sendDirected(t)
}

// Violate drops a train that has a wrong key, counts it and tells the agent.
func (p *Port) Violate(t *link.Train, key Key, format string, args ...any) {
	count, counter, reason := &p.QKeyViolations, link.Uncounted, why.QueueKey
	if key == PartitionKey {
		count, counter, reason = &p.PKeyViolations, link.RcvConstraintErrors, why.PartitionKey
	}
	*count = uint16(min(int(*count)+t.Count, math.MaxUint16))
	if m := p.Node.Management; m != nil {
		m.Violation(p, key, &t.Header)
	}
	p.Drop(t, counter, reason, format, args...)
}
