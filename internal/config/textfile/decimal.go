package textfile

import (
	"regexp"
	"strings"
)

var (
	// decimalComma matches a number such as 1,5 or 1.234,5, and the unit or exponent after it.
	decimalComma = regexp.MustCompile(`^(\d+|\d{1,3}(?:[. \x{a0}\x{202f}]\d{3})+),(\d+)([^.,\d][^.,]*)?$`)
	// commaThousands is a whole number in some countries, and a thousandth of it in others.
	commaThousands = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}(\D|$)`)
)

// WithDecimalPoint turns a number's decimal comma into a point. It leaves other text as it is.
func WithDecimalPoint(number string) string {
	m := decimalComma.FindStringSubmatch(number)
	if m == nil {
		return number
	}
	return strings.Join(strings.FieldsFunc(m[1], func(r rune) bool { return r < '0' || r > '9' }), "") + "." + m[2] + m[3]
}

// CommaMayBeThousands reports whether a number such as 1,500 can be read in two ways.
func CommaMayBeThousands(number string) bool { return commaThousands.MatchString(number) }
