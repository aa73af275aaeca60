package link

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

// On an untimed fabric, a packet takes as long as the processor needs to get to it. That can be
// seconds: when thousands of QPs send at once, when the machine is loaded, or when the process
// is stopped. Such a packet is late and not lost, so no timeout may count that time.
//
// A timer that expires therefore asks whether what it waits for is still in transit. A packet is in
// transit if it exists, and will move on once the processor gets to it. A packet that was dropped,
// that a fault delays, or that waits in a stuck lane is not, however busy the engine is.

// A Remote stands for the other processes of a fabric that runs in parts.
type Remote interface {
	// Lagging reports whether one of them is slow to answer.
	Lagging() bool
	// Idle reports whether none of them has had anything to do for a while.
	Idle() bool
}

// working reports whether anything will move before a timer fires or a program acts.
func (e *Env) working() bool {
	return !e.Timed && (e.Pending() || e.DMA.Busy() || e.Chaos != nil && e.Chaos.Held > 0 || e.Remote != nil && !e.Remote.Idle())
}

// An Exchange keeps track of one requester's packets, and of the responses to them. The zero Exchange is ready.
type Exchange struct {
	// Responder is whoever took the latest request, or nil.
	Responder Responder
	// OutlastsRNR is set, under chaos, if the requester never gives up after "receiver not ready".
	OutlastsRNR bool
	// trains counts the trains that belong to the exchange, and the calls of Hold.
	trains int
	// alone counts the packets sent since one last had to wait for other traffic, if Env.TimedTrains is set.
	alone int
}

// A Responder may owe responses that it has not yet made into trains.
type Responder interface {
	// Owes reports whether responses of x are due, and by which channel they will leave.
	Owes(x *Exchange) (Channel, bool)
}

// Hold keeps x in transit until Release, for a train that has left this process.
func (x *Exchange) Hold() { x.trains++ }

// Release undoes Hold.
func (x *Exchange) Release() { x.trains-- }

// Exchange returns the exchange that t belongs to, or nil.
func (t *Train) Exchange() *Exchange { return t.exchange }

// SetExchange makes t belong to x, which may be nil, until it is freed.
func (t *Train) SetExchange(x *Exchange) {
	if t.exchange != nil {
		t.exchange.trains--
	}
	if t.exchange = x; x != nil {
		x.trains++
	}
}

// InTransit reports whether a request or a response of x only waits for the processor.
func (e *Env) InTransit(x *Exchange) bool {
	if x.trains > 0 && e.working() && x.trains > e.queues().stuckTrains[x] {
		return true
	}
	if x.Responder == nil {
		return false
	}
	channel, owes := x.Responder.Owes(x)
	return owes && channel.Flows()
}

// Flows reports whether what is to be sent on c only waits for the processor.
func (c Channel) Flows() bool {
	e := c.Port.Env
	return e.working() && !e.queues().stuck[c.Port.lanes[c.VL]]
}

// managementInTransit reports whether a MAD between two ports may only be waiting for a processor.
func (e *Env) managementInTransit(a, b wire.LID) bool {
	return e.Remote != nil && e.Remote.Lagging() || e.working() && e.queues().management[pairOf(a, b)]
}

// A lidPair is the two ends of a path, in either direction.
type lidPair [2]wire.LID

func pairOf(a, b wire.LID) lidPair { return lidPair{min(a, b), max(a, b)} }

// surveyLife is how long a queueSurvey is used. Thousands of timers may ask within that time.
const surveyLife = 10 * clock.Millisecond

// A queueSurvey describes the trains that were queued at one instant.
type queueSurvey struct {
	expires clock.Time
	// stuck has the lanes that no amount of processor time will move: those that arbitration gives
	// no turn, those of a credit loop, and those that wait for such lanes.
	stuck map[*lane]bool
	// stuckTrains counts the trains in those lanes.
	stuckTrains map[*Exchange]int
	// management has the paths on which a MAD is queued and not stuck.
	management map[lidPair]bool
}

// queues returns a recent survey.
func (e *Env) queues() *queueSurvey {
	s := &e.survey
	if e.Clock.Now() < s.expires {
		return s
	}
	*s = queueSurvey{e.Clock.Now().Add(surveyLife), map[*lane]bool{}, map[*Exchange]int{}, map[lidPair]bool{}}
	waiting := e.waitingLanes()
	for _, l := range stuckAmong(slices.Clone(waiting)) {
		s.stuck[l] = true
	}
	for _, l := range waiting {
		s.add(&l.queue, s.stuck[l])
	}
	s.add(&e.arrivals, false)
	return s
}

func (s *queueSurvey) add(q *queue, stuck bool) {
	for t := q.head; t != nil; t = t.next {
		if stuck {
			s.stuckTrains[t.exchange]++
		} else if t.DestQP <= wire.QP1 {
			s.management[pairOf(t.SLID, t.DLID)] = true
		}
	}
}

// waitingLanes returns the lanes that have a queue, and forgets the ports that have none.
func (e *Env) waitingLanes() (waiting []*lane) {
	e.stalled = slices.DeleteFunc(e.stalled, func(p *Port) bool {
		p.out.listed = p.waiting != 0
		return !p.out.listed
	})
	for _, p := range e.stalled {
		for _, l := range p.lanes {
			if l != nil && l.head != nil {
				waiting = append(waiting, l)
			}
		}
	}
	return waiting
}

// stuckAmong removes from lanes all that can move, and returns the rest.
//
// A lane's credits are held by the trains in the far buffer. A train that is being delivered will
// give its credits back. One that waits in another lane will do so only if that lane can move. So
// each lane that is found to move may free others, until none is left or the rest wait for each other.
func stuckAmong(lanes []*lane) []*lane {
	queued := map[*lane]int{} // for each lane, its credits that are held by trains in lanes
	count := func(l *lane, sign int) {
		for t := l.head; t != nil; t = t.next {
			queued[t.lender] += sign * t.blocks
		}
	}
	for _, l := range lanes {
		count(l, 1)
	}
	for before := 0; before != len(lanes); {
		before = len(lanes)
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool {
			moves := l.port.unserved>>l.vl&1 == 0 && l.port.peer.bufferBlocks()-queued[l] >= l.head.firstBlocks()
			if moves {
				count(l, -1)
			}
			return moves
		})
	}
	return lanes
}
