package adapter

import (
	"slices"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/link"
	"github.com/softib/softib/internal/engine/node"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// heldTrains are the requests, or the responses, that have reached a QP under chaos and that it has
// yet to take. Late requests give late data and receive completions, and late responses give late
// send completions. Each QP has its own, so the order between queues changes too.
type heldTrains struct {
	chaos *qpChaos
	list  []arrival
	// timer is set while the first of the list waits.
	timer clock.Timer
	// waited is one more than the number of the last message that has waited, so that none waits twice.
	waited uint64
}

type arrival struct {
	port  *node.Port
	train *link.Train
}

func (h *heldTrains) init(c *qpChaos) {
	h.chaos = c
	h.timer.Fire = func() {
		h.deliver(0)
		h.drain()
	}
}

// receive stands in front of QP.take.
func (c *qpChaos) receive(p *node.Port, t *link.Train) {
	qp, h := c.qp, &c.requests
	if t.Opcode.Has(wire.IsResponse) {
		h = &c.responses
	}
	if qp.config.Type != RC && t.Opcode.Has(wire.Starts) && !c.Lossless {
		if _, lost := c.next(loseMessage); lost {
			qp.drop(t, why.Injected, "chaos lost a message from LID %d, as a fabric may on an unreliable service", t.SLID)
			return
		}
	}
	h.list = append(h.list, arrival{p, t})
	qp.adapter.Env.Chaos.Held++
	if qp.config.Type == UD {
		if _, overtakes := c.next(reorderDatagram); overtakes && h.timer.IsSet() && !c.Lossless {
			h.deliver(len(h.list) - 1)
		}
	}
	h.drain()
}

// drain delivers trains until one has to wait.
func (h *heldTrains) drain() {
	for len(h.list) > 0 && !h.timer.IsSet() {
		if delay, late := h.delayOf(h.list[0].train); late {
			h.chaos.qp.adapter.Env.Clock.After(&h.timer, delay)
			return
		}
		h.deliver(0)
	}
}

func (h *heldTrains) delayOf(t *link.Train) (clock.Time, bool) {
	c := h.chaos
	trick, message := lateRequest, uint64(c.qp.resp.msn)
	switch {
	case c.qp.config.Type == UD:
		return c.next(lateRequest)
	case t.Opcode.Has(wire.HasAETH) && !c.PromptResponses:
		trick, message = lateResponse, uint64(t.MSN)
	case t.Opcode.Has(wire.IsResponse):
		return 0, false
	}
	if h.waited == message+1 {
		return 0, false
	}
	h.waited = message + 1
	return c.roll(trick, message)
}

func (h *heldTrains) deliver(i int) {
	qp, a := h.chaos.qp, h.list[i]
	if i == 0 {
		h.list = h.list[1:]
	} else {
		h.list = slices.Delete(h.list, i, i+1)
	}
	qp.adapter.Env.Chaos.Held--
	qp.take(a.port, a.train)
}

// catchUp takes all that is held. It comes before a change to the QP, since those packets arrived first.
func (c *qpChaos) catchUp() {
	if c == nil {
		return
	}
	for _, h := range []*heldTrains{&c.responses, &c.requests} {
		c.qp.adapter.Env.Clock.Stop(&h.timer)
		for len(h.list) > 0 {
			h.deliver(0)
		}
	}
}
