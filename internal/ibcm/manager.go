package ibcm

import (
	"fmt"
	"math/rand/v2"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A requestKey names a request as its sender does: a REQ by node, a SIDR request by LID.
type requestKey struct {
	guid wire.GUID
	lid  wire.LID
	id   uint32
}

type remoteQP struct {
	guid wire.GUID
	qpn  wire.QPN
}

// A Manager is the communication manager of one host.
type Manager struct {
	// Ports are the host's, adapter by adapter.
	Ports []*Port
	// Expected, if set, reports whether a service that has no listener is about to have one.
	// The request then waits for Listen, for EndWait, or for MaxEarlyWait.
	Expected func(serviceID uint64) bool

	clock     *clock.Clock
	random    *rand.Rand
	listeners map[uint64]func(*Conn)
	conns     map[uint32]*Conn     // by our identifier
	requests  map[requestKey]*Conn // to know a repeat
	remoteQPs map[remoteQP]*Conn   // to know a stale connection
	early     []*earlyRequest
}

// New starts a manager on some ports, of which there is at least one.
func New(ports []*madport.Port) (*Manager, error) {
	m := &Manager{
		listeners: map[uint64]func(*Conn){}, conns: map[uint32]*Conn{},
		requests: map[requestKey]*Conn{}, remoteQPs: map[remoteQP]*Conn{},
	}
	for _, mp := range ports {
		p, err := m.newPort(mp)
		if err != nil {
			for _, p := range m.Ports {
				p.agent.Close()
			}
			return nil, fmt.Errorf("starting the connection manager: %w", err)
		}
		m.Ports = append(m.Ports, p)
	}
	env := m.Ports[0].Env
	m.clock, m.random = &env.Clock, env.Rand
	return m, nil
}

// Listen has request called with each new connection to a service, or question about it.
// The callback sets the Conn's Handle, and sooner or later calls Accept, Reject or Close.
func (m *Manager) Listen(serviceID uint64, request func(*Conn)) error {
	if m.listeners[serviceID] != nil {
		return ErrInUse
	}
	m.listeners[serviceID] = request
	m.EndWait(serviceID)
	return nil
}

// Unlisten undoes Listen.
func (m *Manager) Unlisten(serviceID uint64) { delete(m.listeners, serviceID) }

// find returns the connection that a message from the peer names, or nil.
func (m *Manager) find(ids mad.CommIDs) *Conn {
	if c := m.conns[ids.Remote]; c != nil && !c.Datagram && (c.ids.Remote == ids.Local || c.state == reqSent) {
		return c
	}
	return nil
}

func (p *Port) receive(msg *madport.Message) {
	switch msg.MAD.Attr() {
	case mad.AttrREQ, mad.AttrSIDRREQ:
		p.takeRequest(msg)
	case mad.AttrREP:
		p.onREP(msg)
	case mad.AttrREJ:
		p.onREJ(msg)
	case mad.AttrDREQ:
		p.onDREQ(msg)
	case mad.AttrLAP:
		p.onLAP(msg)
	case mad.AttrSIDRREP:
		p.onSIDRREP(msg)
	default:
		var ids mad.CommIDs
		mad.Decode(msg.MAD.Data(), &ids)
		if c := p.manager.find(ids); c != nil {
			c.receive(msg.MAD)
		}
	}
}

// receive takes the messages that need no answer if they name no connection.
func (c *Conn) receive(m mad.MAD) {
	switch m.Attr() {
	case mad.AttrRTU:
		_ = c.Confirm() // a repeat changes nothing
	case mad.AttrDREP:
		if c.state == dreqSent {
			c.disconnected()
		}
	case mad.AttrMRA:
		var mra mad.MRA
		mad.Decode(m.Data(), &mra)
		c.onMRA(&mra)
	case mad.AttrAPR:
		var apr mad.APR
		mad.Decode(m.Data(), &apr)
		c.onAPR(&apr, m.TID())
	}
}
