package node

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/topology"
)

// TakeIdentity gives a node the GUIDs and the description of another unit.
func (b *Base) TakeIdentity(unit *topology.Node) {
	b.GUID, b.SystemGUID, b.Description = unit.GUID, unit.SystemGUID, unit.Description
	for _, p := range b.Ports {
		if p != nil {
			p.guid = unit.PortGUID(p.Number)
		}
	}
}

// ResetPorts has the ports forget their counts, and what a manager gave them.
func (b *Base) ResetPorts() {
	for _, p := range b.Ports {
		if p == nil {
			continue
		}
		p.LID, p.SMLID, p.LMC, p.SMSL, p.PKeyViolations, p.QKeyViolations = 0, 0, 0, 0, 0, 0
		p.EnforceInbound, p.EnforceOutbound, p.FilterRawInbound, p.FilterRawOutbound = false, false, false, false
		p.Prefix, p.aliases, p.pkeys, p.laneMaps = wire.DefaultPrefix, nil, defaultPKeys, nil
		p.Counters, p.hwCounts = link.Counters{}, nil
		p.Announce(GUIDsChanged)
	}
}

// Present returns Info, with the description and the GUIDs that the node has now.
func (b *Base) Present() topology.Node {
	n := *b.Info
	if n.Description = b.Description; b.GUID != n.GUID {
		plan.SetGUID(&n, b.GUID)
		n.SystemGUID = b.SystemGUID
	}
	return n
}
