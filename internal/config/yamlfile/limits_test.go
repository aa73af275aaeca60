//go:build linux

package yamlfile

import (
	"strings"
	"testing"

	"github.com/softib/softib/internal/limitstest"
	"github.com/softib/softib/test/harness"
)

func parseError(text string) error {
	_, err := Parse("f", text)
	return err
}

func TestLimits(t *testing.T) {
	limitstest.Boundary(t, limitstest.Most("A file", "32 MiB for YAML"), "limit of 32 MiB", func(n int) error {
		return parseError("a: 1" + strings.Repeat(" ", n-4))
	})
	limitstest.Boundary(t, limitstest.Most("YAML", "250,000 in one pair of brackets"), "these brackets", func(n int) error {
		return parseError("[" + strings.Repeat("1,", n-1) + "1]")
	})
	limitstest.Boundary(t, limitstest.Most("YAML", "nested 32 deep"), "nested deeper", func(n int) error {
		return parseError(strings.Repeat("[", n) + "1" + strings.Repeat("]", n))
	})
}

func TestLimitOfValues(t *testing.T) {
	harness.Long(t)
	limitstest.Boundary(t, limitstest.Most("YAML", "2,000,000 values"), "limit of 2000000 values", func(n int) error {
		return parseError(strings.Repeat("- 1\n", n-1)) // the list is a value too
	})
}
