package subnet

import (
	"fmt"

	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Node is an adapter, a switch or a router.
type Node struct {
	Info        mad.NodeInfo
	Description string
	// Ports is indexed by port number. Entry 0 counts only on a switch.
	Ports []Port
	// Switch is nil on other nodes.
	Switch *Switch
}

// A Switch holds what only switches have.
type Switch struct {
	Info mad.SwitchInfo
	// Linear is what the linear forwarding table holds, or nil if that is not known.
	// It is replaced and never changed.
	Linear []uint8
	// Multicast has the ports of each multicast LID that has any.
	Multicast map[wire.LID]PortSet
	// Uplink is the port that leads to the root of the multicast tree, or 0.
	Uplink uint8
	// Index is the switch's place in the graph that was last routed, or -1.
	Index int
	// Suspect asks the next sweep to read every port.
	Suspect bool
	// MulticastKnown says that the switch's table holds nothing but Multicast.
	MulticastKnown bool
}

// A PortSet has a bit for each port of a switch, in the masks of the multicast table.
type PortSet [16]uint16

// Add puts a port in the set.
func (s *PortSet) Add(port uint8) {
	s[port/mad.MulticastPortsPerBlock] |= 1 << (port % mad.MulticastPortsPerBlock)
}

// Has reports whether a port is in the set.
func (s *PortSet) Has(port uint8) bool {
	return s[port/mad.MulticastPortsPerBlock]>>(port%mad.MulticastPortsPerBlock)&1 != 0
}

// Flip takes a port out of the set if it is in, and otherwise puts it in.
func (s *PortSet) Flip(port uint8) {
	s[port/mad.MulticastPortsPerBlock] ^= 1 << (port % mad.MulticastPortsPerBlock)
}

// A Port is one port of a node. An end port is one that has addresses: any of an
// adapter or a router, and port 0 of a switch.
type Port struct {
	Node   *Node
	Number uint8
	Peer   *Port
	// Info is PortInfo as last read, if Known.
	Info  mad.PortInfo
	Known bool
	// PKeys is what the P_Key table holds, less the zeros at its end, or nil if that is not known.
	PKeys []wire.PKey

	// These count on end ports. LID and LMC are what the manager has chosen.
	GUID wire.GUID
	LID  wire.LID
	LMC  uint8
	// Path is the directed route from the manager.
	Path []byte
	// Aliases is what the GUID table holds from entry 1 on, less the zeros at its end.
	Aliases []wire.GUID

	// Reached and Probed are the last sweeps that came to the end port, and that crossed the cable.
	Reached, Probed uint32
	// Settled is the revision of the policy that the port is known to follow, or 0.
	Settled uint32
	// Announced says that subscribers know of the end port.
	Announced bool
	// Forgotten says that the port's clients must be asked to register again.
	Forgotten bool
}

// NewNode returns a node with no port known yet.
func NewNode(info *mad.NodeInfo) *Node {
	n := &Node{Info: *info, Ports: make([]Port, int(info.NumPorts)+1)}
	for i := range n.Ports {
		n.Ports[i].Node, n.Ports[i].Number = n, uint8(i)
	}
	if info.NodeType == mad.NodeSwitch {
		n.Switch = &Switch{Index: -1}
	}
	return n
}

func (n *Node) String() string {
	if n.Description == "" {
		return n.Info.NodeGUID.String()
	}
	return n.Description
}

// End returns the port that holds p's addresses.
func (p *Port) End() *Port {
	if p.Node.Switch != nil {
		return &p.Node.Ports[0]
	}
	return p
}

// IsEnd reports whether p is an end port.
func (p *Port) IsEnd() bool { return p.Node.Switch == nil || p.Number == 0 }

// Linked reports whether p has a cable of which both ends are known.
func (p *Port) Linked() bool { return p.Known && p.Peer != nil && p.Peer.Known }

// LIDs returns the number of LIDs that an end port has.
func (p *Port) LIDs() int { return 1 << p.LMC }

func (p *Port) String() string { return fmt.Sprintf("%v port %d", p.Node, p.Number) }

// Link records a cable, and reports whether it is news.
func Link(a, b *Port) bool {
	if a.Peer == b {
		return false
	}
	a.Unlink()
	b.Unlink()
	a.Peer, b.Peer = b, a
	return true
}

// Unlink forgets p's cable, and reports whether it had one.
func (p *Port) Unlink() bool {
	if p.Peer == nil {
		return false
	}
	p.Peer.Peer, p.Peer = nil, nil
	return true
}

// PKey returns the port's best entry for the partition of key, or 0.
func (p *Port) PKey(key wire.PKey) (best wire.PKey) {
	for _, own := range p.PKeys {
		if own.Base() == key.Base() {
			best = max(best, own)
		}
	}
	return best
}

// SharedPKey returns p's entry for the first partition in which it may talk to other, or 0.
func (p *Port) SharedPKey(other *Port) wire.PKey {
	for _, own := range p.PKeys {
		if own.Admits(other.PKey(own)) {
			return own
		}
	}
	return 0
}

// Sees reports whether the end port p may know of the end port other.
func (p *Port) Sees(other *Port) bool { return p == other || p.SharedPKey(other) != 0 }

// PKeyCapacity returns the size of the port's P_Key table.
func (p *Port) PKeyCapacity() int {
	if p.IsEnd() {
		return int(p.Node.Info.PartitionCap)
	}
	return int(p.Node.Switch.Info.PartitionEnforcementCap)
}

// PKeyModifier names a block of the port's P_Key table.
func (p *Port) PKeyModifier(block int) uint32 {
	if p.IsEnd() {
		return mad.PKeyModifier(0, block)
	}
	return mad.PKeyModifier(int(p.Number), block)
}

// HasSLToVL reports whether the port has an SL-to-VL table.
func (p *Port) HasSLToVL() bool { return !p.IsEnd() || p.Info.CapabilityMask&mad.CapSLMapping != 0 }

// MulticastPositions returns how many masks the multicast table has for each LID.
func (n *Node) MulticastPositions() int { return int(n.Info.NumPorts)/mad.MulticastPortsPerBlock + 1 }

// MulticastBlock returns one block of the multicast table.
func (s *Switch) MulticastBlock(block, position int) (table mad.MulticastForwardingTable) {
	for i := range table {
		table[i] = s.Multicast[wire.MinMulticastLID+wire.LID(block*len(table)+i)][position]
	}
	return table
}

// MulticastBlocks returns the number of blocks up to the last one that is or was in use.
func (s *Switch) MulticastBlocks() int {
	top := s.Info.MulticastFDBTop
	for mlid := range s.Multicast {
		top = max(top, mlid)
	}
	if !top.IsMulticast() {
		return 0
	}
	return int(top-wire.MinMulticastLID)/mad.MulticastBlockSize + 1
}
