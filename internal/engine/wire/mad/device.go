package mad

import "github.com/softib/softib/internal/engine/wire"

// Attributes of the device management class.
const (
	AttrIOUnitInfo        AttrID = 0x0010
	AttrControllerProfile AttrID = 0x0011 // the modifier is a slot, from 1
	AttrServiceEntries    AttrID = 0x0012 // the modifier is a slot, the last entry and the first, of 16, 8 and 8 bits
)

// StatusNoController is the device manager's answer for an empty slot.
const StatusNoController Status = 1 << 8

// The states of a slot of an I/O unit.
const (
	SlotPresent uint8 = 0x1
	SlotMissing uint8 = 0xf
)

// IOUnitInfo lists the slots of an I/O unit.
type IOUnitInfo struct {
	ChangeID       uint16
	MaxControllers uint8
	// Slots starts with slot 1.
	Slots [256]uint8
}

// Fields declares the layout.
func (u *IOUnitInfo) Fields(c *Codec) {
	Uint(c, &u.ChangeID, 16)
	Uint(c, &u.MaxControllers, 8)
	c.Reserved(8) // no diagnostic device ID, and no option ROM
	Uints(c, u.Slots[:], 4)
}

// Bits of ControllerProfile.Operations.
const (
	ControllerReceives uint8 = 1 << 0
	ControllerSends    uint8 = 1 << 1
	ControllerReads    uint8 = 1 << 3
	ControllerWrites   uint8 = 1 << 5
)

// ControllerProfile is IOControllerProfile.
type ControllerProfile struct {
	GUID                      wire.GUID
	VendorID, DeviceID        uint32
	DeviceVersion             uint16
	Class, Subclass           uint16
	Protocol, ProtocolVersion uint16
	SendDepth                 uint16
	ReadDepth                 uint8
	SendSize, TransferSize    uint32
	Operations, Services      uint8
	ID                        NodeDescription
}

// Fields declares the layout.
func (p *ControllerProfile) Fields(c *Codec) {
	Uint(c, &p.GUID, 64)
	Uint(c, &p.VendorID, 24)
	c.Reserved(8)
	Uint(c, &p.DeviceID, 32)
	Uint(c, &p.DeviceVersion, 16)
	c.Reserved(16)
	c.Reserved(64) // the subsystem's vendor and ID
	Uint(c, &p.Class, 16)
	Uint(c, &p.Subclass, 16)
	Uint(c, &p.Protocol, 16)
	Uint(c, &p.ProtocolVersion, 16)
	c.Reserved(32)
	Uint(c, &p.SendDepth, 16)
	c.Reserved(8)
	Uint(c, &p.ReadDepth, 8)
	Uint(c, &p.SendSize, 32)
	Uint(c, &p.TransferSize, 32)
	Uint(c, &p.Operations, 8)
	c.Reserved(8)
	Uint(c, &p.Services, 8)
	c.Reserved(8)
	c.Reserved(64)
	p.ID.Fields(c)
}

// A ServiceEntry names one service of a controller.
type ServiceEntry struct {
	Name [40]byte
	ID   uint64
}

// Text returns the name.
func (e *ServiceEntry) Text() string { return cString(e.Name[:]) }

// ServiceEntries are the entries that one MAD holds.
type ServiceEntries [4]ServiceEntry

// Fields declares the layout.
func (s *ServiceEntries) Fields(c *Codec) {
	for i := range s {
		c.Bytes(s[i].Name[:])
		Uint(c, &s[i].ID, 64)
	}
}
