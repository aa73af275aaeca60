package clock

// A Timer calls Fire when its time comes. Its owner embeds it and sets Fire once, so
// setting it allocates nothing. A timer that is set must not be copied.
type Timer struct {
	Fire func()
	// Target, if set, is used in place of Fire.
	Target Target
	slot   int64 // position in the heap plus one; 0 when not set; negative in a FIFO
}

// IsSet reports whether t is waiting to fire.
func (t *Timer) IsSet() bool { return t.slot != 0 }

// A Clock is the current time and the timers that wait on it. Timers that are due at
// the same instant fire in the order in which they were set. The zero Clock is a
// virtual one at time 0.
type Clock struct {
	now    Time
	source func() Time
	stale  bool
	serial uint64
	timers heap
	fifos  *fifos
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
	if c.fifos != nil {
		if c.Stop(t); when-c.now <= nearSpan && c.fifos.add(e) {
			return
		}
	}
	c.timers.set(e)
}

// After sets or moves t to fire span from now.
func (c *Clock) After(t *Timer, span Time) { c.At(t, c.Now().Add(span)) }

// Stop cancels t, if it is set.
func (c *Clock) Stop(t *Timer) {
	if t.slot > 0 {
		c.timers.remove(t)
	}
	t.slot = 0
}

// Next returns when the earliest timer is due, or Never.
func (c *Clock) Next() Time {
	if e, _ := c.earliest(); e != nil {
		return e.when
	}
	return Never
}

// earliest returns the entry that is due first, if any, and its FIFO, or -1 for the heap.
func (c *Clock) earliest() (e *entry, fifo int) {
	if c.fifos != nil {
		e, fifo = c.fifos.earliest()
	}
	if len(c.timers) > 0 && (e == nil || c.timers[0].before(e)) {
		return &c.timers[0], -1
	}
	return e, fifo
}

// FireNext fires the earliest timer if it is due by limit, and reports whether it did.
// Time moves forward to that timer's instant.
func (c *Clock) FireNext(limit Time) bool {
	e, fifo := c.earliest()
	if e == nil || e.when > limit || e.when == Never {
		return false
	}
	t, when := e.timer, e.when
	if c.Stop(t); fifo >= 0 {
		c.fifos.pop(fifo)
	}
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
