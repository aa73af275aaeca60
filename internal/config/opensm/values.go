package opensm

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/softib/softib/internal/config/plan"
	"github.com/softib/softib/internal/config/textfile"
	"github.com/softib/softib/internal/ib"
)

// configLines yields the lines that are not empty once their comment is gone.
func configLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, line := range textfile.Lines(strings.ReplaceAll(text, "\u00a0", " ")) {
			line, _, _ = strings.Cut(line, "#")
			if line = strings.TrimSpace(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// parseNumber reads a number as C does: hexadecimal after 0x, octal after 0, and else decimal.
func parseNumber(s string, most uint64) (uint64, error) {
	s = strings.TrimSpace(s)
	n, err := strconv.ParseUint(strings.TrimPrefix(s, "+"), 0, 64)
	// Go also knows 0b1, 0o1 and 1_000.
	if lower := strings.ToLower(s); err != nil || n > most || strings.ContainsAny(lower, "_o") || strings.HasPrefix(lower, "0b") {
		return 0, fmt.Errorf("want a number from 0 to %d, not %s", most, textfile.Quote(s))
	}
	return n, nil
}

// A setter stores the value of one key, or returns an error and stores nothing.
type setter func(value string) error

func number[T ~uint8 | ~uint32 | ~uint64](most uint64, set func(T)) setter {
	return func(value string) error {
		n, err := parseNumber(value, most)
		if err == nil {
			set(T(n))
		}
		return err
	}
}

func store[T ~uint8 | ~uint32 | ~uint64](most uint64, field *T) setter {
	return number(most, func(n T) { *field = n })
}

// splitList splits at commas, and drops blanks and empty items.
func splitList(s string) []string {
	var items []string
	for item := range strings.SplitSeq(s, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func parseMTUCode(s string) (int, error) {
	code, err := parseNumber(s, uint64(len(plan.MTUs)))
	if err != nil || code == 0 {
		return 0, fmt.Errorf("want a code from 1 (256 bytes) to 5 (4096), not %s", textfile.Quote(s))
	}
	return plan.MTUs[code-1], nil
}

func parseRateCode(s string) (ib.StaticRate, error) {
	code, err := parseNumber(s, 0xff)
	if err != nil || ib.StaticRate(code).Gbps() == 0 {
		return 0, fmt.Errorf("want a code from 2 to %d, such as 7 for 40 Gb/s, not %s", uint8(ib.MaxStaticRate), textfile.Quote(s))
	}
	return ib.StaticRate(code), nil
}
