package mad

import "github.com/softib/softib/internal/engine/wire"

// Limits of a subnet management packet.
const (
	SMPDataSize = 64
	MaxHops     = 63
)

// Offsets in an SMP.
const (
	offHopPointer  = 6
	offHopCount    = 7
	offKey         = 24
	offDrSLID      = 32
	offDrDLID      = 34
	smpDataOffset  = 64
	offInitialPath = 128
	offReturnPath  = 192

	directionBit = 0x80 // in the first byte of the status
)

// Key returns the M_Key of an SMP, or the B_Key or CC_Key of those classes.
func (m MAD) Key() uint64 { return m.u64(offKey) }

// SetKey sets the M_Key, B_Key or CC_Key.
func (m MAD) SetKey(v uint64) { m.setU64(offKey, v) }

// Returning reports whether a directed-route SMP is on its way back.
func (m MAD) Returning() bool { return m[offStatus]&directionBit != 0 }

// HopPointer returns how far along its path a directed-route SMP is.
func (m MAD) HopPointer() int { return int(m[offHopPointer]) }

// SetHopPointer moves a directed-route SMP along its path.
func (m MAD) SetHopPointer(v int) { m[offHopPointer] = byte(v) }

// HopCount returns the number of links in the directed part of the route.
func (m MAD) HopCount() int { return int(m[offHopCount]) }

// DrSLID returns the requester's LID, or the permissive LID if the route starts directed.
func (m MAD) DrSLID() wire.LID { return wire.LID(m.u16(offDrSLID)) }

// SetDrSLID makes the route start with a part that is routed by LID.
func (m MAD) SetDrSLID(v wire.LID) { m.setU16(offDrSLID, uint16(v)) }

// DrDLID returns the responder's LID, or the permissive LID if the route ends directed.
func (m MAD) DrDLID() wire.LID { return wire.LID(m.u16(offDrDLID)) }

// SetDrDLID makes the route end with a part that is routed by LID.
func (m MAD) SetDrDLID(v wire.LID) { m.setU16(offDrDLID, uint16(v)) }

// InitialPath returns the port by which to leave each node. Entry 0 is unused.
func (m MAD) InitialPath() []byte { return m[offInitialPath:offReturnPath] }

// ReturnPath returns the port by which each node was entered. Entry 0 is unused.
func (m MAD) ReturnPath() []byte { return m[offReturnPath:Size] }

// HopsLeft returns how many links of the directed part an SMP has still to cross.
func (m MAD) HopsLeft() int {
	if m.Returning() {
		return m.HopPointer() - 1
	}
	return m.HopCount() - m.HopPointer()
}

// NextHop returns the port by which an SMP that has hops left leaves this node, and its hop pointer after that.
func (m MAD) NextHop() (port, pointer int) {
	if pointer = m.HopPointer(); m.Returning() {
		return int(m[offReturnPath+pointer-1]), pointer - 1
	}
	return int(m[offInitialPath+pointer+1]), pointer + 1
}

// SetHopPointers is SetHopPointer for each of the consecutive SMPs that m holds.
func (m MAD) SetHopPointers(v int) {
	for i := offHopPointer; i < len(m); i += Size {
		m[i] = byte(v)
	}
}

// NoteEntry records in the return path the port by which a request has entered this node.
// m may hold consecutive SMPs that have one route.
func (m MAD) NoteEntry(port int) {
	if pointer := m.HopPointer(); !m.Returning() && pointer > 0 && pointer <= m.HopCount() {
		for i := offReturnPath + pointer; i < len(m); i += Size {
			m[i] = byte(port)
		}
	}
}

// SetPath makes the route purely directed. ports has the port by which to leave
// each node, at most MaxHops of them, with no leading 0; none means the local node.
func (m MAD) SetPath(ports []byte) {
	m[offHopPointer] = 0
	m[offHopCount] = byte(copy(m.InitialPath()[1:], ports))
	m.SetDrSLID(wire.PermissiveLID)
	m.SetDrDLID(wire.PermissiveLID)
}

// The attributes of subnet management.
const (
	AttrNodeDescription      AttrID = 0x0010
	AttrNodeInfo             AttrID = 0x0011
	AttrSwitchInfo           AttrID = 0x0012
	AttrGUIDInfo             AttrID = 0x0014 // modifier: block
	AttrPortInfo             AttrID = 0x0015 // modifier: port, and PortInfoExtendedSpeeds
	AttrPKeyTable            AttrID = 0x0016 // modifier: PKeyModifier
	AttrSLToVLTable          AttrID = 0x0017 // modifier: SLToVLModifier
	AttrVLArbitrationTable   AttrID = 0x0018 // modifier: VLArbitrationModifier
	AttrLinearForwarding     AttrID = 0x0019 // modifier: block
	AttrRandomForwarding     AttrID = 0x001A
	AttrMulticastForwarding  AttrID = 0x001B // modifier: MulticastModifier
	AttrSMInfo               AttrID = 0x0020 // modifier of a Set: SMHandover and the like
	AttrVendorDiag           AttrID = 0x0030
	AttrLEDInfo              AttrID = 0x0031
	AttrPortInfoExtended     AttrID = 0x0033
	AttrMlnxExtendedPortInfo AttrID = 0xFF90 // modifier: port
)
