package agent

import (
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// portSettings holds the fields of PortInfo that the rest of the node has no use for.
type portSettings struct {
	mKey                                        *guard
	vlStallCount, localPhyErrors, overrunErrors uint8
}

const (
	// Capabilities2 is the CapabilityMask2 of every port.
	Capabilities2 = mad.Cap2PortInfoExtended | mad.Cap2Width2x | mad.Cap2SpeedHDR | mad.Cap2SpeedNDR | mad.Cap2ExtendedSpeeds2 | mad.Cap2SpeedXDR
	// portModifier leaves out the two bits by which a manager says which speeds it knows.
	portModifier = 1<<30 - 1
)

// MKey returns an end port's M_Key, as its operator could read it from the hardware.
func MKey(p *node.Port) uint64 {
	if g := Of(p.Node).ports[p.Number].mKey; g != nil {
		return g.key
	}
	return 0
}

func (a *Agent) portInfo(in *node.Port, m mad.MAD) mad.Status {
	p := a.named(in, m.Modifier()&portModifier)
	if p == nil {
		return mad.StatusBadValue
	}
	var want, info mad.PortInfo
	status := mad.StatusOK
	if isSet(m) {
		mad.Decode(m.Data(), &want)
		status = a.setPortInfo(p, &want)
	}
	a.readPortInfo(p, m, &info)
	info.LocalPortNum = uint8(in.Number)
	if isSet(m) && status == mad.StatusOK && retrains(p, &want) {
		info.State, info.PhysState = mad.PortDown, mad.PhysState(nextPhysical(p, &want))
	}
	mad.Encode(m.Data(), &info)
	return status
}

func (a *Agent) readPortInfo(p *node.Port, m mad.MAD, info *mad.PortInfo) {
	s := &a.ports[p.Number]
	*info = mad.PortInfo{
		State: mad.PortState(p.State), PhysState: mad.PhysState(p.Physical), LinkDownDefaultState: mad.PhysState(p.DownDefault),
		MTUCap: p.MTUCap, NeighborMTU: p.NeighborMTU,
		VLCap: mad.VLCode(int(p.VLCap)), OperationalVLs: mad.VLCode(int(p.OperationalVLs)),
		VLHighLimit: p.Arbitration().HighLimit, VLArbitrationHighCap: link.ArbitrationEntries, VLArbitrationLowCap: link.ArbitrationEntries,
		VLStallCount: s.vlStallCount, HOQLife: p.HOQLife, LocalPhyErrors: s.localPhyErrors, OverrunErrors: s.overrunErrors,
		PartitionEnforcementInbound: p.EnforceInbound, PartitionEnforcementOutbound: p.EnforceOutbound,
		FilterRawInbound: p.FilterRawInbound, FilterRawOutbound: p.FilterRawOutbound,
	}
	readRates(p, info)
	if p != p.EndPort() {
		return
	}
	info.GIDPrefix, info.LID, info.LMC, info.MasterSMLID, info.MasterSMSL = p.Prefix, p.LID, p.LMC, p.SMLID, p.SMSL
	info.CapabilityMask, info.CapabilityMask2 = p.Capabilities, Capabilities2
	info.PKeyViolations, info.QKeyViolations = p.PKeyViolations, p.QKeyViolations
	info.GUIDCap, info.SubnetTimeout, info.RespTimeValue = uint8(guidCapacity(p)), p.SubnetTimeout, responseTime
	if g := s.mKey; g != nil {
		info.MKey, info.MKeyProtectBits, info.MKeyLeasePeriod, info.MKeyViolations = g.shownTo(m), g.level, g.lease, g.violations
	}
}

// setPortInfo applies all of want, or none of it.
func (a *Agent) setPortInfo(p *node.Port, want *mad.PortInfo) mad.Status {
	end := p == p.EndPort()
	enabled, ok := enabledRates(p, want)
	if end && (want.LID > wire.MaxUnicastLID || want.MasterSMLID > wire.MaxUnicastLID) ||
		p.Number != 0 && (!ok || !validLink(p, want)) {
		return mad.StatusBadValue
	}
	if end {
		a.setAddresses(p, want)
	}
	if p.Number != 0 {
		p.Enabled = enabled
		a.setLink(p, want)
	}
	if end && want.ClientReregister {
		p.Announce(node.Reregister)
	}
	return mad.StatusOK
}

func validLink(p *node.Port, want *mad.PortInfo) bool {
	switch state := link.State(want.State); {
	case state > link.Active, state == link.Init && p.State != link.Init:
		return false
	case state >= link.Armed && state != p.State && state != p.State+1:
		return false
	case want.PhysState > mad.PhysDisabled || want.LinkDownDefaultState > mad.PhysPolling:
		return false
	case want.PhysState != mad.PhysNoChange && state > link.Down:
		return false
	}
	lanes := mad.VLCount(want.OperationalVLs)
	return want.NeighborMTU <= p.MTUCap && lanes <= int(p.VLCap) && (lanes > 0 || want.OperationalVLs == 0)
}

func (a *Agent) setAddresses(p *node.Port, want *mad.PortInfo) {
	s := &a.ports[p.Number]
	if s.mKey == nil && (want.MKey != 0 || want.MKeyProtectBits != 0 || want.MKeyLeasePeriod != 0) {
		s.mKey = new(guard)
	}
	if s.mKey != nil {
		s.mKey.set(want.MKey, want.MKeyProtectBits, want.MKeyLeasePeriod, want.MKeyViolations)
	}
	if want.PKeyViolations == 0 {
		p.PKeyViolations = 0
	}
	if want.QKeyViolations == 0 {
		p.QKeyViolations = 0
	}
	if p.Number == 0 && !a.base.Info.EnhancedPort0 {
		want.LMC = 0
	}
	newLID, newPrefix := p.LID != want.LID || p.LMC != want.LMC, p.Prefix != want.GIDPrefix
	newManager := p.SMLID != want.MasterSMLID || p.SMSL != want.MasterSMSL
	p.LID, p.LMC, p.Prefix = want.LID, want.LMC, want.GIDPrefix
	p.SMLID, p.SMSL, p.SubnetTimeout = want.MasterSMLID, want.MasterSMSL, want.SubnetTimeout
	if newLID {
		p.Announce(node.LIDChanged)
	}
	if newPrefix {
		p.Announce(node.GUIDsChanged)
	}
	if newManager {
		p.Announce(node.ManagerChanged)
	}
}

func (a *Agent) setLink(p *node.Port, want *mad.PortInfo) {
	s := &a.ports[p.Number]
	s.localPhyErrors, s.overrunErrors = want.LocalPhyErrors, want.OverrunErrors
	if want.NeighborMTU != 0 {
		p.NeighborMTU = want.NeighborMTU
	}
	if want.OperationalVLs != 0 {
		p.OperationalVLs = uint8(mad.VLCount(want.OperationalVLs))
	}
	if want.LinkDownDefaultState != mad.PhysNoChange {
		p.DownDefault = link.Physical(want.LinkDownDefaultState)
	}
	arbitration := p.Arbitration()
	arbitration.HighLimit = want.VLHighLimit
	p.SetArbitration(arbitration)
	if p.Forwards {
		p.HOQLife, s.vlStallCount = want.HOQLife, want.VLStallCount
	}
	if a.relay != nil {
		p.EnforceInbound, p.EnforceOutbound = want.PartitionEnforcementInbound, want.PartitionEnforcementOutbound
		p.FilterRawInbound, p.FilterRawOutbound = want.FilterRawInbound, want.FilterRawOutbound
	}
	if !retrains(p, want) {
		p.Advance(link.State(want.State))
		return
	}
	// The response may have to cross this very link, so it goes first.
	physical := nextPhysical(p, want)
	p.Env.Schedule(&link.Work{Run: func() { p.SetPhysical(physical) }})
}

// retrains reports whether want takes the link down, or changes what a port that is down does.
func retrains(p *node.Port, want *mad.PortInfo) bool {
	return p.Number != 0 && (want.PhysState != mad.PhysNoChange || want.State == mad.PortDown && p.State != link.Down)
}

func nextPhysical(p *node.Port, want *mad.PortInfo) link.Physical {
	if want.PhysState != mad.PhysNoChange {
		return link.Physical(want.PhysState)
	}
	return p.DownDefault
}
