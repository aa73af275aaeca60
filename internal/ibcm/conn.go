package ibcm

import (
	"errors"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node/madport"
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The reasons to refuse a call.
var (
	ErrState       = errors.New("the connection is not in a state that allows this")
	ErrPrivateData = errors.New("the private data is too long for this message")
	ErrNoPartition = errors.New("the port is not a member of the partition")
	ErrInUse       = errors.New("something already listens for this service")
)

// The times that we state in messages, as exponents, and how often we repeat one.
// They are those of Linux, so programs give up when they would on hardware.
const (
	responseTimeout = 20 // 4.3 s
	serviceTimeout  = 24 // 69 s, asked for by an MRA
	targetAckDelay  = 8  // 1 ms
	maxRetries      = 15
	maxRetryCount   = 7 // of the transport
)

type state uint8

const (
	idle state = iota
	reqSent
	reqReceived
	repSent
	repReceived
	established
	dreqSent
	dreqReceived
	timeWait
	sidrSent
	sidrReceived
)

// An EventKind says what happened to a connection.
type EventKind uint8

// The kinds of event.
const (
	// Replied: the peer accepted. Make the queue pair ready, then call Establish.
	Replied EventKind = iota + 1
	// Established: the peer is ready too. Only the passive side gets it.
	Established
	// Rejected: the peer refused or abandoned the connection, for Reason.
	Rejected
	// TimedOut: a REQ, a REP or a SIDR request went unanswered.
	TimedOut
	// Disconnected: the connection is over, whichever side ended it.
	Disconnected
	// TimeWaitOver: no packet of the connection can be left in the fabric.
	TimeWaitOver
	// Resolved: a SIDR request has its answer. With Status 0, Remote has the queue pair.
	Resolved
	// AlternateOffered: the peer proposes Conn.Offered. Call AnswerAlternate.
	AlternateOffered
	// AlternateAnswered: with Status 0, the peer has loaded Conn.Alternate.
	AlternateAnswered
	// AlternateTimedOut: the peer did not answer the proposal.
	AlternateTimedOut
)

// An Event is news of a connection. Remote.Private has the message's private data.
type Event struct {
	Kind   EventKind
	Reason mad.RejectReason
	Status uint8
	// Unanswered is set if the peer never answered the DREQ.
	Unanswered bool
}

// An End is what one side states about itself.
type End struct {
	QPN  wire.QPN
	QKey uint32
	// PSN is the first that the side expects to receive. The manager picks ours.
	PSN wire.PSN
	// ResponderResources and InitiatorDepth are how many reads and atomics the side takes and makes at once.
	ResponderResources, InitiatorDepth uint8
	// RetryCount is stated by the active side, for both. RNRRetryCount is for the other side to use.
	RetryCount, RNRRetryCount uint8
	FlowControl, SRQ          bool
	Private                   []byte
}

// A Conn is one connection, or one exchange about a datagram service.
type Conn struct {
	// Handle is told of each event, and may call any method. Nothing is told after Close.
	Handle func(Event)

	ServiceID uint64
	// Transport is mad.TransportRC, TransportUC or TransportXRC. The active side of XRC sends, and the passive side receives.
	Transport uint8
	// Datagram marks a SIDR exchange.
	Datagram bool
	// AnswerLate keeps the DREP back until Disconnect or Close, as Linux does for a program.
	AnswerLate    bool
	Local, Remote End
	// Primary is the path in use. Alternate and Offered have a nil Port while there is none.
	Primary, Alternate, Offered Route

	manager    *Manager
	state      state
	ids        mad.CommIDs
	remoteGUID wire.GUID
	tid        uint64
	port       *Port           // where our messages leave
	peer       madport.Address // and where they go

	last      mad.MAD // the message to repeat
	timer     link.Timeout
	patience  clock.Time
	retries   uint8
	triesLeft uint8
	lap       exchange
}

func (m *Manager) newConn(port *Port, peer madport.Address) *Conn {
	c := &Conn{manager: m, port: port, peer: peer, retries: maxRetries}
	for c.ids.Local == 0 || m.conns[c.ids.Local] != nil {
		c.ids.Local = m.random.Uint32()
	}
	c.timer.Fire = c.expire
	m.conns[c.ids.Local] = c
	return c
}

// IsEstablished reports whether both sides are ready and neither has begun to disconnect.
func (c *Conn) IsEstablished() bool { return c.state == established }

func (c *Conn) tell(e Event) {
	if c.Handle != nil {
		c.Handle(e)
	}
}

// send sends a message of the current transaction, and returns it.
func (c *Conn) send(attr mad.AttrID, body mad.Attribute) mad.MAD {
	m := message(attr, c.tid, body)
	c.port.send(&c.peer, m)
	return m
}

// ask sends a message, and repeats it until the timer is stopped.
func (c *Conn) ask(attr mad.AttrID, body mad.Attribute) {
	c.last, c.triesLeft = c.send(attr, body), c.retries
	c.startTimer(c.patience)
}

func (c *Conn) startTimer(span clock.Time) { c.timer.Start(c.port.Env, c.port.LID, c.peer.LID, span) }

func (c *Conn) repeat() { c.port.send(&c.peer, c.last) }

func (c *Conn) enter(s state) {
	c.state = s
	c.timer.Stop()
}

// wait returns how long an answer may take, if the peer needs 2^exponent units to give it.
func (c *Conn) wait(exponent uint8) clock.Time {
	return clock.Exponential(exponent) + 2*clock.Exponential(c.Primary.PacketLife)
}

func (c *Conn) expire() {
	switch {
	case c.state == timeWait:
		c.forget()
		c.tell(Event{Kind: TimeWaitOver})
	case c.triesLeft > 0:
		c.triesLeft--
		c.repeat()
		c.startTimer(c.patience)
	case c.state == established:
		c.lap, c.Offered = noExchange, Route{}
		c.tell(Event{Kind: AlternateTimedOut})
	case c.state == dreqSent:
		c.enterTimeWait()
		c.tell(Event{Kind: Disconnected, Unanswered: true})
	default:
		c.port.explain("no answer from the connection manager at LID %d, after %d tries", c.peer.LID, c.retries+1)
		c.giveUp()
		c.tell(Event{Kind: TimedOut})
	}
}

// forget removes every trace of c from its manager.
func (c *Conn) forget() {
	c.enter(idle)
	c.release()
	delete(c.manager.conns, c.ids.Local)
	if key := c.requestKey(); c.manager.requests[key] == c {
		delete(c.manager.requests, key)
	}
}

// release lets the remote queue pair take part in another connection.
func (c *Conn) release() {
	if key := (remoteQP{c.remoteGUID, c.Remote.QPN}); c.manager.remoteQPs[key] == c {
		delete(c.manager.remoteQPs, key)
	}
}

func (c *Conn) requestKey() requestKey {
	if c.Datagram {
		return requestKey{lid: c.peer.LID, id: c.ids.Remote}
	}
	return requestKey{guid: c.remoteGUID, id: c.ids.Remote}
}

// onMRA gives the peer the time that it asks for.
func (c *Conn) onMRA(m *mad.MRA) {
	if m.Answers == mad.AnswersREQ && c.state == reqSent || m.Answers == mad.AnswersREP && c.state == repSent ||
		m.Answers == mad.AnswersOther && c.lap == proposed {
		c.startTimer(c.wait(m.ServiceTimeout))
	}
}

// stall answers a repeated message that our user has not dealt with yet.
func (c *Conn) stall(answers uint8) {
	c.send(mad.AttrMRA, &mad.MRA{CommIDs: c.ids, Answers: answers, ServiceTimeout: serviceTimeout})
}

func message(attr mad.AttrID, tid uint64, body mad.Attribute) mad.MAD {
	m := mad.New(mad.ClassCM, mad.MethodSend, attr, 0)
	m.SetTID(tid)
	mad.Encode(m.Data(), body)
	return m
}
