package mad

import "github.com/softib/softib/internal/ib"

// A Selector says how a wanted MTU, rate or lifetime bounds the one that is given.
type Selector uint8

// The selectors. Best is the largest MTU or rate, and the shortest lifetime.
const (
	SelectGreater Selector = iota
	SelectLess
	SelectExactly
	SelectBest
)

// Accepts reports whether a value meets the bound.
func (s Selector) Accepts(value, bound int) bool {
	switch s {
	case SelectGreater:
		return value > bound
	case SelectLess:
		return value < bound
	case SelectExactly:
		return value == bound
	default:
		return true
	}
}

// A RateCode is a data rate as path and multicast records give it. Codes are not in order of speed.
type RateCode uint8

// rateMbps has the nominal rate of each code.
var rateMbps = [...]int{
	2: 2_500, 10_000, 30_000, 5_000, 20_000, 40_000, 60_000, 80_000, 120_000,
	14_000, 56_000, 112_000, 168_000, 25_000, 100_000, 200_000, 300_000,
	28_000, 50_000, 400_000, 600_000, 800_000, 1_200_000,
}

// Mbps returns the nominal rate in Mb/s, or 0 if r is not a rate.
func (r RateCode) Mbps() int {
	if int(r) >= len(rateMbps) {
		return 0
	}
	return rateMbps[r]
}

// RateAtMost returns the fastest code that does not exceed mbps, or 0.
func RateAtMost(mbps int) (best RateCode) {
	for code, rate := range rateMbps {
		if rate <= mbps && rate > rateMbps[best] {
			best = RateCode(code)
		}
	}
	return best
}

// laneMbps has the nominal rate of one lane.
var laneMbps = [...]int{
	ib.SDR: 2_500, ib.DDR: 5_000, ib.QDR: 10_000, ib.FDR10: 10_000, ib.FDR: 14_000,
	ib.EDR: 25_000, ib.HDR: 50_000, ib.NDR: 100_000, ib.XDR: 200_000,
}

// NominalMbps returns the rate by which a link is sold, in Mb/s.
func NominalMbps(r ib.Rate) int {
	if int(r.Speed) >= len(laneMbps) {
		return 0
	}
	return int(r.Width) * laneMbps[r.Speed]
}
