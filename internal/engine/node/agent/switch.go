package agent

import (
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// switchSettings holds the fields of SwitchInfo that the rest of the switch has no use for.
type switchSettings struct {
	lifetime        uint8
	portStateChange bool
}

func (a *Agent) switchAttribute(m mad.MAD) mad.Status {
	switch m.Attr() {
	case mad.AttrSwitchInfo:
		return a.describeSwitch(m)
	case mad.AttrLinearForwarding:
		return a.linearTable(m)
	case mad.AttrMulticastForwarding:
		return a.multicastTable(m)
	}
	return mad.StatusBadAttribute
}

func (a *Agent) describeSwitch(m mad.MAD) mad.Status {
	var info mad.SwitchInfo
	s, status := &a.switchInfo, mad.StatusOK
	if m.Modifier() != 0 {
		return mad.StatusBadValue
	}
	if isSet(m) {
		mad.Decode(m.Data(), &info)
		if top := info.MulticastFDBTop; info.LinearFDBTop > wire.MaxUnicastLID || top != 0 && top < wire.MaxUnicastLID {
			status = mad.StatusBadValue
		} else {
			a.relay.LinearTop, a.relay.MulticastTop = info.LinearFDBTop, top
			s.lifetime, s.portStateChange = info.LifeTimeValue, s.portStateChange && !info.PortStateChange
			for _, p := range a.base.Ports {
				p.SwitchLife = s.lifetime
			}
		}
	}
	info = mad.SwitchInfo{
		LinearFDBCap: uint16(switches.LinearCapacity), MulticastFDBCap: uint16(switches.MulticastCapacity),
		LinearFDBTop: a.relay.LinearTop, MulticastFDBTop: a.relay.MulticastTop,
		LifeTimeValue: s.lifetime, PortStateChange: s.portStateChange, OptimizedSLToVLMapping: 1,
		PartitionEnforcementCap: switchPKeys, InboundEnforcementCap: true, OutboundEnforcementCap: true,
		FilterRawInboundCap: true, FilterRawOutboundCap: true, EnhancedPort0: a.base.Info.EnhancedPort0,
	}
	mad.Encode(blank(m), &info)
	return status
}

func (a *Agent) linearTable(m mad.MAD) mad.Status {
	start := int(m.Modifier()) * mad.LinearBlockSize
	switch {
	case start >= switches.LinearCapacity:
		return mad.StatusBadValue
	case isSet(m):
		a.relay.SetRoutes(wire.LID(start), m.Data())
	default:
		a.relay.Routes(wire.LID(start), m.Data())
	}
	return mad.StatusOK
}

func (a *Agent) multicastTable(m mad.MAD) mad.Status {
	const blockBits = 1<<28 - 1
	position, start := int(m.Modifier()>>28), int(m.Modifier()&blockBits)*mad.MulticastBlockSize
	ports := len(a.base.Ports) - position*mad.MulticastPortsPerBlock
	if ports <= 0 || start >= switches.MulticastCapacity {
		return mad.StatusBadValue
	}
	var block mad.MulticastForwardingTable
	mad.Decode(m.Data(), &block)
	for i := range block {
		lid := wire.MinMulticastLID + wire.LID(start+i)
		members := a.relay.Members(lid)
		if isSet(m) && lid.IsMulticast() {
			members[position] = block[i] & (1<<ports - 1)
			a.relay.SetMembers(lid, members)
		}
		block[i] = members[position]
	}
	mad.Encode(m.Data(), &block)
	return mad.StatusOK
}
