package ib

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A StaticRate is the rate field of a path or a multicast group. As text it is in Gb/s.
type StaticRate uint8

// staticRates has the Gb/s of each code.
var staticRates = [MaxStaticRate + 1]float64{2: 2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200}

// Gbps returns the nominal rate, or 0 if the code has none.
func (r StaticRate) Gbps() float64 {
	if int(r) >= len(staticRates) {
		return 0
	}
	return staticRates[r]
}

// String returns the rate as in "40 Gb/s".
func (r StaticRate) String() string { return fmt.Sprintf("%v Gb/s", r.Gbps()) }

// UnmarshalText reads a rate in Gb/s, with or without the unit.
func (r *StaticRate) UnmarshalText(text []byte) error {
	gbps, _ := strconv.ParseFloat(strings.TrimRight(string(text), " Gbitps/ec"), 64) // 0 is no rate
	code := slices.Index(staticRates[:], gbps)
	if code <= 0 {
		return fmt.Errorf("%q is not a rate of a path: want Gb/s, one of %v", text, slices.Sorted(slices.Values(staticRates[2:])))
	}
	*r = StaticRate(code)
	return nil
}

// MaxStaticRate is the greatest code that stands for a rate.
const MaxStaticRate StaticRate = 24
