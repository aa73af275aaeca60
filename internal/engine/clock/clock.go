package clock

// A Timer calls Fire when its time comes. Its owner embeds it and sets Fire once, so
// setting it allocates nothing. A timer that is set must not be copied.
type Timer struct {
	Fire func()
	// Target, if set, is used in place of Fire.
	Target Target
	// position is its index in the heap plus one, or negative in the wheel, or 0 when it is not set.
	position int64
}

// A Target is the owner of a timer that fires very often. Unlike a closure, it takes no memory of its own.
type Target interface{ Fire() }

// IsSet reports whether t is waiting to fire.
func (t *Timer) IsSet() bool { return t.position != 0 }

// A Clock is the current time and the timers that wait on it. Timers that are due at
// the same instant fire in the order in which they were set. The zero Clock is a
// virtual one at time 0.
type Clock struct {
	now    Time
	source func() Time
	stale  bool
	serial uint64
	timers heap
	wheel  *wheel
}

// Follow makes c a live clock, which asks source for the time.
func (c *Clock) Follow(source func() Time) { c.source, c.stale = source, true }

// Expire tells a live clock that real time has passed. It asks its source again only
// when someone needs the time.
func (c *Clock) Expire() { c.stale = c.source != nil }

// Now returns the current time.
func (c *Clock) Now() Time {
	if c.stale {
		c.now, c.stale = c.source(), false
	}
	return c.now
}

// At sets or moves t to fire at when.
func (c *Clock) At(t *Timer, when Time) {
	c.serial++
	e := entry{when: when, serial: c.serial, timer: t}
	if c.wheel != nil {
		if c.Stop(t); c.wheel.add(e) {
			return
		}
	}
	c.timers.set(e)
}

// After sets or moves t to fire span from now.
func (c *Clock) After(t *Timer, span Time) { c.At(t, c.Now().Add(span)) }

// Stop cancels t, if it is set.
func (c *Clock) Stop(t *Timer) {
	if t.position > 0 {
		c.timers.remove(t)
	}
	t.position = 0
}

// Next returns when the earliest timer is due, or Never.
func (c *Clock) Next() Time {
	if e := c.earliest(); e != nil {
		return e.when
	}
	return Never
}

// earliest returns the entry that is due first, if any.
func (c *Clock) earliest() *entry {
	var first *entry
	limit := Never
	if len(c.timers) > 0 {
		first = &c.timers[0]
		limit = first.when
	}
	if c.wheel != nil {
		if e := c.wheel.earliest(limit); e != nil && (first == nil || e.before(first)) {
			return e
		}
	}
	return first
}

// FireNext fires the earliest timer if it is due by limit, and reports whether it did.
// Time moves forward to that timer's instant.
func (c *Clock) FireNext(limit Time) bool {
	e := c.earliest()
	if e == nil || e.when > limit || e.when == Never {
		return false
	}
	t, when := e.timer, e.when
	if w := c.wheel; t.position < 0 {
		w.next++
	} else if w != nil {
		w.passed = max(w.passed, int64(when>>slotBits)-1) // the slots before this instant are empty
	}
	c.Stop(t)
	c.Advance(when)
	if t.Target != nil {
		t.Target.Fire()
	} else {
		t.Fire()
	}
	return true
}

// Advance moves time forward to when, without firing anything.
func (c *Clock) Advance(when Time) { c.now = max(c.now, when) }
