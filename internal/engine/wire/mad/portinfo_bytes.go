package mad

import (
	"encoding/binary"

	"github.com/softib/softib/internal/engine/wire"
)

// A sweep encodes or decodes each port's PortInfo ten times, and the codec takes eight times as long for
// that as the two methods here. A test holds them to the layout that eachField declares.

const portInfoSize = 64

func (p *PortInfo) decode(b *[portInfoSize]byte) {
	be := binary.BigEndian
	p.MKey, p.GIDPrefix = be.Uint64(b[0:]), be.Uint64(b[8:])
	p.LID, p.MasterSMLID, p.CapabilityMask = wire.LID(be.Uint16(b[16:])), wire.LID(be.Uint16(b[18:])), be.Uint32(b[20:])
	p.DiagCode, p.MKeyLeasePeriod = be.Uint16(b[24:]), be.Uint16(b[26:])
	p.LocalPortNum, p.LinkWidthEnabled, p.LinkWidthSupported, p.LinkWidthActive = b[28], b[29], b[30], b[31]
	p.LinkSpeedSupported, p.State = b[32]>>4, PortState(b[32]&15)
	p.PhysState, p.LinkDownDefaultState = PhysState(b[33]>>4), PhysState(b[33]&15)
	p.MKeyProtectBits, p.LMC = b[34]>>6, b[34]&7
	p.LinkSpeedActive, p.LinkSpeedEnabled = b[35]>>4, b[35]&15
	p.NeighborMTU, p.MasterSMSL = wire.MTU(b[36]>>4), wire.SL(b[36]&15)
	p.VLCap, p.InitType = b[37]>>4, b[37]&15
	p.VLHighLimit, p.VLArbitrationHighCap, p.VLArbitrationLowCap = b[38], b[39], b[40]
	p.InitTypeReply, p.MTUCap = b[41]>>4, wire.MTU(b[41]&15)
	p.VLStallCount, p.HOQLife = b[42]>>5, b[42]&31
	p.OperationalVLs, p.PartitionEnforcementInbound, p.PartitionEnforcementOutbound = b[43]>>4, b[43]&8 != 0, b[43]&4 != 0
	p.FilterRawInbound, p.FilterRawOutbound = b[43]&2 != 0, b[43]&1 != 0
	p.MKeyViolations, p.PKeyViolations, p.QKeyViolations, p.GUIDCap = be.Uint16(b[44:]), be.Uint16(b[46:]), be.Uint16(b[48:]), b[50]
	p.ClientReregister, p.MulticastPKeyTrapSuppression, p.SubnetTimeout = b[51]>>7 != 0, b[51]>>5&3, b[51]&31
	p.RespTimeValue, p.LocalPhyErrors, p.OverrunErrors, p.MaxCreditHint = b[52]&31, b[53]>>4, b[53]&15, be.Uint16(b[54:])
	p.LinkSpeedExt2Active, p.LinkSpeedExt2Supported, p.LinkSpeedExt2Enabled = b[56]>>5&3, b[56]>>3&3, b[56]&7
	p.LinkRoundTripLatency, p.CapabilityMask2 = be.Uint32(b[56:])&(1<<24-1), be.Uint16(b[60:])
	p.LinkSpeedExtActive, p.LinkSpeedExtSupported, p.LinkSpeedExtEnabled = b[62]>>4, b[62]&15, b[63]&31
}

func (p *PortInfo) encode(b *[portInfoSize]byte) {
	be := binary.BigEndian
	be.PutUint64(b[0:], p.MKey)
	be.PutUint64(b[8:], p.GIDPrefix)
	be.PutUint64(b[16:], uint64(p.LID)<<48|uint64(p.MasterSMLID)<<32|uint64(p.CapabilityMask))
	be.PutUint32(b[24:], uint32(p.DiagCode)<<16|uint32(p.MKeyLeasePeriod))
	b[28], b[29], b[30], b[31] = p.LocalPortNum, p.LinkWidthEnabled, p.LinkWidthSupported, p.LinkWidthActive
	b[32], b[33] = nibbles(p.LinkSpeedSupported, p.State), nibbles(p.PhysState, p.LinkDownDefaultState)
	b[34], b[35] = p.MKeyProtectBits<<6|p.LMC&7, nibbles(p.LinkSpeedActive, p.LinkSpeedEnabled)
	b[36], b[37] = nibbles(p.NeighborMTU, p.MasterSMSL), nibbles(p.VLCap, p.InitType)
	b[38], b[39], b[40] = p.VLHighLimit, p.VLArbitrationHighCap, p.VLArbitrationLowCap
	b[41], b[42] = nibbles(p.InitTypeReply, p.MTUCap), p.VLStallCount<<5|p.HOQLife&31
	b[43] = p.OperationalVLs<<4 | oneIf(p.PartitionEnforcementInbound)<<3 | oneIf(p.PartitionEnforcementOutbound)<<2 |
		oneIf(p.FilterRawInbound)<<1 | oneIf(p.FilterRawOutbound)
	be.PutUint32(b[44:], uint32(p.MKeyViolations)<<16|uint32(p.PKeyViolations))
	be.PutUint16(b[48:], p.QKeyViolations)
	b[50], b[51] = p.GUIDCap, oneIf(p.ClientReregister)<<7|p.MulticastPKeyTrapSuppression&3<<5|p.SubnetTimeout&31
	b[52], b[53] = p.RespTimeValue&31, nibbles(p.LocalPhyErrors, p.OverrunErrors)
	be.PutUint16(b[54:], p.MaxCreditHint)
	be.PutUint32(b[56:], p.LinkRoundTripLatency)
	b[56] = p.LinkSpeedExt2Active&3<<5 | p.LinkSpeedExt2Supported&3<<3 | p.LinkSpeedExt2Enabled&7
	be.PutUint16(b[60:], p.CapabilityMask2)
	b[62], b[63] = nibbles(p.LinkSpeedExtActive, p.LinkSpeedExtSupported), p.LinkSpeedExtEnabled&31
}

func nibbles[H, L ~uint8](high H, low L) byte { return byte(high)<<4 | byte(low)&15 }

func oneIf(set bool) byte {
	if set {
		return 1
	}
	return 0
}
