package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
)

func scenarioError(text string) error {
	s, err := Parse("s", []byte("version: 1\n"+text))
	if err == nil {
		_, err = s.Variants()
	}
	return err
}

func TestLimits(t *testing.T) {
	hour, second := limitstest.Most("duration, start", "1 hour"), limitstest.Most("Other times", "1 second")
	for format, most := range map[string]int{
		"sweep: {seed: 1..%d}":                               limitstest.Most("Runs in a sweep", "10,000"),
		"traffic: {count: %d}":                               limitstest.Most("count; window", "1,073,741,824"),
		"traffic: {window: %d}":                              limitstest.Most("count; window", "16,384"),
		"traffic: {size: %d}":                                limitstest.Most("A message", "2 GiB"),
		"traffic: {pattern: all-reduce, size: %d}":           limitstest.Most("The size of a collective", "64 GiB"),
		"traffic: {pattern: all-reduce, ranks-per-host: %d}": limitstest.Most("Ranks on a host", "1,024"),
		"ack-timeout: %dns":                                  limitstest.Most("Other times", "1 minute"),
		"switch: {lifetime: %dns}":                           limitstest.Most("Other times", "2 seconds"),

		"duration: %dns": hour, "traffic: {start: %dns}": hour, "faults: {at: %dns, down: leaf1}": hour,
		"switch: {latency: %dns}": second, "host: {latency: %dns}": second, "host: {overhead: %dns}": second, "host: {nvlink-latency: %dns}": second,
	} {
		refusal := "must be from"
		if strings.HasPrefix(format, "sweep") {
			refusal = "more than 10000 runs"
		}
		t.Run(format, func(t *testing.T) {
			limitstest.Boundary(t, most, refusal, func(n int) error { return scenarioError(fmt.Sprintf(format, n)) })
		})
	}
}
