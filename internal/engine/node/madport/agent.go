package madport

import (
	"errors"
	"slices"

	"github.com/softib/softib/internal/engine/wire/mad"
)

// The reasons to refuse a registration or a MAD.
var (
	ErrMethodInUse     = errors.New("another agent on the port serves one of these methods")
	ErrBadRegistration = errors.New("invalid management class, version or OUI")
	ErrBadMAD          = errors.New("malformed management datagram")
	ErrBadRoute        = errors.New("the directed route does not start at this port")
	ErrDuplicate       = errors.New("a MAD with this transaction id is still under way")
	ErrBusy            = errors.New("too many long messages await their acknowledgement")
	ErrClosed          = errors.New("the agent is closed")
)

// A MethodSet has a bit for each request method.
type MethodSet [2]uint64

// Methods returns the set of the given request methods.
func Methods(methods ...mad.Method) (s MethodSet) {
	for _, m := range methods {
		s[m>>6&1] |= 1 << (m & 63)
	}
	return s
}

func (s MethodSet) overlaps(t MethodSet) bool { return s[0]&t[0]|s[1]&t[1] != 0 }

// A Registration says which requests an agent serves. The zero value is a pure
// client, which gets only the responses to its own calls, in any class.
type Registration struct {
	Class mad.Class
	// Version 0 stands for the class's usual version.
	Version uint8
	Methods MethodSet
	// OUI names the vendor, in the classes that have one.
	OUI uint32
	// RawRMPP passes RMPP segments through, for an agent that runs the protocol itself.
	RawRMPP bool
	// Receive is given each request.
	Receive func(*Message)
}

func (r *Registration) serves(class mad.Class, version uint8, oui uint32, methods MethodSet) bool {
	return r.Class == class && r.Version == version && r.Methods.overlaps(methods) &&
		(!class.HasOUI() || r.OUI == oui)
}

// A Message is a MAD that has arrived. It and its bytes are valid only until the
// callback returns, and the callback may change them.
type Message struct {
	MAD mad.MAD
	// From leads back to the sender.
	From Address
}

// An Agent is one user of a port's MAD layer.
type Agent struct {
	port *Port
	reg  Registration
	// id is the upper half of the transaction id of each request that the agent sends.
	id      uint32
	lastTID uint32
	closed  bool

	calls     callTable
	transfers map[transferKey]*incoming
	// sendingBytes and receivingBytes are what its unfinished transfers hold.
	sendingBytes, receivingBytes int
}

// Register adds an agent to the port.
func (p *Port) Register(r Registration) (*Agent, error) {
	if r.Version == 0 {
		r.Version = r.Class.Version()
	}
	if r.Methods != (MethodSet{}) {
		if r.Class == 0 || r.Receive == nil || r.Class.HasOUI() && r.OUI == 0 {
			return nil, ErrBadRegistration
		}
		if p.server(r.Class, r.Version, r.OUI, r.Methods) != nil {
			return nil, ErrMethodInUse
		}
	}
	p.lastID++
	a := &Agent{port: p, reg: r, id: p.lastID}
	p.agents[a.id] = a
	if r.Methods != (MethodSet{}) {
		p.servers = append(p.servers, a)
	}
	return a, nil
}

// server returns the agent that serves one of the methods, or nil.
func (p *Port) server(class mad.Class, version uint8, oui uint32, methods MethodSet) *Agent {
	for _, a := range p.servers {
		if a.reg.serves(class, version, oui, methods) {
			return a
		}
	}
	return nil
}

// Port returns the port that the agent is registered with.
func (a *Agent) Port() *Port { return a.port }

// NextTID returns a transaction id that the agent has not used lately.
func (a *Agent) NextTID() uint64 {
	a.lastTID++
	return a.ownTID(uint64(a.lastTID))
}

// ownTID keeps the lower half of tid, and marks it as the agent's.
func (a *Agent) ownTID(tid uint64) uint64 { return uint64(a.id)<<32 | uint64(uint32(tid)) }

// Close removes the agent, and cancels its calls and transfers without a callback.
func (a *Agent) Close() {
	if a.closed {
		return
	}
	a.closed = true
	for _, c := range a.calls.all() {
		a.Cancel(c)
	}
	for _, in := range a.transfers {
		a.port.clock().Stop(&in.timer)
	}
	a.transfers = nil
	delete(a.port.agents, a.id)
	a.port.servers = slices.DeleteFunc(a.port.servers, func(s *Agent) bool { return s == a })
}

// Send sends m with its transaction id as it is, and expects no response. It
// keeps m only if m is an RMPP message, until the transfer ends.
func (a *Agent) Send(to *Address, m mad.MAD) error {
	if err := a.check(m); err != nil {
		return err
	}
	if a.segments(m) {
		return a.begin(&Call{To: *to, MAD: m, Retries: rmppRetries})
	}
	return a.port.send(to, m)
}

// Reply sends m to where the request came from. m may be the request's own
// bytes, after MakeResponse, unless it is an RMPP message.
func (a *Agent) Reply(request *Message, m mad.MAD) error { return a.Send(&request.From, m) }

func (a *Agent) check(m mad.MAD) error {
	switch {
	case a.closed:
		return ErrClosed
	case len(m) < mad.RMPPHeaderEnd:
		return ErrBadMAD
	case a.segments(m):
		if len(m) < m.Class().DataOffset() || len(m) > MaxMessage {
			return ErrBadMAD
		}
	case len(m) > mad.Size:
		return ErrBadMAD
	}
	return nil
}

// segments reports whether this layer runs RMPP for m.
func (a *Agent) segments(m mad.MAD) bool { return !a.reg.RawRMPP && m.IsRMPP() }

// receive takes one packet's worth of MAD.
func (a *Agent) receive(msg *Message) {
	if a.segments(msg.MAD) {
		a.receiveRMPP(msg)
	} else {
		a.deliver(msg)
	}
}

// deliver hands over a whole message. A response that no call awaits is dropped,
// but for the later segments that a RawRMPP agent must see.
func (a *Agent) deliver(msg *Message) {
	if msg.MAD.IsResponse() {
		if a.collect(msg.MAD) {
			return
		}
		if c := a.awaiting(msg); c != nil {
			a.finish(c, msg)
			return
		}
		if !a.reg.RawRMPP || !msg.MAD.IsRMPP() {
			return
		}
	}
	if a.reg.Receive != nil {
		a.reg.Receive(msg)
	}
}
