package madport

import (
	"math/bits"
	"slices"

	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// A run is consecutive SMPs with one purely directed route, such as the blocks of a switch's table. They cross
// the fabric as one train, so each hop's work is done once for all. On the wire each is an ordinary SMP, with its own
// transaction id, response and retries. A port that has a tap or a fault splits the train, and the SMPs go on one by one.

// MaxRun is the most SMPs in a run. Their transaction ids count up from a multiple of it.
const MaxRun = 64

// CarriesRuns reports whether StartRun may be used. A timed link and a cable to another part take one packet at a time.
func (p *Port) CarriesRuns() bool { return !p.Env.Timed && p.Env.Remote == nil && p.Trunk() == p.Port }

// StartRun is Start for a c.MAD that holds a run, whose route has at least one hop. Each response takes the place
// of its request in c.MAD. Done is called, with nil, once each SMP has a response or has used up its tries.
func (a *Agent) StartRun(c *Call) error {
	if a.closed {
		return ErrClosed
	}
	a.lastTID |= MaxRun - 1
	count := len(c.MAD) / mad.Size
	for i := range count {
		c.smp(i).SetTID(a.NextTID())
	}
	a.lastTID |= MaxRun - 1
	c.unanswered = 1<<count - 1
	return a.begin(c)
}

func (c *Call) smp(i int) mad.MAD { return c.MAD[i*mad.Size:][:mad.Size] }

// collect takes one or more responses, and reports whether they belong to a run.
func (a *Agent) collect(responses mad.MAD) bool {
	first := responses.TID() &^ (MaxRun - 1)
	c := a.calls.chain(first)
	for c != nil && (c.tid != first || c.unanswered == 0) {
		c = c.next
	}
	if c == nil || responses.Class() != mad.ClassSMDirected {
		return false
	}
	for m := range slices.Chunk(responses, mad.Size) {
		if i := m.TID() % MaxRun; c.unanswered>>i&1 != 0 {
			copy(c.smp(int(i)), m)
			c.unanswered &^= 1 << i
		}
	}
	if c.unanswered == 0 {
		a.finish(c, nil)
	}
	return true
}

// repeatUnanswered sends again the SMPs of a run that have no response.
func (c *Call) repeatUnanswered() {
	for rest := c.unanswered; rest != 0; rest &= rest - 1 {
		_ = c.agent.port.send(&c.To, c.smp(bits.TrailingZeros64(rest))) // it passed the same checks the first time
	}
}

// receiveRun is Receive for a train of SMPs. The responses that firmware gives go back as a train too.
func (l *Layer) receiveRun(in *node.Port, d *node.Datagram) {
	run := mad.MAD(d.Data)
	if p := l.port(in.EndPort()); p != nil && run.Returning() && run.HopsLeft() == 0 {
		p.dispatch(d)
		return
	}
	responses := run[:0]
	for m := range slices.Chunk(run, mad.Size) {
		if d.Data = m; follow(in, d) && l.serve(in, d) {
			responses = append(responses, m...)
		}
	}
	if d.Data = responses; len(responses) > 0 {
		respond(in, d)
	}
}
