package madport

import (
	"fmt"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A Verdict is what firmware has done with a MAD.
type Verdict uint8

// The verdicts.
const (
	Pass     Verdict = iota // it is for a registered agent
	Answered                // it has been turned into its response
	Consumed                // nothing more is to be done
)

// Firmware is the agents that are part of the node. They see each MAD first.
type Firmware interface {
	// Process is given a MAD that came in by port in.
	Process(in *node.Port, d *node.Datagram) Verdict
	// CapabilitiesChanged says that an end port has a new capability mask.
	CapabilitiesChanged(p *node.Port)
}

// A Layer is the MAD layer of one node. The node's Management embeds it.
type Layer struct {
	// Wake, if set, is called once, before the first MAD of the connection manager is
	// dispatched, so that a host's can start only when it is needed.
	Wake func(*node.Base)
	// OnManagerProgram, if set, is told when a program starts a subnet manager at one of the node's ports.
	OnManagerProgram func(*node.Port)

	firmware Firmware
	ports    []*Port // those that have been asked for
}

// Init puts firmware first in line for each MAD.
func (l *Layer) Init(firmware Firmware) { l.firmware = firmware }

// LayerOf returns the MAD layer of a node, which must have its agents.
func LayerOf(b *node.Base) *Layer { return b.Management.(interface{ self() *Layer }).self() }

func (l *Layer) self() *Layer { return l }

func (l *Layer) port(end *node.Port) *Port {
	for _, p := range l.ports {
		if p.Port == end {
			return p
		}
	}
	return nil
}

// Receive takes a MAD that came in by port in.
func (l *Layer) Receive(in *node.Port, d *node.Datagram) {
	m := mad.MAD(d.Data)
	switch {
	case m.Class().IsSM() != (d.LocalQP == wire.QP0):
		Discard(in, d, why.Malformed, "a MAD of class %#02x came to QP%d", uint8(m.Class()), d.LocalQP)
	case len(m) > mad.Size:
		l.receiveRun(in, d)
	case m.Class() == mad.ClassSMDirected && !follow(in, d):
	case l.serve(in, d):
		respond(in, d)
	}
}

// serve gives a MAD that has arrived to firmware or to an agent, and reports whether it has been turned into its response.
func (l *Layer) serve(in *node.Port, d *node.Datagram) bool {
	if verdict := l.firmware.Process(in, d); verdict != Pass {
		return verdict == Answered
	}
	m := mad.MAD(d.Data)
	if wake := l.Wake; wake != nil && m.Class() == mad.ClassCM {
		l.Wake = nil
		wake(in.Node)
	}
	if p := l.port(in.EndPort()); p != nil && m.BaseVersion() == mad.BaseVersion && p.dispatch(d) {
		return false
	}
	return refuse(in, d)
}

func respond(in *node.Port, d *node.Datagram) {
	if mad.MAD(d.Data).Class() != mad.ClassSMDirected {
		in.EndPort().SendMAD(d)
	} else if err := launch(in.EndPort(), d); err != nil {
		Discard(in, d, why.NoRoute, "the response to a directed SMP has no way back")
	}
}

// refuse turns a Get or Set that no agent serves into its response, and reports whether it did.
func refuse(in *node.Port, d *node.Datagram) bool {
	m := mad.MAD(d.Data)
	switch {
	case m.IsResponse():
		return false
	case m.Method() != mad.MethodGet && m.Method() != mad.MethodSet:
		Discard(in, d, why.NoReceiver, "no agent on the port serves method %#02x of management class %#02x", uint8(m.Method()), uint8(m.Class()))
		return false
	case m.BaseVersion() != mad.BaseVersion:
		m.MakeResponse(mad.StatusBadVersion)
	default:
		m.MakeResponse(mad.StatusBadAttribute)
	}
	return true
}

// Discard records why a MAD that came in by port in goes no further.
func Discard(in *node.Port, d *node.Datagram, reason why.Reason, format string, args ...any) {
	in.Env.Explain(why.Event{Place: in.Place(), Kind: why.Drop, Reason: reason, Cause: fmt.Sprintf(format, args...), From: d.DLID, To: d.Local})
}
