package switches

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// admitsInbound drops t unless the port's filters let it in. A limited member's entry
// does not let in a packet that claims full membership.
func admitsInbound(p *node.Port, t *link.Train) bool {
	switch {
	case t.IsRaw() && p.FilterRawInbound:
		p.Drop(t, link.RcvConstraintErrors, why.Filtered, "the port filters raw packets on the way in")
		return false
	case t.IsRaw() || t.VL == wire.VL15 || !p.EnforceInbound:
		return true
	}
	i := p.IndexOfPKey(t.PKey)
	if i < 0 || t.PKey.IsFull() && !p.PKey(i).IsFull() {
		report(p, t)
		p.Drop(t, link.RcvConstraintErrors, why.PartitionKey, "partition enforcement: the sender may not use P_Key %#04x", uint16(t.PKey))
		return false
	}
	return true
}

// admitsOutbound drops t unless the port's filters let it out.
func admitsOutbound(p *node.Port, t *link.Train) bool {
	switch {
	case t.IsRaw() && p.FilterRawOutbound:
		p.Drop(t, link.XmitConstraintErrors, why.Filtered, "the port filters raw packets on the way out")
	case t.IsRaw() || !p.EnforceOutbound || p.MatchPKey(t.PKey) >= 0:
		return true
	case p.IndexOfPKey(t.PKey) >= 0:
		report(p, t)
		p.Drop(t, link.XmitConstraintErrors, why.PartitionKey, "partition enforcement: sender and receiver are both limited members of partition %#04x", uint16(t.PKey.Base()))
	default:
		report(p, t)
		p.Drop(t, link.XmitConstraintErrors, why.PartitionKey, "partition enforcement: the receiver is not in partition %#04x", uint16(t.PKey.Base()))
	}
	return false
}

func report(p *node.Port, t *link.Train) {
	if m := p.Node.Management; m != nil {
		m.Violation(p, node.PartitionKey, &t.Header)
	}
}
