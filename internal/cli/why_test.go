package cli

import (
	"testing"
	"time"
)

func TestSinceTakesAgesAndTimes(t *testing.T) {
	now := time.Date(2025, 3, 2, 12, 0, 0, 0, time.UTC)
	for text, age := range map[string]time.Duration{
		"90s": 90 * time.Second, "11:59": time.Minute, "11:59:59.500": time.Second / 2, "13:00:00": 23 * time.Hour,
		"2025-03-02 10:00:00": 2 * time.Hour, "2025-03-02T12:00:00+01:00": time.Hour,
	} {
		if got, err := parseSince(text, now); err != nil || now.Sub(got) != age {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "30", "-5s", "25:00"} {
		if got, err := parseSince(text, now); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}
