package adapter

import (
	"math/rand/v2"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/wire"
)

// Under chaos a QP often does what hardware may do and seldom does:
//
//	starts a request late, or answers "receiver not ready"      this file
//	takes packets late; loses and reorders unreliable ones      chaos_inbound.go
//	places the end of a message before the rest                 chaos_placement.go
//
// A CQ also gives events that find it empty. None of it breaks a rule of the architecture.

// A trick is one of those things.
type trick uint64

const (
	lateStart trick = iota
	lateRequest
	lateResponse
	notReady
	loseMessage
	reorderDatagram
	endFirst
	emptyEvent
	tricks
)

const (
	// A trick is first played one time in firstOdds. Each waits for a timer, so over a long
	// run the odds lengthen, by one for every oddsStep occasions, to one in lastOdds.
	firstOdds, oddsStep, lastOdds = 4, 16, 256
	// A delay is from minDelay to maxDelay.
	minDelay, maxDelay = 20 * clock.Microsecond, clock.Millisecond
	// maxRNRDelay is the longest wait that a false "receiver not ready" may ask for.
	maxRNRDelay = 2 * clock.Millisecond
)

// dice choose for one QP or CQ. A choice depends only on the seed, the object's place, the trick
// and the number of the occasion, such as the 17th request. So timing does not change it.
type dice uint64

func (a *Adapter) newDice(object uint32) dice {
	return dice(rand.NewPCG(a.Env.Chaos.Seed, uint64(a.Info.GUID)<<24^uint64(object)).Uint64())
}

// roll reports whether a trick is played on an occasion, and gives a delay for it.
func (d dice) roll(t trick, occasion uint64) (delay clock.Time, played bool) {
	var source rand.PCG
	source.Seed(uint64(d), occasion*uint64(tricks)+uint64(t))
	odds := min(firstOdds+occasion/oddsStep, lastOdds)
	if t == loseMessage { // programs take long to recover from that
		odds *= 2
	}
	played = source.Uint64()%odds == 0
	return minDelay + clock.Time(source.Uint64()%uint64(maxDelay-minDelay)), played
}

// qpChaos is the state of a QP's tricks.
type qpChaos struct {
	dice
	qp *QP
	Spared
	// occasions counts how often each trick could have been played. Tricks that go by a message's number do not use it.
	occasions [tricks]uint64
	// start is set while a request is held back.
	start clock.Timer
	// refused is one more than the number of the last message that got a false "receiver not ready", or 0.
	refused             uint64
	requests, responses heldTrains
}

// Spared says which tricks a QP leaves out.
type Spared struct {
	// Lossless keeps unreliable messages from being lost or reordered, and PromptResponses keeps responses from being late.
	Lossless, PromptResponses bool
}

// EnableChaos has the QP play its tricks, if the fabric is under chaos.
func (qp *QP) EnableChaos(spared Spared) {
	if qp.adapter.Env.Chaos == nil {
		return
	}
	c := &qpChaos{dice: qp.adapter.newDice(uint32(qp.number)), qp: qp, Spared: spared}
	c.start.Fire = qp.wake
	c.requests.init(c)
	c.responses.init(c)
	qp.chaos = c
}

// next rolls for a trick's next occasion.
func (c *qpChaos) next(t trick) (clock.Time, bool) {
	c.occasions[t]++
	return c.roll(t, c.occasions[t])
}

// holdsBack reports whether a request that is about to begin has to wait.
func (c *qpChaos) holdsBack(r *request) bool {
	qp := c.qp
	qp.exchange.OutlastsRNR = qp.attr.RNRRetry == maxRetries
	if !r.rolled && (qp.config.Type == RC || !c.Lossless) { // an unreliable request is lost if its program ends first
		r.rolled = true
		if delay, late := c.next(lateStart); late {
			qp.adapter.Env.Clock.After(&c.start, delay)
		}
	}
	return c.start.IsSet()
}

// refuses may answer the first packet of a send with "receiver not ready", as an adapter does
// that cannot fetch a receive request in time. It does so once, and only if the sender will try again soon.
func (c *qpChaos) refuses(t *link.Train) bool {
	qp, x := c.qp, t.Exchange()
	message, syndrome := uint64(qp.resp.msn), wire.RNRNAK|wire.Syndrome(qp.attr.MinRNRTimer)
	if x == nil || !x.OutlastsRNR || c.refused == message+1 || clock.FromDuration(syndrome.RNRDelay()) > maxRNRDelay {
		return false
	}
	if _, played := c.roll(notReady, message); !played {
		return false
	}
	c.refused = message + 1
	qp.sendRNRNAK(t)
	return true
}

// EnableChaos lets the CQ give events that find it empty, if the fabric is under chaos.
func (cq *CQ) EnableChaos() { cq.chaos = cq.adapter.Env.Chaos != nil }

// WantsEmptyEvent reports whether chaos asks for an event as soon as the CQ is armed. On hardware
// such an event is for a completion that the program has polled already, so there must have been one.
func (cq *CQ) WantsEmptyEvent() bool {
	if !cq.chaos || cq.completed == cq.armedAfter {
		return false
	}
	cq.armedAfter = cq.completed
	_, played := cq.adapter.newDice(0).roll(emptyEvent, cq.completed)
	return played
}
