//go:build !linux

package fabric

import "time"

// Only Go programs run here, and their copies are too quick to share.
const hasWorker = false

func thisCore() int     { return 0 }
func otherHalf(int) int { return 0 }
func pinThread(int)     {}

type futex struct{}

func (*futex) wakes() uint32               { return 0 }
func (*futex) sleep(uint32, time.Duration) {}
func (*futex) wake()                       {}

func wakePromptly() {}
