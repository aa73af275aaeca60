//go:build !linux

package fabric

import "time"

// Only Go programs run here. They have no doorbells to poll, and their copies are too quick to share.

func thisCore() int               { return 0 }
func otherHalf(int) int           { return 0 }
func pinThread(int, int)          {}
func moveThread(int, int)         {}
func hasCore(int) bool            { return true }
func yieldCore()                  {}
func wakePromptly()               {}
func setSlice(int, time.Duration) {}
func forcedSwitches() int64       { return 0 }
func thisThread() int             { return 0 }
func threadTime() time.Duration   { return 0 }

type futex struct{}

func (*futex) wakes() uint32               { return 0 }
func (*futex) sleep(uint32, time.Duration) {}
func (*futex) nap(uint32, time.Duration)   {}
func (*futex) wake()                       {}
