//go:build !linux

package record

import "time"

// Now returns the time on the clock of events and samples.
func Now() time.Duration { return time.Duration(time.Now().UnixNano()) }
