package agent

import (
	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/node/switches"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/topology"
)

// An Agent is the firmware of one node. What only some nodes need is made on first use.
type Agent struct {
	madport.Layer
	base *node.Base
	// relay is the node, if that is a switch.
	relay *switches.Switch
	// ports is indexed by port number.
	ports            []portSettings
	switchInfo       switchSettings
	deviceID         uint16
	deviceKnown, led bool

	traps       *trapQueue
	unicastBias map[counterKey]uint64
	errorLevels map[int]errorLevel
	samples     *sampler
	congestion  *congestionSettings
	board       *baseboard
}

const commonCapabilities = mad.CapTrap | mad.CapSLMapping | mad.CapLEDInfo | mad.CapSystemImageGUID |
	mad.CapExtendedSpeeds | mad.CapCapabilityMask2 | mad.CapMaskNotice | mad.CapOtherLocalChanges | mad.CapDRNotice

// noLifetimeLimit is the least LifeTimeValue that lets a packet wait for ever.
const noLifetimeLimit = 20

// defaultSubnetTimeout, about a second, holds until a manager sets another.
const defaultSubnetTimeout = 18

// Attach gives a node its agents and its MAD layer.
func Attach(b *node.Base) *Agent {
	a := &Agent{base: b, ports: make([]portSettings, len(b.Ports))}
	a.Init(a)
	a.relay, _ = b.Self.(*switches.Switch)
	a.Reset()
	capabilities := commonCapabilities
	switch b.Info.Kind {
	case topology.Switch:
		capabilities |= mad.CapPKeySwitchPortTrap | mad.CapMulticastFDBTop
	case topology.Adapter:
		capabilities |= mad.CapAutomaticMigration | mad.CapCM | mad.CapVendorClass | mad.CapClientReregister
	}
	for _, p := range a.endPorts() {
		p.Capabilities, p.SubnetTimeout = capabilities, defaultSubnetTimeout
	}
	b.Management = a
	return a
}

// Reset forgets the M_Keys and the other settings that a subnet manager has made.
func (a *Agent) Reset() {
	for i := range a.ports {
		a.ports[i] = portSettings{localPhyErrors: defaultErrorThreshold, overrunErrors: defaultErrorThreshold}
	}
	a.switchInfo = switchSettings{portStateChange: true, lifetime: noLifetimeLimit}
	a.led, a.unicastBias, a.errorLevels = false, nil, nil
}

// Of returns the agents that Attach gave to a node.
func Of(b *node.Base) *Agent { return b.Management.(*Agent) }

func (a *Agent) endPorts() []*node.Port {
	if a.base.IsSwitch() {
		return a.base.Ports[:1]
	}
	return a.base.Ports[1:]
}

// Process implements madport.Firmware.
func (a *Agent) Process(in *node.Port, d *node.Datagram) madport.Verdict {
	m := mad.MAD(d.Data)
	var serve func(*Agent, *node.Port, *node.Datagram) madport.Verdict
	switch m.Class() {
	case mad.ClassSM, mad.ClassSMDirected:
		serve = (*Agent).manageSubnet
	case mad.ClassPerformance:
		serve = (*Agent).managePerformance
	case mad.ClassBaseboard:
		serve = (*Agent).manageBaseboard
	case mad.ClassCongestion:
		serve = (*Agent).manageCongestion
	case mad.ClassMellanox:
		if a.base.Info.Model == plan.Generic {
			return madport.Pass
		}
		serve = (*Agent).manageMellanox
	default:
		return madport.Pass
	}
	switch method := m.Method(); {
	case method&mad.MethodResponse != 0, method == mad.MethodTrap, method == mad.MethodReport, method == mad.MethodSend:
		return madport.Pass
	case m.BaseVersion() != mad.BaseVersion || m.ClassVersion() != m.Class().Version():
		return answer(m, mad.StatusBadVersion)
	case method != mad.MethodGet && method != mad.MethodSet && method != mad.MethodTrapRepress:
		return answer(m, mad.StatusBadMethod)
	}
	return serve(a, in, d)
}

// answer turns m into its response. A TrapRepress has none.
func answer(m mad.MAD, status mad.Status) madport.Verdict {
	if m.Method() == mad.MethodTrapRepress {
		return madport.Consumed
	}
	m.MakeResponse(status)
	return madport.Answered
}

func isSet(m mad.MAD) bool { return m.Method() == mad.MethodSet }

// blank clears the attribute in m, and returns its bytes.
func blank(m mad.MAD) []byte {
	data := m.Data()
	clear(data)
	return data
}

// responseTime, about a quarter of a second, is the most that an agent says it takes.
const responseTime = 16

func classPortInfo(m mad.MAD, info *mad.ClassPortInfo) mad.Status {
	info.BaseVersion, info.ClassVersion, info.RespTimeValue = mad.BaseVersion, m.Class().Version(), responseTime
	mad.Encode(blank(m), info)
	return mad.StatusOK
}
