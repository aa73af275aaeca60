package agent

import (
	"fmt"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A baseboard is the state of the baseboard management agent.
type baseboard struct {
	bKey    guard
	sensors []mad.Sensor
	// traps go to listener, out of port, once a manager has set ClassPortInfo.
	listener mad.Destination
	port     *node.Port
}

// The parts of a healthy node. Their readings change only by SetSensor.
var (
	switchSensors = []mad.Sensor{
		{Kind: mad.SensorPowerSupply, Number: 1, Reading: 120}, {Kind: mad.SensorPowerSupply, Number: 2, Reading: 120},
		{Kind: mad.SensorFan, Number: 1, Reading: 9000}, {Kind: mad.SensorFan, Number: 2, Reading: 9000},
		{Kind: mad.SensorFan, Number: 3, Reading: 9000}, {Kind: mad.SensorFan, Number: 4, Reading: 9000},
		{Kind: mad.SensorTemperature, Number: 1, Reading: 45},
	}
	endNodeSensors = []mad.Sensor{{Kind: mad.SensorTemperature, Number: 1, Reading: 50}}
)

func (a *Agent) baseboard() *baseboard {
	if a.board == nil {
		a.board = &baseboard{sensors: a.healthySensors()}
	}
	return a.board
}

func (a *Agent) healthySensors() []mad.Sensor {
	if a.relay != nil {
		return switchSensors
	}
	return endNodeSensors
}

// Sensors returns the state of the node's parts.
func (a *Agent) Sensors() []mad.Sensor { return slices.Clone(a.baseboard().sensors) }

// SetSensor changes the part that s names, and reports whether the node has it. A
// failure or a recovery is sent as a trap.
func (a *Agent) SetSensor(s mad.Sensor) bool {
	b := a.baseboard()
	i := slices.IndexFunc(b.sensors, func(old mad.Sensor) bool { return old.Kind == s.Kind && old.Number == s.Number })
	if i < 0 {
		return false
	}
	news := b.sensors[i].Failed != s.Failed
	b.sensors = slices.Clone(b.sensors)
	b.sensors[i] = s
	if t := a.baseboardTrap(mad.TrapSensorChange); t != nil && news {
		a.raise(t, &mad.Notice{Type: mad.NoticeUrgent, ProducerType: a.base.Info.VendorID}, &s)
	}
	return true
}

// overheated is the reading of a temperature that has failed.
const overheated = 95

// SetFailed makes one of the node's parts fail, or mends it, and returns its new state.
func (a *Agent) SetFailed(s mad.Sensor, failed bool) mad.Sensor {
	for _, healthy := range a.healthySensors() {
		if healthy.Kind == s.Kind && healthy.Number == s.Number {
			s = healthy
		}
	}
	if s.Failed = failed; failed && s.Kind == mad.SensorTemperature {
		s.Reading = overheated
	} else if failed {
		s.Reading = 0
	}
	a.SetSensor(s)
	return s
}

// baseboardTrap returns a trap that is addressed to the listener, or nil if there is none.
func (a *Agent) baseboardTrap(number uint16) *trap {
	b := a.baseboard()
	if b.listener.LID == 0 {
		return nil
	}
	t, to := a.trap(b.port, mad.ClassBaseboard, number), &b.listener
	t.datagram = node.Datagram{
		Address: node.Address{DLID: to.LID, SL: to.SL}, LocalQP: wire.QP1, RemoteQP: max(to.QPN, wire.QP1), QKey: to.QKey,
		PKeyIndex: uint16(max(b.port.IndexOfPKey(to.PKey), 0)), Data: t.datagram.Data,
	}
	return t
}

// manageBaseboard is the baseboard management agent.
func (a *Agent) manageBaseboard(in *node.Port, d *node.Datagram) madport.Verdict {
	m, b := mad.MAD(d.Data), a.baseboard()
	if !b.bKey.admits(&in.Env.Clock, m) {
		madport.Discard(in, d, why.ManagementKey, "a baseboard MAD has the wrong B_Key")
		if t := a.baseboardTrap(mad.TrapBadBKey); t != nil && !t.hushed() {
			a.raise(t, &mad.Notice{IsGeneric: true, Type: mad.NoticeSecurity}, &mad.BKeyDetails{
				LID: d.DLID, Method: m.Method(), Attr: m.Attr(), Modifier: m.Modifier(), QPN: d.RemoteQP, BKey: m.Key(), GID: d.DGID,
			})
		}
		return madport.Consumed
	}
	if m.Method() == mad.MethodTrapRepress {
		a.traps.repress(m)
		return madport.Consumed
	}
	status := mad.StatusBadAttribute
	switch m.Attr() {
	case mad.AttrClassPortInfo:
		status = b.classPortInfo(in, m)
	case mad.AttrBKeyInfo:
		status = b.bKey.keyInfo(m)
	case mad.AttrInventory:
		if status = readOnly(m); status == mad.StatusOK {
			mad.Encode(blank(m), a.inventory())
		}
	case mad.AttrSensors:
		if status = readOnly(m); status == mad.StatusOK {
			var all mad.Sensors
			all.Count = uint8(copy(all.Parts[:], b.sensors))
			mad.Encode(blank(m), &all)
		}
	}
	return answer(m, status)
}

func (b *baseboard) classPortInfo(in *node.Port, m mad.MAD) mad.Status {
	if isSet(m) {
		var want mad.ClassPortInfo
		mad.Decode(m.Data(), &want)
		b.listener, b.port = want.Trap, in.EndPort()
	}
	return classPortInfo(m, &mad.ClassPortInfo{CapabilityMask: mad.ClassCapTrap | mad.BaseboardCapSupported, Trap: b.listener})
}

func (a *Agent) inventory() *mad.Inventory {
	n := a.base.Info
	return &mad.Inventory{
		ChassisGUID:  a.base.SystemGUID,
		Model:        mad.MakeLabel(fmt.Sprintf("softib %d-port %v", n.Ports, n.Kind)),
		PartNumber:   mad.MakeLabel(fmt.Sprintf("%06X-%04X", n.VendorID, n.DeviceID)),
		SerialNumber: mad.MakeLabel(fmt.Sprintf("%016X", uint64(a.base.GUID))),
		Firmware:     mad.MakeLabel("softib"),
	}
}
