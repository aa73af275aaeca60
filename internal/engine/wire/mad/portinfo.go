package mad

import "github.com/softib/softib/internal/engine/wire"

// A PortState is the state of a port's link layer. In a Set, 0 means no change.
type PortState uint8

// The states of a port.
const (
	PortNoChange PortState = iota
	PortDown
	PortInit
	PortArmed
	PortActive
)

// A PhysState is the state of a port's physical layer. In a Set, 0 means no change.
type PhysState uint8

// The physical states.
const (
	PhysNoChange PhysState = iota
	PhysSleep
	PhysPolling
	PhysDisabled
	PhysTraining
	PhysLinkUp
	PhysErrorRecovery
)

// Bits of PortInfo.CapabilityMask. A switch gives the mask on port 0 only.
const (
	CapIsSM               uint32 = 1 << 1
	CapNotice             uint32 = 1 << 2
	CapTrap               uint32 = 1 << 3
	CapAutomaticMigration uint32 = 1 << 5
	CapSLMapping          uint32 = 1 << 6
	CapLEDInfo            uint32 = 1 << 9
	CapSMDisabled         uint32 = 1 << 10
	CapSystemImageGUID    uint32 = 1 << 11
	CapPKeySwitchPortTrap uint32 = 1 << 12
	CapExtendedSpeeds     uint32 = 1 << 14
	CapCapabilityMask2    uint32 = 1 << 15
	CapCM                 uint32 = 1 << 16
	CapDeviceManagement   uint32 = 1 << 19
	CapVendorClass        uint32 = 1 << 20
	CapDRNotice           uint32 = 1 << 21
	CapMaskNotice         uint32 = 1 << 22
	CapClientReregister   uint32 = 1 << 25
	CapOtherLocalChanges  uint32 = 1 << 26
	CapMulticastFDBTop    uint32 = 1 << 30
)

// Bits of PortInfo.CapabilityMask2.
const (
	Cap2SetNodeDescription uint16 = 1 << 0
	Cap2PortInfoExtended   uint16 = 1 << 1
	Cap2Width2x            uint16 = 1 << 4
	Cap2SpeedHDR           uint16 = 1 << 5
	Cap2SpeedNDR           uint16 = 1 << 10
	Cap2ExtendedSpeeds2    uint16 = 1 << 11
	Cap2SpeedXDR           uint16 = 1 << 12
)

// PortInfoExtendedSpeeds in the modifier says that the manager knows of FDR and above.
const PortInfoExtendedSpeeds uint32 = 1 << 31

// PortInfo holds a port's addresses, state and settings.
type PortInfo struct {
	MKey, GIDPrefix           uint64
	LID, MasterSMLID          wire.LID
	CapabilityMask            uint32
	DiagCode, MKeyLeasePeriod uint16
	LocalPortNum              uint8

	LinkWidthEnabled, LinkWidthSupported, LinkWidthActive uint8
	LinkSpeedEnabled, LinkSpeedSupported, LinkSpeedActive uint8

	State                           PortState
	PhysState, LinkDownDefaultState PhysState
	MKeyProtectBits, LMC            uint8
	NeighborMTU, MTUCap             wire.MTU
	MasterSMSL                      wire.SL
	// VLCap and OperationalVLs are codes: see VLCount.
	VLCap, OperationalVLs                                  uint8
	InitType, InitTypeReply                                uint8
	VLHighLimit, VLArbitrationHighCap, VLArbitrationLowCap uint8
	VLStallCount, HOQLife                                  uint8

	PartitionEnforcementInbound, PartitionEnforcementOutbound bool
	FilterRawInbound, FilterRawOutbound                       bool
	MKeyViolations, PKeyViolations, QKeyViolations            uint16

	GUIDCap                       uint8
	ClientReregister              bool
	MulticastPKeyTrapSuppression  uint8
	SubnetTimeout, RespTimeValue  uint8
	LocalPhyErrors, OverrunErrors uint8
	MaxCreditHint                 uint16
	LinkRoundTripLatency          uint32
	CapabilityMask2               uint16

	LinkSpeedExtEnabled, LinkSpeedExtSupported, LinkSpeedExtActive    uint8
	LinkSpeedExt2Enabled, LinkSpeedExt2Supported, LinkSpeedExt2Active uint8
}

// Fields declares the layout.
func (p *PortInfo) Fields(c *Codec) {
	switch b := c.take(portInfoSize); {
	case b == nil:
		p.eachField(c)
	case c.writing:
		p.encode((*[portInfoSize]byte)(b))
	default:
		p.decode((*[portInfoSize]byte)(b))
	}
}

