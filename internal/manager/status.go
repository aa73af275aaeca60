package manager

import (
	"fmt"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/routing"
)

// Status is the state of a manager at one moment.
type Status struct {
	State    mad.SMState
	Priority uint8
	GUID     wire.GUID
	LID      wire.LID
	// Master is the manager that a standby polls.
	Master wire.GUID
	// Replicated says that a standby has all of the master's state.
	Replicated bool
	// Settled says that the manager has done all that it can for now.
	Settled bool
	// Stage names what a sweep is doing.
	Stage string

	// Switches and EndPorts count what was found, the second without the switches' own ports.
	Switches, EndPorts int
	Engine             routing.Engine
	Why                string
	// Drained are the switches that routes avoid.
	Drained []wire.GUID
	// Crossed names those of them that routes have no way around.
	Crossed []string

	// Sweeps counts those that a master has finished, and Last describes the latest.
	Sweeps int
	Last   SweepReport
}

// A SweepReport describes one sweep.
type SweepReport struct {
	Took clock.Time
	// SMPs counts the requests sent, and Blocks those that wrote to linear forwarding tables.
	SMPs, Blocks int
	// Problem describes the first thing that went wrong, or is empty.
	Problem string
}

// Status returns the manager's state.
func (m *Manager) Status() Status {
	s := Status{
		GUID: m.port.GUID(), State: m.state, Priority: m.policy.Priority, Sweeps: m.sweeps, Last: m.last, Drained: drainedIn(&m.store),
		Switches: len(m.net.Switches), EndPorts: len(m.net.Ends) - len(m.net.Switches),
		Settled: m.Settled(),
	}
	if home := m.net.Home; home != nil {
		s.LID = home.Info.LID
	}
	if m.sweep != nil {
		s.Stage = m.sweep.stage
	}
	switch {
	case m.state == mad.SMStandby:
		s.Master, s.Replicated = m.standby.master.GUID, m.replica.complete
	case m.routes != nil:
		s.Engine, s.Why, s.Crossed = m.routes.Engine, m.routes.Why, m.crossed
	}
	return s
}

// Settled reports whether the manager has done all that it can for now.
func (m *Manager) Settled() bool { return m.sweep == nil && !m.due && !m.undecided }

// Routes returns the tables that a master last computed, or nil.
func (m *Manager) Routes() *routing.Tables { return m.routes }

// An Event is news from a manager.
type Event struct {
	Kind EventKind
	Text string
}

// An EventKind is a class of event.
type EventKind uint8

// The kinds of event.
const (
	// RoleChanged follows a change of Status.State.
	RoleChanged EventKind = iota
	// Advanced says that a sweep has come to the stage that Text names.
	Advanced
	// Swept follows each sweep.
	Swept
	// Trapped describes a trap other than a link's change of state.
	Trapped
	// Warned describes something that the manager could not do.
	Warned
)

func (m *Manager) notify(kind EventKind, text string) {
	if m.opts.Notify != nil {
		m.opts.Notify(Event{kind, text})
	}
}

// maxWarnings bounds the memory of what has been said.
const maxWarnings = 1024

// warn tells of a problem, once while it lasts.
func (m *Manager) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if m.warned[text] || len(m.warned) >= maxWarnings {
		return
	}
	m.warned[text] = true
	m.notify(Warned, text)
}

// StateName returns a role in one word.
func StateName(s mad.SMState) string {
	switch s {
	case mad.SMDiscovering:
		return "discovering"
	case mad.SMStandby:
		return "standby"
	case mad.SMMaster:
		return "master"
	default:
		return "inactive"
	}
}

var attrNames = map[mad.AttrID]string{
	mad.AttrNodeDescription: "NodeDescription", mad.AttrNodeInfo: "NodeInfo", mad.AttrSwitchInfo: "SwitchInfo",
	mad.AttrGUIDInfo: "GUIDInfo", mad.AttrPortInfo: "PortInfo", mad.AttrPKeyTable: "P_KeyTable",
	mad.AttrSLToVLTable: "SLtoVLMappingTable", mad.AttrVLArbitrationTable: "VLArbitrationTable",
	mad.AttrLinearForwarding: "LinearForwardingTable", mad.AttrMulticastForwarding: "MulticastForwardingTable",
	mad.AttrSMInfo: "SMInfo",
}

// describe says how a request failed.
func (r *request) describe(response mad.MAD) string {
	who, method := "the manager's own node", "Get"
	switch {
	case r.probe:
		who = "the node behind " + r.to.String()
	case r.to != nil:
		who = r.to.String()
	}
	if r.method == mad.MethodSet {
		method = "Set"
	}
	if response == nil {
		return fmt.Sprintf("%s did not answer %s(%s)", who, method, attrNames[r.attr])
	}
	return fmt.Sprintf("%s refused %s(%s): %v", who, method, attrNames[r.attr], response.Status())
}
