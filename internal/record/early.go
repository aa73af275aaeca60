package record

import (
	"math"
	"slices"
	"time"
)

// perByte is the speed of the network on the ranks' clocks. It is that of 4x SDR, so that a message
// counts as early if it could still be on its way in the slowest fabric that it may be replayed on.
const perByte = time.Nanosecond

// early keeps a rank from depending on messages that it received only because the machine ran its peers first.
//
// MPI takes every message off the CQ, whichever one the program is waiting for. With more ranks than
// cores, a neighbour can be a whole step ahead, and its message is then taken before our own step has begun.
// If that step required the message, ranks that work side by side would be replayed one after another.
//
// So each rank has a clock, which says roughly what the time would be if it had a core to itself. A message
// from its future is held until its clock has caught up, or until nothing else explains why it has stopped waiting.
type early struct {
	// linkFree is when its adapter would have sent all that it has posted.
	clock, linkFree time.Duration
	// held has the latest early message of each QP.
	held map[*QP]heldMessage
	// These are set while its next post, or its next long compute, needs no held message to explain it.
	mayPost, mayCompute bool
	// waited is set if it has been found waiting since anything last explained its next step.
	waited bool
}

type heldMessage struct {
	receive label
	due     time.Duration
}

// holdIfEarly reports whether it has held a message.
func (e *early) holdIfEarly(m *message, receive label) bool {
	if m.due <= e.clock {
		e.explain()
		return false
	}
	if e.waited { // this may be what it was waiting for
		e.mayPost, e.mayCompute = false, false
	}
	if e.held == nil {
		e.held = map[*QP]heldMessage{}
	}
	e.held[m.from] = heldMessage{receive, m.due}
	return true
}

func (e *early) sawCompletion(m *message) {
	if e.clock = max(e.clock, m.due); m.hasResponse() {
		e.explain()
	}
}

func (e *early) explain() { e.mayPost, e.mayCompute, e.waited = true, true, false }

func (e *early) sawWaiting() { e.waited = true }

// beforePost returns the receives that a request must wait for, and gives the request its time.
func (e *early) beforePost(m *message) (receives []label) {
	if !e.mayPost {
		receives = e.takeEarliest()
	}
	e.linkFree = max(e.linkFree, e.clock) + time.Duration(m.size)*perByte
	m.due, e.mayPost = e.linkFree, true
	return receives
}

// beforeCompute returns the receives that a long compute must wait for. It is called as soon as the compute has begun.
func (e *early) beforeCompute() (receives []label) {
	if !e.mayCompute {
		receives, e.mayCompute = e.takeEarliest(), true
	}
	return receives
}

func (e *early) computed(span time.Duration) {
	e.clock += span
	e.mayPost, e.mayCompute, e.waited = true, false, false
}

// takeEarliest moves the clock on to the first held message, if there is one.
func (e *early) takeEarliest() []label {
	if len(e.held) == 0 {
		return nil
	}
	earliest := time.Duration(math.MaxInt64)
	for _, h := range e.held {
		earliest = min(earliest, h.due)
	}
	e.clock, e.mayCompute = max(e.clock, earliest), true
	return e.takeHeld(e.clock)
}

// takeHeld returns the receives of the held messages that are due by a time.
func (e *early) takeHeld(until time.Duration) (receives []label) {
	for qp, h := range e.held {
		if h.due <= until {
			receives = append(receives, h.receive)
			delete(e.held, qp)
		}
	}
	slices.Sort(receives)
	return receives
}
