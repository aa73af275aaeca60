package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A group is the QPs that are attached to one multicast GID.
type group struct{ members []*QP }

// Attach has a UD QP receive what is sent to a multicast group. Getting the packets to
// the port is the subnet administrator's job. The LID may be 0.
func (qp *QP) Attach(gid wire.GID, lid wire.LID) error {
	a := qp.adapter
	g := a.groups[gid]
	switch {
	case qp.config.Type != UD:
		return qp.refuse(ErrInvalid, "only a UD QP can be attached to a multicast group")
	case !gid.IsMulticast() || lid != 0 && !lid.IsMulticast():
		return qp.refuse(ErrInvalid, "GID %v with LID %#x is not a multicast group", gid, uint16(lid))
	case g == nil && len(a.groups) >= MaxGroups:
		return qp.refuse(ErrNoSpace, "the adapter already has its limit of %d multicast groups", MaxGroups)
	case g == nil:
		if a.groups == nil {
			a.groups = make(map[wire.GID]*group)
		}
		g = new(group)
		a.groups[gid] = g
	case slices.Contains(g.members, qp):
		return nil
	case len(g.members) >= MaxGroupQPs:
		return qp.refuse(ErrNoSpace, "group %v already has its limit of %d QPs", gid, MaxGroupQPs)
	}
	g.members = append(g.members, qp)
	qp.groups++
	return nil
}

// Detach undoes Attach.
func (qp *QP) Detach(gid wire.GID) error {
	if !qp.leave(gid) {
		return qp.refuse(ErrInvalid, "the QP is not attached to group %v", gid)
	}
	return nil
}

// DetachAll takes the QP out of all its groups.
func (qp *QP) DetachAll() {
	for gid := range qp.adapter.groups {
		if qp.groups == 0 {
			return
		}
		qp.leave(gid)
	}
}

func (qp *QP) leave(gid wire.GID) bool {
	g := qp.adapter.groups[gid]
	if g == nil || !slices.Contains(g.members, qp) {
		return false
	}
	g.members = slices.DeleteFunc(g.members, func(member *QP) bool { return member == qp })
	if qp.groups--; len(g.members) == 0 {
		delete(qp.adapter.groups, gid)
	}
	return true
}

// receiveMulticast gives a copy of t to each QP of its group on this port. A port also
// sees what it sends itself, and what its switch sends to a group that it only sends to,
// so having no such QP is nothing to explain.
func (a *Adapter) receiveMulticast(p *node.Port, t *link.Train) {
	if t.IsRaw() {
		a.receiveRaw(p, t)
		return
	}
	if !t.HasGRH() || t.DestQP != wire.MulticastQPN {
		p.Drop(t, link.Uncounted, why.Malformed, "a packet to multicast LID %#x needs a GRH and the QP number 0xffffff", uint16(t.DLID))
		return
	}
	var previous *QP
	if g := a.groups[t.DGID]; g != nil {
		for _, qp := range g.members {
			if qp.port != p {
				continue
			}
			if previous != nil {
				previous.receive(p, t.Clone())
			}
			previous = qp
		}
	}
	if previous == nil {
		t.Free()
		return
	}
	previous.receive(p, t)
}
