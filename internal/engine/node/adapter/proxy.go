package adapter

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

const (
	// tidTop is the offset in a MAD of its transaction id's top byte. A virtual function's
	// requests carry its slot there, with slotMark, so that the responses find their way back.
	tidTop   = 8
	slotMark = 0x80
	// maxCommIDs is how many connections of virtual functions are remembered, at least.
	maxCommIDs = 1 << 16
)

// commIDs says which virtual function has a communication id of the connection manager.
type commIDs struct{ recent, older map[uint32]*Function }

func (c *commIDs) note(id uint32, f *Function) {
	if c.recent == nil || len(c.recent) >= maxCommIDs {
		c.recent, c.older = map[uint32]*Function{}, c.recent
	}
	c.recent[id] = f
}

func (c *commIDs) owner(id uint32) *Function {
	if f := c.recent[id]; f != nil {
		return f
	}
	return c.older[id]
}

// ProxyMAD implements node.Proxy.
func (a *Adapter) ProxyMAD(from *node.Port, t *link.Train) {
	f, m := from.Node.Self.(*Adapter).function, mad.MAD(t.Payload())
	switch {
	case t.VL == wire.VL15:
		from.Drop(t, link.VL15Dropped, why.NoReceiver, "a virtual function has no QP0: run subnet management tools on its host")
		return
	case f == nil:
	case m.Class() == mad.ClassCM:
		a.functions.note(binary.BigEndian.Uint32(m.Data()), f)
	case !m.IsResponse():
		m[tidTop] = slotMark | byte(f.slot)
	}
	if m.Class() == mad.ClassSA {
		addSenderGRH(from, t)
	}
	transmit(from, t)
}

// addSenderGRH gives a virtual function's MAD a GRH, without which the subnet administrator
// would take it for the physical function's, whose LID it has.
func addSenderGRH(from *node.Port, t *link.Train) {
	if t.HasGRH() {
		return
	}
	t.Next, t.GRH = wire.NextGRH, wire.GRH{SGID: from.GID(0), DGID: from.GID(0)}
	binary.BigEndian.PutUint64(t.DGID[8:], uint64(wire.SAGUID))
}

// ownerOfMAD returns the virtual function that a packet for QP1 belongs to, or nil. Named is the
// function that its GRH names, if any.
func (all *functions) ownerOfMAD(t *link.Train, named *Function) (f *Function) {
	m := mad.MAD(t.Payload())
	switch {
	case len(m) != mad.Size:
		return nil
	case m.IsResponse() && m[tidTop]&slotMark != 0:
		f = all.bySlot[m[tidTop]&^slotMark]
		m[tidTop] = 0
		return f
	case m.Class() != mad.ClassCM || t.HasGRH():
		return named
	case m.Attr() == mad.AttrREQ:
		var req mad.REQ
		mad.Decode(m.Data(), &req)
		return all.withGID(req.Primary.RemoteGID)
	case m.Attr() == mad.AttrSIDRREP:
		f = all.owner(binary.BigEndian.Uint32(m.Data()))
	default:
		f = all.owner(binary.BigEndian.Uint32(m.Data()[4:]))
	}
	if f == nil || all.bySlot[f.slot] != f {
		return nil
	}
	return f
}
