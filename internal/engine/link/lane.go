package link

import (
	"math"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/why"
	"github.com/softib/softib/internal/engine/wire"
)

// A lane is the sending side of one virtual lane. It is made when first used. When the link goes
// down it is replaced, so that credits which come back later go to the old one and are lost.
type lane struct {
	queue
	port *Port
	// credits is the free space in the far port's buffer, and backlog what waits here, in blocks.
	credits, backlog int
	vl               wire.VL
	// starved is set if the lane has lacked credits since it last sent. Timed only.
	starved bool
	creditFlow
	// since is when the lane last moved, if a lifetime applies.
	since clock.Time
	_     [32]byte // see TestHotFieldsFitTheirCacheLines
}

func (p *Port) lane(vl wire.VL) *lane {
	l := p.lanes[vl&15]
	if l == nil {
		l = &lane{port: p, vl: vl, credits: p.peer.bufferBlocks()}
		if vl == wire.VL15 {
			l.credits = math.MaxInt
		}
		p.lanes[vl&15] = l
	}
	return l
}

func (p *Port) bufferBlocks() int {
	if p.BufferBlocks != 0 {
		return p.BufferBlocks
	}
	return p.Env.BufferBlocks
}

// Backlog returns about how many bytes wait to be sent on a lane.
func (p *Port) Backlog(vl wire.VL) int {
	if l := p.lanes[vl&15]; l != nil {
		return l.backlog * BlockLen
	}
	return 0
}

// Owed returns how many credits the port has spent on a lane, and the far node has not sent back.
func (p *Port) Owed(vl wire.VL) int {
	if l := p.lanes[vl&15]; l != nil && vl != wire.VL15 {
		return p.peer.bufferBlocks() - l.credits - l.underWay()
	}
	return 0
}

// repay is called when the far node has emptied part of its buffer.
func (l *lane) repay(e *Env, blocks int) {
	if e.Timed {
		l.repayAt(e, e.Clock.Now(), blocks)
		return
	}
	l.credits += blocks
	if l.head != nil {
		l.port.Env.Schedule(&l.port.transmitter().work)
	}
}

func (l *lane) enqueue(t *Train) {
	if l.head == nil {
		l.port.waiting |= 1 << l.vl
		l.moved()
	}
	l.push(t)
	l.backlog += t.blocks
}

// take removes as many packets from the head as fit in blocks, and at least one.
func (l *lane) take(blocks int) *Train {
	t := l.head
	if t.Count > 1 && t.blocks > blocks && !t.unbroken {
		each := max(t.firstBlocks(), blocksOf(t.Overhead(t.Opcode.Middle())+t.MTU))
		t = t.Split(min(max(blocks/each, 1), t.Count-1))
	} else if l.pop(); l.head == nil {
		l.port.waiting &^= 1 << l.vl
	}
	l.backlog -= t.blocks
	l.moved()
	return t
}

func (l *lane) moved() {
	if l.port.HOQLife <= maxHOQLife {
		l.since = l.port.Now()
	}
}

// discard drops all that waits on the lane.
func (l *lane) discard(counter Counter, reason why.Reason, cause string) {
	p := l.port
	for l.head != nil {
		p.Drop(l.take(math.MaxInt), counter, reason, "%s", cause)
	}
	if p.Sent != nil {
		p.Sent(l.vl)
	}
}

func (p *Port) resetLanes() {
	for vl, l := range p.lanes {
		if l != nil {
			l.discard(InactiveDiscards, why.LinkDown, "the link went down while the packet waited to be sent")
			p.lanes[vl], l.far = nil, nil
		}
	}
}
