package textfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

var sizeUnits = func() map[string]float64 {
	units := map[string]float64{"": 1, "b": 1, "bytes": 1}
	for i, prefix := range []string{"k", "m", "g", "t", "p"} {
		binary := math.Ldexp(1, 10*(i+1))
		units[prefix], units[prefix+"i"], units[prefix+"ib"], units[prefix+"b"] = binary, binary, binary, math.Pow10(3*(i+1))
	}
	return units
}()

// ParseSize reads a number of bytes below 8 PiB, such as 4096, 2,000,000, 64MiB, 1.5G or 1,5G. Units such
// as MB are powers of 1,000, and all others of 1,024. With a unit, it rounds to a whole byte.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if !CommaMayBeThousands(lower) {
		lower = WithDecimalPoint(lower)
	}
	digits := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	unit, known := sizeUnits[lower[len(digits):]]
	v, err := strconv.ParseFloat(ungroup(strings.TrimSpace(digits)), 64)
	if v *= unit; !known || err != nil || !(v >= 0 && v < 1<<53) || math.Abs(v-math.Round(v)) > 1e-6 && unit == 1 {
		return 0, fmt.Errorf("%s is not a size: want a whole number of bytes, or a number with a unit such as 64KiB or 2MB", Quote(text))
	}
	return int64(math.Round(v)), nil
}

// ungroup takes out the marks between groups of three digits. It leaves any others
// for the caller to refuse.
func ungroup(number string) string {
	groups := strings.FieldsFunc(number, func(r rune) bool { return strings.ContainsRune(",_' \u00a0\u202f", r) })
	if len(groups) > 1 && groups[0] == "0" {
		return number
	}
	for i, g := range groups {
		if whole, _, _ := strings.Cut(g, "."); i > 0 && len(whole) != 3 {
			return number
		}
	}
	return strings.Join(groups, "")
}
