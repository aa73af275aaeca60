package mad

import "github.com/softib/softib/internal/engine/wire"

// The types of notice.
const (
	NoticeFatal uint8 = iota
	NoticeUrgent
	NoticeSecurity
	NoticeSubnetManagement
	NoticeInformational
)

// ProducerClassManager is the producer type of a manager's own notices. A node's is its NodeType.
const ProducerClassManager = 4

// The generic traps, each with the type of its details.
const (
	TrapGIDInService      uint16 = 64  // GIDDetails
	TrapGIDOutOfService   uint16 = 65  // GIDDetails
	TrapGroupCreated      uint16 = 66  // GIDDetails
	TrapGroupDeleted      uint16 = 67  // GIDDetails
	TrapLinkStateChange   uint16 = 128 // SwitchDetails
	TrapLinkIntegrity     uint16 = 129 // PortDetails
	TrapBufferOverrun     uint16 = 130 // PortDetails
	TrapFlowControl       uint16 = 131 // PortDetails
	TrapLocalChange       uint16 = 144 // ChangeDetails
	TrapSystemImageChange uint16 = 145
	TrapBadMKey           uint16 = 256 // MKeyDetails
	TrapBadPKey           uint16 = 257 // KeyDetails
	TrapBadQKey           uint16 = 258 // KeyDetails
	TrapSwitchBadPKey     uint16 = 259 // SwitchPKeyDetails
)

// A Notice describes an event. An SMP has no room for IssuerGID.
type Notice struct {
	IsGeneric bool
	Type      uint8
	// ProducerType and TrapNumber are the vendor and device ids if the notice is not generic.
	ProducerType uint32
	TrapNumber   uint16
	IssuerLID    wire.LID
	Toggle       bool
	Count        uint16
	// Details takes Encode and Decode, with the type that goes with TrapNumber.
	Details   [54]byte
	IssuerGID wire.GID
}

// Fields declares the layout.
func (n *Notice) Fields(c *Codec) {
	c.Bool(&n.IsGeneric)
	Uint(c, &n.Type, 7)
	Uint(c, &n.ProducerType, 24)
	Uint(c, &n.TrapNumber, 16)
	Uint(c, &n.IssuerLID, 16)
	c.Bool(&n.Toggle)
	Uint(c, &n.Count, 15)
	c.Bytes(n.Details[:])
	c.Bytes(n.IssuerGID[:])
}

// GIDDetails names the port or group that came or went.
type GIDDetails struct{ GID wire.GID }

// Fields declares the layout.
func (d *GIDDetails) Fields(c *Codec) {
	c.Reserved(48)
	c.Bytes(d.GID[:])
}

// SwitchDetails names the switch on which a link came or went.
type SwitchDetails struct{ LID wire.LID }

// Fields declares the layout.
func (d *SwitchDetails) Fields(c *Codec) { Uint(c, &d.LID, 16) }

// PortDetails names the port whose errors passed a threshold.
type PortDetails struct {
	LID  wire.LID
	Port uint8
}

// Fields declares the layout.
func (d *PortDetails) Fields(c *Codec) {
	c.Reserved(16)
	Uint(c, &d.LID, 16)
	Uint(c, &d.Port, 8)
}

// Bits of ChangeDetails.ChangeFlags.
const (
	ChangedNodeDescription uint16 = 1 << iota
	ChangedLinkWidthEnabled
	ChangedLinkSpeedEnabled
	ChangedSMPriority
)

// ChangeDetails reports a new capability mask, or another local change.
type ChangeDetails struct {
	LID                          wire.LID
	OtherLocalChanges            bool
	CapabilityMask               uint32
	ChangeFlags, CapabilityMask2 uint16
}

// Fields declares the layout.
func (d *ChangeDetails) Fields(c *Codec) {
	c.Reserved(16)
	Uint(c, &d.LID, 16)
	c.Reserved(15)
	c.Bool(&d.OtherLocalChanges)
	Uint(c, &d.CapabilityMask, 32)
	Uint(c, &d.ChangeFlags, 16)
	Uint(c, &d.CapabilityMask2, 16)
}

// MKeyDetails describes an SMP that had the wrong M_Key.
type MKeyDetails struct {
	LID, DrSLID               wire.LID
	Method                    Method
	Attr                      AttrID
	Modifier                  uint32
	MKey                      uint64
	Directed, DrPathTruncated bool
	DrHopCount                uint8
	DrReturnPath              [30]byte
}

// Fields declares the layout.
func (d *MKeyDetails) Fields(c *Codec) {
	c.Reserved(16)
	Uint(c, &d.LID, 16)
	Uint(c, &d.DrSLID, 16)
	Uint(c, &d.Method, 8)
	c.Reserved(8)
	Uint(c, &d.Attr, 16)
	Uint(c, &d.Modifier, 32)
	Uint(c, &d.MKey, 64)
	c.Reserved(8)
	c.Bool(&d.Directed)
	c.Bool(&d.DrPathTruncated)
	Uint(c, &d.DrHopCount, 6)
	c.Bytes(d.DrReturnPath[:])
}

// KeyDetails describes a packet that had the wrong P_Key or Q_Key.
type KeyDetails struct {
	SLID, DLID         wire.LID
	Key                uint32
	SL                 wire.SL
	SourceQPN, DestQPN wire.QPN
	SourceGID, DestGID wire.GID
}

// Fields declares the layout.
func (d *KeyDetails) Fields(c *Codec) {
	c.Reserved(16)
	Uint(c, &d.SLID, 16)
	Uint(c, &d.DLID, 16)
	Uint(c, &d.Key, 32)
	d.flowFields(c)
}

func (d *KeyDetails) flowFields(c *Codec) {
	Uint(c, &d.SL, 4)
	c.Reserved(4)
	Uint(c, &d.SourceQPN, 24)
	c.Reserved(8)
	Uint(c, &d.DestQPN, 24)
	c.Bytes(d.SourceGID[:])
	c.Bytes(d.DestGID[:])
}

// SwitchPKeyDetails describes a packet that a switch port refused for its P_Key.
type SwitchPKeyDetails struct {
	// DataValid has a bit for each field that follows, from the top bit down.
	DataValid uint16
	KeyDetails
	SwitchLID wire.LID
	Port      uint8
}

// Fields declares the layout.
func (d *SwitchPKeyDetails) Fields(c *Codec) {
	Uint(c, &d.DataValid, 16)
	Uint(c, &d.SLID, 16)
	Uint(c, &d.DLID, 16)
	Uint(c, &d.Key, 16)
	d.flowFields(c)
	Uint(c, &d.SwitchLID, 16)
	Uint(c, &d.Port, 8)
}
