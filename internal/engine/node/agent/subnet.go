package agent

import (
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// manageSubnet is the subnet management agent.
func (a *Agent) manageSubnet(in *node.Port, d *node.Datagram) madport.Verdict {
	m, end := mad.MAD(d.Data), in.EndPort()
	if !a.ports[end.Number].mKey.admits(&in.Env.Clock, m) {
		madport.Discard(in, d, why.ManagementKey, "an SMP has the wrong M_Key")
		a.reportMKey(end, d)
		return madport.Consumed
	}
	switch {
	case m.Method() == mad.MethodTrapRepress:
		a.traps.repress(m)
		return madport.Consumed
	case m.Attr() == mad.AttrSMInfo:
		return madport.Pass
	}
	return answer(m, a.subnetAttribute(in, m))
}

func (a *Agent) subnetAttribute(in *node.Port, m mad.MAD) mad.Status {
	switch m.Attr() {
	case mad.AttrNodeDescription:
		return a.nodeDescription(m)
	case mad.AttrNodeInfo:
		return a.nodeInfo(in, m)
	case mad.AttrPortInfo:
		return a.portInfo(in, m)
	case mad.AttrPortInfoExtended:
		return a.portInfoExtended(in, m)
	case mad.AttrMlnxExtendedPortInfo:
		return a.mlnxPortInfo(in, m)
	case mad.AttrGUIDInfo:
		return a.guidTable(in.EndPort(), m)
	case mad.AttrPKeyTable:
		return a.pKeyTable(in, m)
	case mad.AttrSLToVLTable:
		return a.laneTable(in, m)
	case mad.AttrVLArbitrationTable:
		return a.arbitrationTable(in, m)
	case mad.AttrLEDInfo:
		return a.ledInfo(m)
	}
	if a.relay != nil {
		return a.switchAttribute(m)
	}
	return mad.StatusBadAttribute
}

// readOnly checks a request for an attribute that has no Set and no modifier.
func readOnly(m mad.MAD) mad.Status {
	switch {
	case isSet(m):
		return mad.StatusBadAttribute
	case m.Modifier() != 0:
		return mad.StatusBadValue
	}
	return mad.StatusOK
}

func (a *Agent) nodeDescription(m mad.MAD) mad.Status {
	status := readOnly(m)
	if status == mad.StatusOK {
		copy(blank(m), a.base.Description)
	}
	return status
}

// SetDescription changes NodeDescription, and tells the subnet manager.
func (a *Agent) SetDescription(text string) {
	a.base.Description = text[:min(len(text), len(mad.NodeDescription{}))]
	for _, p := range a.endPorts() {
		a.reportChange(p, mad.ChangedNodeDescription)
	}
}

func (a *Agent) nodeInfo(in *node.Port, m mad.MAD) mad.Status {
	if status := readOnly(m); status != mad.StatusOK {
		return status
	}
	n, end := a.base.Info, in.EndPort()
	info := mad.NodeInfo{
		BaseVersion: mad.BaseVersion, ClassVersion: m.Class().Version(), NodeType: mad.NodeType(n.Kind),
		NumPorts: uint8(n.Ports), SystemImageGUID: a.base.SystemGUID, NodeGUID: a.base.GUID,
		PortGUID: end.GUID(0), PartitionCap: uint16(pKeyCapacity(end)), DeviceID: a.device(),
		LocalPortNum: uint8(in.Number), VendorID: n.VendorID,
	}
	mad.Encode(blank(m), &info)
	return mad.StatusOK
}

// The stock tools ask only certain devices whether a link is FDR10.
const switchXDevice, connectX3Device = 0xC738, 0x1003

// device returns the fabric file's device id. A node that has none, and has an FDR10
// link, takes that of the hardware which brought in FDR10.
func (a *Agent) device() uint16 {
	if !a.deviceKnown {
		a.deviceID, a.deviceKnown = a.base.Info.DeviceID, true
		isFDR10 := func(p *node.Port) bool { return mlnxSpeeds.of(p.Supported.Speeds) != 0 }
		if a.deviceID == 0 && slices.ContainsFunc(a.base.Ports[1:], isFDR10) {
			a.deviceID = connectX3Device
			if a.relay != nil {
				a.deviceID = switchXDevice
			}
		}
	}
	return a.deviceID
}

func (a *Agent) ledInfo(m mad.MAD) mad.Status {
	info := mad.LEDInfo{On: a.led}
	if isSet(m) {
		mad.Decode(m.Data(), &info)
		a.led = info.On
	}
	mad.Encode(blank(m), &info)
	return mad.StatusOK
}

// named returns the port that a modifier names, or nil. On an end node, 0 is the port of arrival.
func (a *Agent) named(in *node.Port, number uint32) *node.Port {
	if number == 0 {
		return in.EndPort()
	}
	return a.base.Port(int(number))
}
