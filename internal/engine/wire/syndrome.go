package wire

import (
	"math/bits"
	"time"
)

// A Syndrome is the first byte of an AETH: a kind in its top three bits, and a credit
// count, a delay or a cause in the rest.
type Syndrome uint8

// The kinds of syndrome.
const (
	ACK    Syndrome = 0x00
	RNRNAK Syndrome = 0x20
	NAK    Syndrome = 0x60
)

// The NAKs.
const (
	NAKSequence Syndrome = NAK + iota
	NAKInvalidRequest
	NAKRemoteAccess
	NAKRemoteOperation
	// NAKInvalidRDRequest also answers an XRC request that names a wrong SRQ.
	NAKInvalidRDRequest
)

// ACKNoCredits is an ACK from a responder that does not count its receives.
const ACKNoCredits = ACK | syndromeValue

const (
	syndromeValue = 0x1F
	maxCredits    = 32768
)

// Kind returns ACK, RNRNAK or NAK.
func (s Syndrome) Kind() Syndrome { return s &^ syndromeValue }

// ACKWithCredits returns an ACK that offers as many as it can express of n receives.
func ACKWithCredits(n int) Syndrome {
	if n <= 2 {
		return ACK | Syndrome(max(n, 0))
	}
	n = min(n, maxCredits)
	top := bits.Len(uint(n)) - 1
	return ACK | Syndrome(2*top+n>>(top-1)&1)
}

// Credits returns the number of receives that an ACK offers, if it counts them.
func (s Syndrome) Credits() (n int, counted bool) {
	code := int(s & syndromeValue)
	if code <= 2 {
		return code, true
	}
	return ladder(code), s != ACKNoCredits
}

// RNRDelay returns how long an RNR NAK asks the requester to wait.
func (s Syndrome) RNRDelay() time.Duration {
	const unit = 10 * time.Microsecond
	switch code := int(s & syndromeValue); code {
	case 0:
		return time.Duration(ladder(32)) * unit
	case 1:
		return unit
	default:
		return time.Duration(ladder(code)) * unit
	}
}

// ladder is the series 2, 3, 4, 6, 8, 12, 16... for codes from 2 up.
func ladder(code int) int { return (2 + code&1) << (code/2 - 1) }
