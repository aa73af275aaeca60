package sim

import (
	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/engine/wire"
)

// A message goes from one program to another:
//
//	sending    the sender's processor, and then its adapter's latency
//	flying     the queue pairs and the fabric
//	landing    the receiver's adapter's latency
//	receiving  the receiver's processor
//
// It ends when it has been delivered or has failed, and its sender has a completion.
type message struct {
	connection *connection
	size       int
	// born is when the program wanted to send it.
	born clock.Time
	// then, if set, is called when it has been delivered.
	then func()

	stage               stage
	acknowledged, ofJob bool
	timer, ending       clock.Timer

	// These are the connection's.
	next          *message
	number        uint32
	taken, placed int
}

type stage uint8

const (
	sending stage = iota
	flying
	landing
	receiving
	over
)

// send starts a message. An sl of nil takes the traffic's, or else the path's.
func (s *sender) send(to *host, size int, sl *uint8, born clock.Time, then func()) {
	s.start(&message{size: size, born: born, then: then}, route{sender: s, to: to}, sl, s.host.compute())
}

// post starts a job's message at an instant. The job takes care of the processors' time.
func (s *sender) post(to *host, queue, size int, at clock.Time, then func()) {
	s.start(&message{size: size, born: at, then: then, ofJob: true}, route{sender: s, to: to, queue: queue}, nil, at)
}

// start hands a message to the adapter at an instant.
func (s *sender) start(m *message, rt route, sl *uint8, at clock.Time) {
	r := s.host.run
	switch {
	case sl != nil:
		rt.sl = wire.SL(*sl)
	case s.traffic.SL != nil:
		rt.sl = wire.SL(*s.traffic.SL)
	default:
		rt.sl = s.host.level(rt.to)
	}
	c, err := s.host.connect(rt)
	if r.fail(err) {
		return
	}
	m.connection, m.timer.Fire = c, m.advance
	c.messages++
	s.unacknowledged++
	s.undelivered++
	r.open++
	r.Clock.At(&m.timer, at+clock.FromDuration(r.scenario.Host.Latency))
}

func (m *message) advance() {
	c := m.connection
	if m.stage++; m.stage == receiving && m.ofJob {
		m.stage++
	}
	switch m.stage {
	case flying:
		c.post(m)
	case receiving:
		c.to.run.Clock.At(&m.timer, c.to.compute())
	default:
		c.harvest()
		c.sender.delivered(m.born)
		if m.then != nil {
			m.then()
		}
		m.end()
	}
}

// arrived and completed come from within the adapter, which they must not call back.
func (m *message) arrived() {
	if r := m.connection.to.run; m.stage == flying {
		m.stage = landing
		r.Clock.After(&m.timer, clock.FromDuration(r.scenario.Host.Latency))
	}
}

func (m *message) completed(ok bool) {
	s := m.connection.sender
	if !ok && m.stage == flying {
		m.stage = over
	}
	m.ending.Fire = func() {
		m.acknowledged = true
		s.unacknowledged--
		m.end()
		s.fill()
	}
	s.host.run.Clock.After(&m.ending, 0)
}

func (m *message) end() {
	if m.stage == over && m.acknowledged {
		// The clock may keep a pointer to a timer that has fired, and that must not keep all later messages.
		// After a failure, the receiver may still be behind.
		if c := m.connection; c.out.State() == adapter.RTS {
			m.next = nil
			if c.last == m {
				c.last = nil
			}
		}
		m.connection.release()
		m.connection.to.run.open--
	}
}
