package transport

import (
	"errors"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// local is a Port of a softib fabric. Its methods are called with the fabric locked.
type local struct {
	port    *madport.Port
	offload func(work, done func())
	client  *madport.Agent
	servers map[mad.Class]*madport.Agent
	undo    []func()
}

// Local returns the Port at an end port of a fabric. Offload is as Port has it.
func Local(p *node.Port, offload func(work, done func())) (Port, error) {
	port := madport.Of(p)
	client, err := port.Register(madport.Registration{})
	if err != nil {
		return nil, err
	}
	return &local{port: port, offload: offload, client: client, servers: map[mad.Class]*madport.Agent{}, undo: []func(){client.Close}}, nil
}

func (l *local) Clock() *clock.Clock { return &l.port.Env.Clock }

func (l *local) GUID() wire.GUID { return l.port.GUID(0) }

func (l *local) Serve(s Service) error {
	agent, err := l.port.Register(madport.Registration{
		Class: s.Class, OUI: s.OUI, Methods: madport.Methods(s.Methods...),
		Receive: func(m *madport.Message) { s.Receive(&m.From, m.MAD) },
	})
	if err == nil {
		l.undo = append(l.undo, agent.Close)
		l.servers[s.Class] = agent
	}
	return err
}

// Send answers through the agent that serves the class, to which acknowledgements go.
func (l *local) Send(to *Address, m mad.MAD) {
	agent := l.servers[m.Class()]
	if agent == nil {
		agent = l.client
	}
	_ = agent.Send(to, m) // lost
}

type localCall struct {
	agent *madport.Agent
	call  madport.Call
	isRun bool
}

func (l *local) MaxRun() int {
	if l.port.CarriesRuns() {
		return madport.MaxRun
	}
	return 1
}

func (l *local) NewCall(done func(mad.MAD)) Call {
	c := &localCall{agent: l.client}
	c.call.Done = func(_ *madport.Call, response *madport.Message) {
		switch {
		case c.isRun:
			done(c.call.MAD)
		case response == nil:
			done(nil)
		default:
			done(response.MAD)
		}
	}
	return c
}

func (c *localCall) Start(to *Address, m mad.MAD, timeout clock.Time, retries int) error {
	c.call.To, c.call.MAD, c.call.Timeout, c.call.Retries = *to, m, timeout.Duration(), retries
	if c.isRun = m.Class() == mad.ClassSMDirected && len(m) > mad.Size; c.isRun {
		return c.agent.StartRun(&c.call)
	}
	return c.agent.Start(&c.call)
}

func (l *local) Claim() error {
	if l.port.Capabilities&mad.CapIsSM != 0 {
		return errors.New("the port's IsSM bit is already set")
	}
	l.port.SetCapability(mad.CapIsSM, true)
	l.undo = append(l.undo, func() { l.port.SetCapability(mad.CapIsSM, false) })
	return nil
}

func (l *local) Offload(work, done func()) { l.offload(work, done) }

func (l *local) Watch(f func()) {
	l.undo = append(l.undo, l.port.Watch(func(c node.Change) {
		if c == node.BecameInactive {
			f()
		}
	}))
}

func (l *local) Close() {
	for _, undo := range l.undo {
		undo()
	}
	l.undo = nil
}
