package node

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// Trunk returns the physical port that a virtual function's port shares, and otherwise p.
func (p *Port) Trunk() *Port {
	if p.trunk != nil {
		return p.trunk
	}
	return p
}

// A Proxy is a physical function, which sends MADs on behalf of its virtual ones.
type Proxy interface {
	// ProxyMAD takes over what the virtual port from sends on QP0 or QP1.
	ProxyMAD(from *Port, t *link.Train)
}

// Follow makes p a virtual port on trunk, whose node is a Proxy, and brings it up to date.
// It stays in Init until the trunk has its GUID. Keys are the P_Keys that it may have, if
// the trunk has them too; nil stands for all the trunk's.
func (p *Port) Follow(trunk *Port, keys []wire.PKey) {
	lidChanged, managerChanged := p.LID != trunk.LID, p.SMLID != trunk.SMLID
	prefixChanged, from := p.Prefix != trunk.Prefix, p.State
	p.trunk, p.LID, p.LMC, p.Prefix = trunk, trunk.LID, trunk.LMC, trunk.Prefix
	p.SMLID, p.SMSL, p.SubnetTimeout = trunk.SMLID, trunk.SMSL, trunk.SubnetTimeout
	p.State, p.Physical, p.Training = trunk.State, trunk.Physical, trunk.Training
	p.MTUCap, p.NeighborMTU, p.VLCap, p.OperationalVLs = trunk.MTUCap, trunk.NeighborMTU, trunk.VLCap, trunk.OperationalVLs
	if trunk.IndexOfGID(p.GID(0)) < 0 {
		p.State = min(p.State, link.Init)
	}
	keysChanged := p.SetPKeys(0, trunk.share(keys))
	for change, happened := range [...]bool{
		BecameActive: p.State == link.Active && from != link.Active, BecameInactive: p.State != link.Active && from == link.Active,
		LIDChanged: lidChanged, PKeysChanged: keysChanged, GUIDsChanged: prefixChanged, ManagerChanged: managerChanged,
	} {
		if happened {
			p.Announce(Change(change))
		}
	}
}

// share returns a whole table with as much of each key as p has itself.
func (p *Port) share(keys []wire.PKey) []wire.PKey {
	table := make([]wire.PKey, PKeyCapacity)
	if keys == nil {
		copy(table, p.pkeys)
	}
	for i, key := range keys {
		if own := p.IndexOfPKey(key); own >= 0 {
			table[i] = key & p.PKey(own)
		}
	}
	return table
}