func (p *PortInfo) eachField(c *Codec) {
	Uint(c, &p.MKey, 64)
	Uint(c, &p.GIDPrefix, 64)
	Uint(c, &p.LID, 16)
	Uint(c, &p.MasterSMLID, 16)
	Uint(c, &p.CapabilityMask, 32)
	Uint(c, &p.DiagCode, 16)
	Uint(c, &p.MKeyLeasePeriod, 16)
	Uint(c, &p.LocalPortNum, 8)
	Uint(c, &p.LinkWidthEnabled, 8)
	Uint(c, &p.LinkWidthSupported, 8)
	Uint(c, &p.LinkWidthActive, 8)
	Uint(c, &p.LinkSpeedSupported, 4)
	Uint(c, &p.State, 4)
	Uint(c, &p.PhysState, 4)
	Uint(c, &p.LinkDownDefaultState, 4)
	Uint(c, &p.MKeyProtectBits, 2)
	c.Reserved(3)
	Uint(c, &p.LMC, 3)
	Uint(c, &p.LinkSpeedActive, 4)
	Uint(c, &p.LinkSpeedEnabled, 4)
	Uint(c, &p.NeighborMTU, 4)
	Uint(c, &p.MasterSMSL, 4)
	Uint(c, &p.VLCap, 4)
	Uint(c, &p.InitType, 4)
	Uint(c, &p.VLHighLimit, 8)
	Uint(c, &p.VLArbitrationHighCap, 8)
	Uint(c, &p.VLArbitrationLowCap, 8)
	Uint(c, &p.InitTypeReply, 4)
	Uint(c, &p.MTUCap, 4)
	Uint(c, &p.VLStallCount, 3)
	Uint(c, &p.HOQLife, 5)
	Uint(c, &p.OperationalVLs, 4)
	p.laterFields(c)
}

func (p *PortInfo) laterFields(c *Codec) {
	c.Bool(&p.PartitionEnforcementInbound)
	c.Bool(&p.PartitionEnforcementOutbound)
	c.Bool(&p.FilterRawInbound)
	c.Bool(&p.FilterRawOutbound)
	Uint(c, &p.MKeyViolations, 16)
	Uint(c, &p.PKeyViolations, 16)
	Uint(c, &p.QKeyViolations, 16)
	Uint(c, &p.GUIDCap, 8)
	c.Bool(&p.ClientReregister)
	Uint(c, &p.MulticastPKeyTrapSuppression, 2)
	Uint(c, &p.SubnetTimeout, 5)
	c.Reserved(3)
	Uint(c, &p.RespTimeValue, 5)
	Uint(c, &p.LocalPhyErrors, 4)
	Uint(c, &p.OverrunErrors, 4)
	Uint(c, &p.MaxCreditHint, 16)
	c.Reserved(1)
	Uint(c, &p.LinkSpeedExt2Active, 2)
	Uint(c, &p.LinkSpeedExt2Supported, 2)
	Uint(c, &p.LinkSpeedExt2Enabled, 3)
	Uint(c, &p.LinkRoundTripLatency, 24)
	Uint(c, &p.CapabilityMask2, 16)
	Uint(c, &p.LinkSpeedExtActive, 4)
	Uint(c, &p.LinkSpeedExtSupported, 4)
	c.Reserved(3)
	Uint(c, &p.LinkSpeedExtEnabled, 5)
}

// KeepLink makes p, as read from a port, safe to write back: it asks for no
// change of state, width or speed.
func (p *PortInfo) KeepLink() {
	p.State, p.PhysState, p.LinkDownDefaultState = PortNoChange, PhysNoChange, PhysNoChange
	p.LinkWidthEnabled, p.LinkSpeedEnabled = 0, 0
	p.LinkSpeedExtEnabled, p.LinkSpeedExt2Enabled = 0, 0
	p.ClientReregister = false
}

var vlCounts = [...]int{0, 1, 2, 4, 8, 15}

// VLCount returns the number of data lanes that a code stands for, or 0.
func VLCount(code uint8) int {
	if int(code) >= len(vlCounts) {
		return 0
	}
	return vlCounts[code]
}

// VLCode returns the greatest code that needs no more than n data lanes.
func VLCode(n int) uint8 {
	code := len(vlCounts) - 1
	for code > 0 && vlCounts[code] > n {
		code--
	}
	return uint8(code)
}
