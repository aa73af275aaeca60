package agent

import (
	"math"

	"github.com/softib/softib/internal/engine/clock"
	"github.com/softib/softib/internal/engine/wire/mad"
)

// The protection levels of a key. They decide what a Get with the wrong key is given.
const (
	protectNothing = iota // everything
	protectKey            // everything but the key
	protectAll            // no answer; so does level 3
)

// A guard is an M_Key, a B_Key or a CC_Key. A nil guard has key 0, which admits everything.
type guard struct {
	key   uint64
	level uint8
	// lease is how many seconds the key's holder has to show itself after a violation.
	// If it does not, the level drops so that a new manager can read the key. 0 never ends.
	lease, violations uint16
	expiry            clock.Timer
}

// admits checks the key in m. It counts a violation, and starts the lease.
func (g *guard) admits(c *clock.Clock, m mad.MAD) bool {
	switch {
	case g == nil:
		return true
	case g.key == 0 || g.key == m.Key():
		c.Stop(&g.expiry)
		return true
	case m.Method() == mad.MethodGet && g.level < protectAll:
		return true
	}
	if g.violations < math.MaxUint16 {
		g.violations++
	}
	if g.lease != 0 && !g.expiry.IsSet() {
		g.expiry.Fire = func() { g.level = protectNothing }
		c.After(&g.expiry, clock.Time(g.lease)*clock.Second)
	}
	return false
}

// shownTo returns the key as the sender of an admitted MAD may see it.
func (g *guard) shownTo(m mad.MAD) uint64 {
	if g.level == protectNothing || g.key == m.Key() || isSet(m) {
		return g.key
	}
	return 0
}

// set takes new settings. The count of violations can only be cleared.
func (g *guard) set(key uint64, level uint8, lease, violations uint16) {
	g.key, g.level, g.lease = key, level, lease
	if violations == 0 {
		g.violations = 0
	}
}

// keyInfo serves the attribute that holds a B_Key or a CC_Key.
func (g *guard) keyInfo(m mad.MAD) mad.Status {
	var info mad.BKeyInfo
	if isSet(m) {
		mad.Decode(m.Data(), &info)
		level := uint8(protectNothing)
		if info.Protect {
			level = protectAll
		}
		g.set(info.BKey, level, info.LeasePeriod, info.Violations)
	}
	info = mad.BKeyInfo{BKey: g.shownTo(m), Protect: g.level != protectNothing, LeasePeriod: g.lease, Violations: g.violations}
	mad.Encode(blank(m), &info)
	return mad.StatusOK
}
