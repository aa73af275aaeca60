package clock

import (
	"math"
	"time"
)

// A Time is an instant since the fabric started, or the span between two instants.
// Its unit is 10 ps: fine enough for one byte at 800 Gb/s, and good for 2.9 years.
type Time int64

// The usual spans.
const (
	Nanosecond  Time = 100
	Microsecond      = 1000 * Nanosecond
	Millisecond      = 1000 * Microsecond
	Second           = 1000 * Millisecond

	// Never is later than every instant.
	Never Time = math.MaxInt64
)

// FromDuration converts d. A span too long to hold becomes Never.
func FromDuration(d time.Duration) Time {
	if d > time.Duration(Never/Nanosecond) {
		return Never
	}
	return Time(d) * Nanosecond
}

// Exponential returns 4.096 µs times 2 to the power n, which is how the architecture
// encodes timeouts and lifetimes in five bits.
func Exponential(n uint8) Time { return 4096 * Nanosecond << (n & 31) }

// Add returns the instant span after t, or Never if that is out of range.
func (t Time) Add(span Time) Time {
	if span > Never-t {
		return Never
	}
	return t + span
}

// Duration converts t, rounding down to a nanosecond.
func (t Time) Duration() time.Duration { return time.Duration(t / Nanosecond) }

// Seconds returns t in seconds.
func (t Time) Seconds() float64 { return float64(t) / float64(Second) }

func (t Time) String() string { return t.Duration().String() }
