package limitstest

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	numberAndUnit = regexp.MustCompile(`(\d[\d,]*) ?(\w*)`)
	units         = map[string]int{
		"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40, "million": 1e6, "billion": 1e9,
		"s": int(time.Second), "second": int(time.Second), "seconds": int(time.Second), "minute": int(time.Minute),
		"hour": int(time.Hour), "hours": int(time.Hour), "days": int(24 * time.Hour),
	}
)

// Most returns a number from docs/limits.md. Its first argument is how a row starts, and words quotes the
// number from that row, with its unit. A size is returned in bytes, and a time as a [time.Duration] counts it.
//
// Both arguments must be literals. A test in test/docs finds these calls, and fails
// if one misquotes the page, or if the page has a number that none quotes.
func Most(_, words string) int {
	m := numberAndUnit.FindStringSubmatch(words)
	if m == nil {
		panic("there is no number in " + words)
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(m[1], ",", "")) // it is all digits
	return n * max(units[m[2]], 1)
}

// Rule is [Most] for a limit that the page gives in words, such as "Half of". The test has that arithmetic itself.
func Rule(_, _ string) {}

// Boundary checks that try takes most, and that it refuses most+1 with an error that has the given text.
func Boundary(t testing.TB, most int, refusal string, try func(n int) error) {
	t.Helper()
	if err := try(most); err != nil {
		t.Errorf("%d is refused: %v", most, err)
	}
	refused(t, most, refusal, try(most+1))
}

// Fill checks that add works most times, and that it then fails with an error that has the given text. It counts from 0.
func Fill(t testing.TB, most int, refusal string, add func(i int) error) {
	t.Helper()
	for i := range most {
		if err := add(i); err != nil {
			t.Errorf("number %d of %d is refused: %v", i+1, most, err)
			return
		}
	}
	refused(t, most, refusal, add(most))
}

func refused(t testing.TB, most int, refusal string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), refusal) {
		t.Errorf("one more than %d gives %v, want an error with %q", most, err, refusal)
	}
}
