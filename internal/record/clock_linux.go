package record

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now returns the time on the clock of events and samples, which is one that the kernel can stamp samples with.
func Now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every Linux has this clock
	return time.Duration(t.Nano())
}
