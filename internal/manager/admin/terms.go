package admin

import (
	"github.com/softib/softib/internal/engine/wire"
	"github.com/softib/softib/internal/engine/wire/mad"
	"github.com/softib/softib/internal/manager/subnet"
)

// A bound is what a request asks of an MTU, a rate or a lifetime.
type bound struct {
	selector mad.Selector
	value    int
}

// bound reads a value, whose selector is the component before it. With no selector the
// value is asked for exactly, and with no value nothing is.
func (q *query) bound(selectorComponent uint64, selector mad.Selector, value int) bound {
	switch {
	case !q.has(selectorComponent << 1):
		selector = mad.SelectBest
	case !q.has(selectorComponent):
		selector = mad.SelectExactly
	}
	return bound{selector, value}
}

func (b bound) accepts(value int) bool { return b.selector.Accepts(value, b.value) }

// lower returns the greatest value up to limit that may meet the bound.
func (b bound) lower(limit int) int {
	switch b.selector {
	case mad.SelectLess:
		return min(limit, b.value-1)
	case mad.SelectExactly:
		return min(limit, b.value)
	default:
		return limit
	}
}

// bounds are what a request asks of a path or a group.
type bounds struct{ mtu, mbps, life bound }

// terms are what it is given.
type terms struct {
	mtu  wire.MTU
	rate mad.RateCode
	life uint8
}

func (b *bounds) accept(t terms) bool {
	return b.mtu.accepts(int(t.mtu)) && b.mbps.accepts(t.rate.Mbps()) && b.life.accepts(int(t.life))
}

// settle returns the best terms within limits, and reports whether they meet the bounds.
// A lifetime may be given as longer than it is, and never as shorter.
func (b *bounds) settle(limits subnet.Limits, life int) (terms, bool) {
	const longestLife = 63
	switch b.life.selector {
	case mad.SelectGreater:
		life = max(life, b.life.value+1)
	case mad.SelectExactly:
		life = max(life, b.life.value)
	}
	t := terms{wire.MTU(max(b.mtu.lower(int(limits.MTU)), 0)), mad.RateAtMost(b.mbps.lower(limits.Mbps)), uint8(min(life, longestLife))}
	return t, t.mtu.Valid() && t.rate != 0 && b.accept(t)
}
