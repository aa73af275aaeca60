//go:build !linux

package fabric

import "time"

// Only Go programs run here, and their copies are too quick to share.
const canHelp = false

type bed struct{}

func thisCore() int     { return 0 }
func otherSide(int) int { return 0 }

func (*bed) make(int)                    {}
func (*bed) ticket() uint32              { return 0 }
func (*bed) sleep(uint32, time.Duration) {}
func (*bed) wake()                       {}
