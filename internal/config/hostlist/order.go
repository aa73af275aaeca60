package hostlist

import (
	"cmp"
	"strings"

	"github.com/softib/softib/internal/config/textfile"
)

// Compare orders names as people do: runs of digits compare as numbers.
func Compare(a, b string) int {
	for x, y := a, b; x != "" || y != ""; {
		if x == "" || y == "" {
			return cmp.Compare(len(x), len(y))
		}
		i, j := max(textfile.CountDigits(x), 1), max(textfile.CountDigits(y), 1)
		p, q := x[:i], y[:j]
		if isDigit(p[0]) && isDigit(q[0]) {
			p, q = strings.TrimLeft(p, "0"), strings.TrimLeft(q, "0")
			if len(p) != len(q) {
				return cmp.Compare(len(p), len(q))
			}
		}
		if p != q {
			return strings.Compare(p, q)
		}
		x, y = x[i:], y[j:]
	}
	return strings.Compare(a, b)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
