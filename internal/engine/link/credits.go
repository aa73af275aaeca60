package link

import (
	"iter"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire"
)

const (
	// flowControlLen is a flow control packet with its two delimiters.
	flowControlLen = 8
	// refreshSymbols is the longest that a port goes without sending one, in symbol times.
	refreshSymbols = 65536
)

// creditFlow is the flow control packets on their way to a timed lane.
type creditFlow struct {
	// far is the port that sends them, until the link goes down, and lag how long they take.
	far *timing
	lag clock.Time
	// unheard is what lost packets carried. Each packet states a running limit and not an
	// increase, so the next to arrive makes up for them: at the latest, that of refreshAt.
	unheard int32
	// coming[first:] is in order of time. A short link never has more than few.
	first  int32
	coming []grant
	few    [2]grant

	refreshAt clock.Time
	// held is the blocks that are to be sent on the lane, and are not ready yet.
	held int
}

type grant struct {
	at     clock.Time
	blocks int
}

// repayAt sends back the credits for buffer space that is free from an instant on.
func (l *lane) repayAt(e *Env, free clock.Time, blocks int) {
	if l.far == nil {
		return
	}
	// The packet waits for the one that the far port is sending.
	at := l.far.nextGap(free) + l.lag
	if (e.noisy || e.CreditLoss != 0) && e.Rand.Float64() < e.CreditLoss+8*flowControlLen*l.port.cable.bitErrorRate {
		at = l.loseCredits(at, blocks)
	} else {
		if len(l.coming) == cap(l.coming) {
			l.takeGrants(e.Clock.Now()) // to make room
		}
		l.expect(grant{at, blocks + int(l.unheard)})
		l.unheard = 0
	}
	if l.starved {
		l.port.wakeBy(max(at, l.port.out.freeAt))
	}
}

// loseCredits returns when the lane hears of the credits, unless other packets come first.
func (l *lane) loseCredits(at clock.Time, blocks int) clock.Time {
	p := l.port
	l.collect(p.Now())
	l.unheard += int32(blocks)
	l.refreshAt = at + p.timed().pace.span(refreshSymbols*int(p.Rate.Width))
	return l.refreshAt
}

func (f *creditFlow) expect(g grant) {
	if len(f.coming) == cap(f.coming) && f.first > 0 {
		f.coming, f.first = f.coming[:copy(f.coming, f.coming[f.first:])], 0
	}
	i := len(f.coming)
	f.coming = append(f.coming, g)
	for ; i > int(f.first) && f.coming[i-1].at > g.at; i-- {
		f.coming[i] = f.coming[i-1]
	}
	f.coming[i] = g
}

// collect takes in the credits that have arrived.
func (l *lane) collect(now clock.Time) {
	l.takeGrants(now)
	if l.unheard != 0 && l.refreshAt <= now {
		l.credits, l.unheard = l.credits+int(l.unheard), 0
	}
}

func (l *lane) takeGrants(now clock.Time) {
	for ; int(l.first) < len(l.coming) && l.coming[l.first].at <= now; l.first++ {
		l.credits += l.coming[l.first].blocks
	}
	if int(l.first) == len(l.coming) {
		l.coming, l.first = l.coming[:0], 0
	}
}

func (l *lane) affords(blocks int, now clock.Time) bool {
	l.collect(now)
	return l.credits >= blocks
}

// nextCredits returns when more credits arrive, or Never if none are on their way.
func (f *creditFlow) nextCredits() clock.Time {
	when := clock.Never
	if int(f.first) < len(f.coming) {
		when = f.coming[f.first].at
	}
	if f.unheard != 0 {
		when = min(when, f.refreshAt)
	}
	return when
}

func (f *creditFlow) underWay() int {
	blocks := int(f.unheard)
	for _, g := range f.coming[f.first:] {
		blocks += g.blocks
	}
	return blocks
}

// Pressure returns the bytes that wait for a lane, or are in the far buffer for all the port knows.
func (p *Port) Pressure(vl wire.VL) int {
	l := p.lanes[vl&15]
	if l == nil || vl == wire.VL15 {
		return 0
	}
	l.collect(p.Now())
	return (l.backlog + p.peer.bufferBlocks() - l.credits) * BlockLen
}

// A Channel is one lane of one port.
type Channel struct {
	Port *Port
	VL   wire.VL
}

// Starved reports whether the channel has a packet and lacks the credits for it. Hopeless
// says that none are on their way either.
func (c Channel) Starved() (starved, hopeless bool) {
	l := c.Port.lanes[c.VL]
	if l == nil || l.head == nil || l.affords(l.head.firstBlocks(), c.Port.Now()) {
		return false, false
	}
	return true, l.nextCredits() == clock.Never
}

// Debts yields, for each train that waits on the channel, the upstream channel whose
// credits it holds, and how many.
func (c Channel) Debts() iter.Seq2[Channel, int] {
	return func(yield func(Channel, int) bool) {
		if c.Port.lanes[c.VL] == nil {
			return
		}
		for t := c.Port.lanes[c.VL].head; t != nil; t = t.next {
			if t.lender != nil && !yield(Channel{t.lender.port, t.lender.vl}, t.blocks) {
				return
			}
		}
	}
}

// Waiting returns a bit for each data lane of the port that has packets queued.
func (p *Port) Waiting() uint16 { return p.waiting &^ (1 << wire.VL15) }
